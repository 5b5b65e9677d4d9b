// Pools, resizing, and moves between space, depth and batch.
#include <algorithm>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"
#include "core/import/tflite/lower/windows.hpp"

namespace tenon::tflite::lowerings {
namespace {

Values resize(Builder& b, const Call& op, bool linear) {
  const Options& options = op.options();
  return {compose::resize_image(b, op.input_of_rank(0, 4), op.integers(1),
                                {linear, options.align_corners, options.half_pixel_centers})};
}

}  // namespace

Values average_pool(Builder& b, Call& op) {
  return {
      b.pool(TENON_POOL_AVERAGE, op.input_of_rank(0, 4), window_of(op.options(), 2), op.result())};
}

Values max_pool(Builder& b, Call& op) {
  return {b.pool(TENON_POOL_MAX, op.input_of_rank(0, 4), window_of(op.options(), 2),
                 {.clamp = op.result().clamp})};
}

Values l2_pool(Builder& b, Call& op) {
  return {compose::l2_pool(b, op.input_of_rank(0, 4), window_of(op.options(), 2), op.result())};
}

Values arg_max_pool(Builder& b, Call& op) {
  const Options options = mediapipe_options(op, true);
  auto [maxima, positions] = b.arg_max_pool(op.input_of_rank(0, 4), window_of(options, 2));
  if (options.activation != Activation::kNone) {
    maxima = b.clamp(maxima, clamp_of(options.activation));
  }
  // MediaPipe adds 0.1 so that truncating a float position gives it back.
  return {maxima, compose::add(b, b.convert(positions, TENON_FLOAT32), 0.1), positions};
}

Values max_unpool(Builder& b, Call& op) {
  const Value x = op.input_of_rank(0, 4);
  Window window = window_of(mediapipe_options(op, true), 2);
  // Whatever the options say of padding, the output is the window's size times the input's, and
  // windows that reach past it are centred on it.
  window.padding = Padding::kExplicit;
  for (int axis = 0; axis < 2; ++axis) {
    require(window.stride[axis] > 0, "strides must be positive");
    const int64_t steps = b.dim(x, axis + 1) - 1;
    const int64_t excess = element_count(Shape{steps, window.stride[axis]}) -
                           element_count(Shape{steps, window.size[axis]});
    window.pad_begin.push_back(std::max<int64_t>(excess, 0) / 2);
    window.pad_end.push_back(excess - window.pad_begin.back());
  }
  return {b.unpool(x, b.convert(op.input(1), TENON_INT32), window)};
}

Values resize_bilinear(Builder& b, Call& op) { return resize(b, op, true); }
Values resize_nearest(Builder& b, Call& op) { return resize(b, op, false); }

Values depth_to_space(Builder& b, Call& op) {
  return {compose::depth_to_space(b, op.input(0), op.options().block_size)};
}

Values space_to_depth(Builder& b, Call& op) {
  return {compose::space_to_depth(b, op.input(0), op.options().block_size)};
}

Values batch_to_space(Builder& b, Call& op) {
  const auto [begin, end] = op.margins(2);
  return {compose::batch_to_space(b, op.input(0), op.integers(1), begin, end)};
}

Values space_to_batch(Builder& b, Call& op) {
  const auto [begin, end] = op.margins(2);
  return {compose::space_to_batch(b, op.input(0), op.integers(1), begin, end)};
}

}  // namespace tenon::tflite::lowerings
