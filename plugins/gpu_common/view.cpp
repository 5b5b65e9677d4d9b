#include "plugins/gpu_common/view.hpp"

#include <numeric>
#include <utility>

namespace tenon::gpu {

int64_t product(std::span<const int64_t> dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies{});
}

View View::dense(int32_t block, Storage storage, Dims dims) {
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1}, std::multiplies{});
  return {block, storage, 0, std::move(dims), std::move(strides)};
}

bool View::has_aligned_runs(int64_t length) const {
  bool aligned = offset % length == 0 && dims.back() % length == 0 && strides.back() == 1;
  for (int axis = 0; axis + 1 < rank(); ++axis) {
    aligned = aligned && (dims[axis] == 1 || strides[axis] % length == 0);
  }
  return aligned;
}

std::optional<View> View::reshaped(Dims new_dims) const {
  View result{block, storage, offset, std::move(new_dims), {}};
  result.strides.resize(result.dims.size());
  // From the innermost axis out: `left` evenly spaced positions are yet to be given to new axes.
  int64_t left = 1;
  int64_t stride = 1;
  int old_axis = rank();
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    const int64_t size = result.dims[axis];
    while (left % size != 0) {
      if (dims[--old_axis] == 1) continue;
      if (left == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * left) return std::nullopt;
      left *= dims[old_axis];
    }
    result.strides[axis] = size == 1 ? 0 : stride;
    stride *= size;
    left /= size;
  }
  return result;
}

std::optional<View> View::as_rows() const {
  const int64_t columns = dims.empty() ? 1 : dims.back();
  return reshaped({count() / columns, columns});
}

View View::permuted(std::span<const int32_t> order) const {
  View result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    result.dims[axis] = dims[order[axis]];
    result.strides[axis] = strides[order[axis]];
  }
  return result;
}

View View::sliced(int axis, int64_t begin, int64_t size, int64_t step) const {
  View result = *this;
  result.offset += begin * strides[axis];
  result.dims[axis] = size;
  result.strides[axis] *= size == 1 ? 0 : step;
  return result;
}

View View::broadcast(const Dims& new_dims) const {
  View result{block, storage, offset, new_dims, Dims(new_dims.size())};
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] != 1) result.strides[result.rank() - rank() + axis] = strides[axis];
  }
  return result;
}

bool View::has_same_elements(const View& other) const {
  return block == other.block && offset == other.offset && dims == other.dims &&
         broadcast(dims).strides == other.broadcast(dims).strides;
}

}  // namespace tenon::gpu
