// Operations on images, whose channels may come first or last.
#include <algorithm>
#include <cmath>

#include <tenon/compose.hpp>

#include "frontends/nnapi/operations/lowerings.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi::lowerings {
namespace {

constexpr int32_t kSamePadding = 1;
constexpr int32_t kValidPadding = 2;

// What a convolution or pool has after its tensors: four pads or a padding scheme, two strides,
// any integers of its own and an activation; and optionally the layout, then two dilations.
struct Sliding {
  Sliding(const Call& op, size_t first, size_t own_count) : layout(first) {
    while (layout < op.input_count() && op.kind(layout) == Kind::kInt) ++layout;
    const size_t strides = layout - 1 - own_count - 2;
    own = strides + 2;
    const auto pair = [&](size_t width, size_t height) {
      return Shape{op.integer(height), op.integer(width)};
    };
    if (strides == first + 1) {
      const int32_t scheme = op.integer(first);
      require(scheme == kSamePadding || scheme == kValidPadding, "there is no such padding scheme");
      if (scheme == kSamePadding) window.padding = Padding::kSameUpper;
    } else {
      window.pad_begin = pair(first, first + 2);
      window.pad_end = pair(first + 1, first + 3);
    }
    window.stride = pair(strides, strides + 1);
    if (op.input_count() > layout + 1) window.dilation = pair(layout + 1, layout + 2);
    activation = op.activation(layout - 1);
    result = {op.output().encoding, tflite::clamp_of(activation)};
  }

  size_t layout;  // this and `own` are the indices of inputs
  size_t own;
  Window window;
  tflite::Activation activation;
  Result result;
};

Sliding pool_of(const Call& op) {
  Sliding pool(op, 1, 2);
  pool.window.size = {op.integer(pool.own + 1), op.integer(pool.own)};
  return pool;
}

Values convolve(Builder& b, const Call& op, const Sliding& s, Value weights, int64_t groups) {
  const Value y = b.conv(op.image(0, s.layout), weights, op.input(2), s.window, groups, s.result);
  return {op.in_layout(y, s.layout)};
}

// From [1, H, W, O] to [O, H, W, 1]. Their codes move alone, because the weights may be an input.
Value depthwise_weights(Builder& b, Value weights) {
  require(b.rank(weights) == 4 && b.dim(weights, 0) == 1, "the weights must be [1, H, W, O]");
  const Axes order{3, 1, 2, 0};
  const Encoding& stored = b.encoding(weights);
  if (b.is_constant(weights) || !stored.quantization || stored.quantization->scales.size() == 1) {
    return b.transpose(weights, order);
  }
  Quantization by_output = *stored.quantization;
  require(by_output.axis == 3, "the weights' scales must be for the output channels");
  by_output.axis = 0;
  return b.reinterpret(b.transpose(b.reinterpret(weights, stored.type), order),
                       {stored.type, by_output});
}

int64_t scaled(int64_t size, float factor) {
  const float product = std::floor(static_cast<float>(size) * factor);
  require(product >= 1 && product < static_cast<float>(INT32_MAX), "a scale is out of range");
  return static_cast<int64_t>(product);
}

}  // namespace

Values conv(Builder& b, Call& op) { return convolve(b, op, Sliding(op, 3, 0), op.input(1), 1); }

Values grouped_conv(Builder& b, Call& op) {
  const Sliding s(op, 3, 1);
  return convolve(b, op, s, op.input(1), op.integer(s.own));
}

Values depthwise_conv(Builder& b, Call& op) {
  const Sliding s(op, 3, 1);
  const Value weights = depthwise_weights(b, op.input(1));
  const int64_t channels = b.dim(op.input(0), op.flag(s.layout) ? 1 : 3);
  require(b.dim(weights, 0) == channels * op.integer(s.own),
          "the output channels must be the input's times the multiplier");
  return convolve(b, op, s, weights, channels);
}

// With a padding scheme, the output's shape comes before it.
Values transpose_conv(Builder& b, Call& op) {
  const bool has_shape = op.kind(3) == Kind::kInts;
  const Sliding s(op, has_shape ? 4 : 3, 0);
  const Value x = op.image(0, s.layout);
  if (!has_shape) {
    return {op.in_layout(b.conv_transpose(x, op.input(1), op.input(2), s.window, 1, s.result),
                         s.layout)};
  }
  // The shape must be the declared one, and taking that saves a run from stopping to read it.
  const bool is_declared = !b.is_constant(op.input(3)) && op.output().is_fully_known();
  Shape shape = is_declared ? op.output().shape : b.read_integers(op.input(3));
  require(shape.size() == 4, "the output's shape must have four sizes");
  if (op.flag(s.layout)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  const bool same = s.window.padding == Padding::kSameUpper;
  const tflite::Options options{
      .activation = s.activation,
      .padding = same ? tflite::PaddingScheme::kSame : tflite::PaddingScheme::kValid,
      .stride_h = static_cast<int32_t>(s.window.stride[0]),
      .stride_w = static_cast<int32_t>(s.window.stride[1])};
  const Values inputs{compose::integers(b, shape), op.input(1), x, op.input(2)};
  return {op.in_layout(op.builtin(inputs, options)[0], s.layout)};
}

Values average_pool(Builder& b, Call& op) {
  const Sliding s = pool_of(op);
  return {op.in_layout(b.pool(TENON_POOL_AVERAGE, op.image(0, s.layout), s.window, s.result),
                       s.layout)};
}

Values max_pool(Builder& b, Call& op) {
  const Sliding s = pool_of(op);
  const Result result{.clamp = s.result.clamp};
  return {op.in_layout(b.pool(TENON_POOL_MAX, op.image(0, s.layout), s.window, result), s.layout)};
}

Values l2_pool(Builder& b, Call& op) {
  const Sliding s = pool_of(op);
  return {op.in_layout(compose::l2_pool(b, op.image(0, s.layout), s.window, s.result), s.layout)};
}

// To a width and a height, or by a factor for each.
Values resize(Builder& b, Call& op) {
  const Value x = op.image(0, 3);
  const Shape sizes = op.kind(1) == Kind::kInt ? Shape{op.integer(2), op.integer(1)}
                                               : Shape{scaled(b.dim(x, 1), op.number(2)),
                                                       scaled(b.dim(x, 2), op.number(1))};
  const tflite::Options options{.align_corners = op.flag(4), .half_pixel_centers = op.flag(5)};
  return {op.in_layout(op.builtin({x, compose::integers(b, sizes)}, options)[0], 3)};
}

Values move_blocks(Builder& /*b*/, Call& op) {
  return {op.in_layout(op.builtin({op.image(0, 2)}, {.block_size = op.integer(1)})[0], 2)};
}

Values batch_to_space(Builder& b, Call& op) {
  const Shape block = b.read_integers(op.input(1));
  return {op.in_layout(compose::batch_to_space(b, op.image(0, 2), block, {0, 0}, {0, 0}), 2)};
}

Values space_to_batch(Builder& /*b*/, Call& op) {
  return {op.in_layout(op.builtin({op.image(0, 3), op.input(1), op.input(2)})[0], 3)};
}

// Each channel of each image is one row to normalise.
Values instance_normalize(Builder& b, Call& op) {
  const Value planes = compose::channels_first(b, op.image(0, 4));
  const Value rows = b.normalize(compose::flatten(b, planes, 2), {}, {}, {op.number(3), 1});
  const Value y = compose::add(b, compose::mul(b, rows, op.number(1)), op.number(2));
  return {op.in_layout(compose::channels_last(b, b.reshape(y, b.shape(planes))), 4)};
}

}  // namespace tenon::nnapi::lowerings
