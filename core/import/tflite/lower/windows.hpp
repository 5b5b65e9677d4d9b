// The windows of convolutions and pools.
#pragma once

#include "core/import/tflite/lower/call.hpp"

namespace tenon::tflite {

// For 2 or 3 spatial axes. Only a pool's has a size.
Window window_of(const Options& options, int spatial_rank);

// The explicit window that takes x to the spatial `output` sizes: it is padded as the forward
// operator from `output` would be. `forward` must have a size.
Window transposed_window(Window forward, const Shape& x, const Shape& output);

// The sizes between the first axis and the last.
Shape spatial_sizes(const Shape& shape);

// MediaPipe's custom operators keep the start of a C struct as their options: padding, strides, and
// for pools the filter's size and the activation.
Options mediapipe_options(const Call& op, bool is_pool);

}  // namespace tenon::tflite
