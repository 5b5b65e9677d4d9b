// Convolutions and matrix products.
#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"
#include "core/import/tflite/lower/windows.hpp"

namespace tenon::tflite::lowerings {
namespace {

// `order` takes the file's layout of the weights to [O, K..., C / groups].
Value ordered_weights(Builder& b, const Call& op, Value x, const Axes& order) {
  op.input_of_rank(1, b.rank(x));
  return b.transpose(op.weights(1, x), order);
}

Values conv(Builder& b, const Call& op, const Axes& weights_order) {
  const int rank = static_cast<int>(weights_order.size());
  const Value x = op.input_of_rank(0, rank);
  const Value weights = ordered_weights(b, op, x, weights_order);
  const int64_t group_size = b.dim(weights, -1);
  require(group_size > 0 && b.dim(x, -1) % group_size == 0,
          "the input's channels must be a multiple of the weights' input channels");
  return {b.conv(x, weights, op.bias(2), window_of(op.options(), rank - 2),
                 b.dim(x, -1) / group_size, op.result())};
}

// The inputs are the output's shape, the weights, x and the bias.
Values conv_to_shape(Builder& b, const Call& op, const Axes& weights_order) {
  const int rank = static_cast<int>(weights_order.size());
  const Value x = op.input_of_rank(2, rank);
  const Value weights = ordered_weights(b, op, x, weights_order);
  const Shape output = op.integers(0);
  require(std::ssize(output) == rank && output.back() == b.dim(weights, 0),
          "the output shape must have the input's rank and the weights' output channels");
  Window window = window_of(op.options(), rank - 2);
  window.size = spatial_sizes(b.shape(weights));
  return {b.conv_transpose(x, weights, op.bias(3),
                           transposed_window(window, b.shape(x), spatial_sizes(output)), 1,
                           op.result())};
}

}  // namespace

Values conv_2d(Builder& b, Call& op) { return conv(b, op, {0, 1, 2, 3}); }
Values depthwise_conv_2d(Builder& b, Call& op) { return conv(b, op, {3, 1, 2, 0}); }
Values conv_3d(Builder& b, Call& op) { return conv(b, op, {4, 0, 1, 2, 3}); }
Values transpose_conv(Builder& b, Call& op) { return conv_to_shape(b, op, {0, 1, 2, 3}); }
Values conv_3d_transpose(Builder& b, Call& op) { return conv_to_shape(b, op, {3, 0, 1, 2, 4}); }

Values transpose_conv_with_bias(Builder& b, Call& op) {
  const Value x = op.input_of_rank(0, 4);
  const Value weights = op.input_of_rank(1, 4);
  Window window = window_of(mediapipe_options(op, false), 2);
  if (window.padding == Padding::kSameUpper) {
    window.size = spatial_sizes(b.shape(weights));
    Shape output = spatial_sizes(b.shape(x));
    for (size_t axis = 0; axis < output.size(); ++axis) {
      output[axis] = element_count(Shape{output[axis], window.stride[axis]});
    }
    window = transposed_window(window, b.shape(x), output);
  }
  return {b.conv_transpose(x, weights, op.bias(2), window, 1, op.result())};
}

Values fully_connected(Builder& b, Call& op) {
  const int64_t depth = b.dim(op.input_of_rank(1, 2), 1);
  Value x = op.input(0);
  if (!op.options().keep_dims) x = b.reshape(x, {-1, depth});
  return {b.matmul(x, op.weights(1, x), op.bias(2), true, op.result())};
}

Values batch_matmul(Builder& b, Call& op) {
  Value x = op.input(0);
  if (op.options().transpose_a) x = compose::move_axis(b, x, -1, -2);
  Value y = op.weights(1, x);
  if (op.output().type == TENON_INT32) {  // the raw sums, whatever the scales and zero points
    x = codes(b, x);
    y = codes(b, y);
  }
  return {b.matmul(x, y, {}, op.options().transpose_b, op.result())};
}

}  // namespace tenon::tflite::lowerings
