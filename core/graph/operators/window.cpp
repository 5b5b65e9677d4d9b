#include "core/graph/operators/window.hpp"

#include <algorithm>

#include "core/graph/require.hpp"
#include "core/graph/shapes.hpp"

namespace tenon::graph {
namespace {

// One spatial axis, in 64 bits so that sums and products of its entries cannot overflow.
struct WindowAxis {
  int64_t input;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;

  int64_t reach() const { return (size - 1) * dilation + 1; }

  // A negative total lengthens the end.
  void share_padding(int64_t total, Padding padding) {
    pad_begin = (std::max<int64_t>(total, 0) + (padding == Padding::kSameLower ? 1 : 0)) / 2;
    pad_end = total - pad_begin;
  }
};

int64_t entry(const Shape& values, int axis, int rank, int64_t absent, int64_t least,
              std::string_view role) {
  if (values.empty()) return absent;
  require(std::ssize(values) == rank, "the window's {} {} must have {} entries", role, values,
          rank);
  require(values[axis] >= least && values[axis] <= kMaxDimension,
          "the window's {} {} is outside [{}, {}]", role, values[axis], least, kMaxDimension);
  return values[axis];
}

// `resolve` settles an axis's pads and gives its output size.
template <class Resolve>
PlacedWindow place(const GraphTensor& x, const Window& window, const Shape& size, int64_t least_pad,
                   const Resolve& resolve) {
  const int rank = spatial_rank(x);
  require(!size.empty(), "the window has no size");
  PlacedWindow placed{{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}, x.shape};
  for (int i = 0; i < rank; ++i) {
    WindowAxis axis{x.shape[i + 1],
                    entry(size, i, rank, 1, 1, "size"),
                    entry(window.stride, i, rank, 1, 1, "stride"),
                    entry(window.dilation, i, rank, 1, 1, "dilation"),
                    entry(window.pad_begin, i, rank, 0, least_pad, "padding"),
                    entry(window.pad_end, i, rank, 0, least_pad, "padding")};
    require(axis.reach() <= kMaxDimension, "the dilated window is longer than {}", kMaxDimension);
    placed.output[i + 1] = axis.input == 0 ? 0 : resolve(axis);
    placed.window.size[i] = static_cast<int32_t>(axis.size);
    placed.window.stride[i] = static_cast<int32_t>(axis.stride);
    placed.window.dilation[i] = static_cast<int32_t>(axis.size == 1 ? 1 : axis.dilation);
    placed.window.pad_begin[i] = static_cast<int32_t>(axis.pad_begin);
    placed.window.pad_end[i] = static_cast<int32_t>(axis.pad_end);
  }
  return placed;
}

void check_padded_size(const GraphTensor& x, int64_t size, const WindowAxis& axis) {
  require(size + std::abs(axis.pad_begin) + std::abs(axis.pad_end) <= kMaxDimension,
          "the window makes an axis of {} longer than {}", x, kMaxDimension);
}

}  // namespace

int spatial_rank(const GraphTensor& x) {
  require(x.rank() >= 3 && x.rank() <= TENON_MAX_SPATIAL_RANK + 2,
          "{} must have a batch axis, 1 to 3 spatial axes and channels", x);
  return x.rank() - 2;
}

PlacedWindow place_window(const GraphTensor& x, const Window& window, const Shape& size) {
  return place(x, window, size, 0, [&](WindowAxis& axis) {
    if (window.padding != Padding::kExplicit) {
      const int64_t last_start = (divide_up(axis.input, axis.stride) - 1) * axis.stride;
      axis.share_padding(std::max<int64_t>(last_start + axis.reach() - axis.input, 0),
                         window.padding);
    }
    check_padded_size(x, axis.input, axis);
    const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
    require(padded >= axis.reach(), "a window that spans {} does not fit {}, padded to {}",
            axis.reach(), x, padded);
    return (padded - axis.reach()) / axis.stride + 1;
  });
}

PlacedWindow place_transposed_window(const GraphTensor& x, const Window& window,
                                     const Shape& size) {
  return place(x, window, size, -kMaxDimension, [&](WindowAxis& axis) {
    const int64_t full = (axis.input - 1) * axis.stride + axis.reach();
    if (window.padding != Padding::kExplicit) {
      axis.share_padding(axis.reach() - axis.stride, window.padding);
    }
    check_padded_size(x, full, axis);
    require(full >= axis.pad_begin + axis.pad_end, "pads of {} and {} exceed the output's size {}",
            axis.pad_begin, axis.pad_end, full);
    return full - axis.pad_begin - axis.pad_end;
  });
}

Window explicit_window(const TenonWindow& window, int spatial_rank) {
  const auto entries = [&](const int32_t* first) { return Shape(first, first + spatial_rank); };
  return {entries(window.size), entries(window.stride), entries(window.dilation),
          entries(window.pad_begin), entries(window.pad_end)};
}

}  // namespace tenon::graph
