#include "core/import/tflite/lower/windows.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace tenon::tflite {

Window window_of(const Options& options, int spatial_rank) {
  const auto last = [spatial_rank](const Shape& sizes) {
    return Shape(sizes.end() - spatial_rank, sizes.end());
  };
  Window window{.stride = last({options.stride_d, options.stride_h, options.stride_w}),
                .dilation = last({options.dilation_d, options.dilation_h, options.dilation_w}),
                .padding = options.padding == PaddingScheme::kSame ? Padding::kSameUpper
                                                                   : Padding::kExplicit};
  if (options.filter_h != 0 || options.filter_w != 0) {
    window.size = {options.filter_h, options.filter_w};
  }
  return window;
}

Window transposed_window(Window forward, const Shape& x, const Shape& output) {
  const bool same = std::exchange(forward.padding, Padding::kExplicit) == Padding::kSameUpper;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    const int64_t stride = forward.stride[axis];
    for (const int64_t size :
         {stride, forward.dilation[axis], forward.size[axis], x[axis + 1], output[axis]}) {
      require(size > 0 && std::in_range<int32_t>(size),
              "strides, dilations and spatial sizes must be positive and within 32 bits");
    }
    const int64_t extent = (forward.size[axis] - 1) * forward.dilation[axis] + 1;
    const int64_t last_start = (output[axis] - 1) / stride * stride;
    const int64_t begin = same ? std::max<int64_t>(last_start + extent - output[axis], 0) / 2 : 0;
    forward.pad_begin.push_back(begin);
    forward.pad_end.push_back((x[axis + 1] - 1) * stride + extent - output[axis] - begin);
  }
  return forward;
}

Shape spatial_sizes(const Shape& shape) { return {shape.begin() + 1, shape.end() - 1}; }

Options mediapipe_options(const Call& op, bool is_pool) {
  constexpr int32_t kSame = 1;
  constexpr int32_t kValid = 2;
  std::array<int32_t, 6> fields{};
  const size_t bytes = (is_pool ? 6 : 3) * sizeof(int32_t);
  require(op.options().custom.size() >= bytes, "the custom options are too short");
  std::memcpy(fields.data(), op.options().custom.data(), bytes);

  const auto [padding, stride_w, stride_h, filter_w, filter_h, activation] = fields;
  require(padding == kSame || padding == kValid, "the custom options name no known padding");
  require(std::in_range<uint8_t>(activation), "the custom options name no known activation");
  require(!is_pool || (filter_h > 0 && filter_w > 0), "the window's size must be positive");
  return {.activation = static_cast<Activation>(activation),
          .padding = padding == kSame ? PaddingScheme::kSame : PaddingScheme::kValid,
          .stride_h = stride_h,
          .stride_w = stride_w,
          .filter_h = filter_h,
          .filter_w = filter_w};
}

}  // namespace tenon::tflite
