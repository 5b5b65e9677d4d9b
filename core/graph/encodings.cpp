#include "core/graph/encodings.hpp"

#include <algorithm>
#include <numeric>

#include "core/graph/shapes.hpp"

namespace tenon::graph {
namespace {

// The i-th of `count` scales is the source(i)-th of `from`.
template <class Source>
Encoding rearranged(const Encoding& from, int axis, int64_t count, const Source& source) {
  const Quantization& old = *from.quantization;
  Quantization q{std::vector<float>(count), std::vector<int32_t>(count), axis, old.block_size};
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = source(i);
    q.scales[i] = old.scales[position];
    q.zero_points[i] = old.zero_points[position];
  }
  return {from.type, std::move(q)};
}

Encoding on_axis(const Encoding& from, int axis) {
  if (axis == from.quantization->axis) return from;
  return rearranged(from, axis, std::ssize(from.quantization->scales), std::identity{});
}

}  // namespace

Shape scale_shape(const Quantization& quantization, const Shape& shape) {
  if (quantization.block_size == 0) return {shape[quantization.axis]};
  Shape blocks = shape;
  blocks[quantization.axis] = divide_up(shape[quantization.axis], quantization.block_size);
  return blocks;
}

std::optional<Encoding> reshaped_encoding(const Form& from, const Shape& to) {
  if (!is_per_axis(from.encoding)) return from.encoding;
  if (from.count() == 0) return std::nullopt;
  const Quantization& q = *from.encoding.quantization;
  const int64_t size = from.shape[q.axis];
  const int64_t stride = extent(from.shape, q.axis + 1, from.rank());
  const int rank = static_cast<int>(to.size());
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t new_stride = extent(to, axis + 1, rank);
    if (new_stride == stride && to[axis] == size) return on_axis(from.encoding, axis);
    if (q.block_size != 0) {
      const bool whole_blocks = size % q.block_size == 0 && to[axis] % q.block_size == 0;
      if (new_stride == stride && whole_blocks) return on_axis(from.encoding, axis);
    } else if (stride % new_stride == 0 && to[axis] * new_stride % (size * stride) == 0) {
      // The channels have merged with their neighbours into this axis.
      return rearranged(from.encoding, axis, to[axis],
                        [&](int64_t i) { return i * new_stride / stride % size; });
    }
  }
  return std::nullopt;
}

Encoding transposed_encoding(const Form& from, const Axes& order) {
  if (!is_per_axis(from.encoding)) return from.encoding;
  const Quantization& q = *from.encoding.quantization;
  const int axis = static_cast<int>(std::ranges::find(order, q.axis) - order.begin());
  if (q.block_size == 0) return on_axis(from.encoding, axis);
  const Shape blocks = scale_shape(q, from.shape);
  return rearranged(from.encoding, axis, std::ssize(q.scales), [&](int64_t i) {
    int64_t source = 0;
    for (int k = from.rank() - 1; k >= 0; --k) {
      const int old_axis = static_cast<int>(order[k]);
      source += i % blocks[old_axis] * extent(blocks, old_axis + 1, from.rank());
      i /= blocks[old_axis];
    }
    return source;
  });
}

std::optional<Encoding> sliced_encoding(const Form& from, const TenonSlice& slice,
                                        const Shape& size) {
  if (!is_per_axis(from.encoding)) return from.encoding;
  const Quantization& q = *from.encoding.quantization;
  if (q.block_size != 0 || size[q.axis] == 0) return std::nullopt;
  return rearranged(from.encoding, q.axis, size[q.axis],
                    [&](int64_t i) { return slice.begin[q.axis] + i * slice.step[q.axis]; });
}

}  // namespace tenon::graph
