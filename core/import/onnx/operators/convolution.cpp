// Convolutions. ONNX's are channels-first and Tenon's channels-last, so each stands between
// transposes, which passes cancel.
#include <algorithm>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

Values conv(Builder& b, const Call& c) { return {convolve(b, c, c[0], c[1], c.optional(2), {})}; }

Values fused_conv(Builder& b, const Call& c) {
  Value y = conv(b, c)[0];
  if (c.optional(3)) y = add(b, y, c[3]);
  if (!c->has("activation")) return {y};
  std::span<const float> alphas = c->reals("activation_params");
  std::span<const float> betas = alphas.subspan(alphas.empty() ? 0 : 1);
  return {named_activation(b, c->text("activation"), alphas, betas)(y)};
}

// [C, O / groups, K...] -> [O, K..., C / groups]
Value transposed_weights(Builder& b, Value weights, int64_t groups) {
  if (groups == 1) return move_axis(b, weights, 0, -1);
  Shape shape = b.shape(weights);
  const int64_t inputs = exact_quotient(shape[0], groups);
  const Value grouped = b.reshape(weights, {groups, inputs, size_between(shape, 1, shape.size())});
  shape.erase(shape.begin());
  shape[0] = size_product(shape[0], groups);
  shape.push_back(inputs);
  return b.reshape(move_axis(b, grouped, 1, 2), shape);
}

Values conv_transpose(Builder& b, const Call& c) {
  const Value x = channels_last(b, c[0]);
  const Shape input = spatial_sizes(b.shape(x));
  const size_t rank = input.size();
  require_rank(b.shape(c[1]), rank + 2, "the weights");
  const int64_t groups = c->integer("group", 1);
  const Value weights = transposed_weights(b, c[1], groups);
  Window window = written_window(c, spatial_sizes(b.shape(weights)));
  const Shape extra = c->integers("output_padding", Shape(rank, 0));
  Shape output = c->integers("output_shape", Shape{});
  if (output.size() == rank + 2) output.erase(output.begin(), output.begin() + 2);
  require(extra.size() == rank && (output.empty() || output.size() == rank),
          "'output_padding' and 'output_shape' take one size for each spatial axis");

  for (size_t i = 0; i < rank; ++i) {
    const int64_t wanted = output.empty() ? size_product(input[i], window.stride[i]) : output[i];
    require(std::min(extra[i], wanted) >= 0 && std::max({extra[i], wanted, input[i]}) <= INT32_MAX,
            "the output's size or padding along spatial axis {} is out of range", i);
    if (!output.empty() || window.padding != Padding::kExplicit) {
      const int64_t excess =
          (input[i] - 1) * window.stride[i] + window_extent(window, i) + extra[i] - wanted;
      const int64_t cropped = std::max<int64_t>(excess, 0);
      window.pad_begin[i] =
          window.padding == Padding::kSameUpper ? cropped / 2 : cropped - cropped / 2;
      window.pad_end[i] = excess - window.pad_begin[i];
    }
    window.pad_end[i] -= extra[i];
  }
  window.padding = Padding::kExplicit;
  return {channels_first(b, b.conv_transpose(x, weights, c.optional(2), window, groups))};
}

// Adds up overlapping blocks: a transposed convolution that sends each channel to its own tap.
Values columns_to_image(Builder& b, const Call& c) {
  require_rank(b.shape(c[0]), 3, "the input");
  const Shape image = b.read_integers(c[1]);
  Window window = window_over(c, b.read_integers(c[2]), image);
  const int64_t taps = element_count(window.size);
  const int64_t channels = exact_quotient(b.dim(c[0], 1), taps);
  Shape blocks{size_product(b.dim(c[0], 0), channels), taps};
  for (size_t i = 0; i < image.size(); ++i) {
    const int64_t room =
        image[i] + window.pad_begin[i] + window.pad_end[i] - window_extent(window, i);
    require(room >= 0, "a block is larger than the padded image");
    blocks.push_back(room / window.stride[i] + 1);
    window.pad_end[i] -= room % window.stride[i];
  }
  Shape weights_shape = window.size;
  weights_shape.insert(weights_shape.begin(), 1);
  weights_shape.push_back(taps);
  const Value identity = b.convert(equal(b, iota(b, taps, 0, 2), iota(b, taps)), b.type(c[0]));
  const Value sums = b.conv_transpose(channels_last(b, b.reshape(c[0], blocks)),
                                      b.reshape(identity, weights_shape), {}, window);
  Shape shape{b.dim(c[0], 0), channels};
  shape.insert(shape.end(), image.begin(), image.end());
  return {b.reshape(sums, shape)};
}

// A depthwise convolution over [N, C, L] that continues from the end of an earlier input.
Values causal_conv(Builder& b, const Call& c) {
  require_rank(b.shape(c[0]), 3, "the input");
  const int64_t channels = b.dim(c[0], 1);
  const int64_t dilation = c->integer("dilation", 1);
  const int64_t history = size_product(b.dim(c[1], -1) - 1, dilation);
  const Value past =
      c.optional(3) ? c[3] : fill(b, {b.dim(c[0], 0), channels, history}, 0, b.type(c[0]));
  require(b.dim(past, -1) == history, "the state must hold {} positions", history);
  if (b.dim(c[0], 2) == 0) return {c[0], past};
  const Value whole = b.concat({past, c[0]}, 2);
  Value y = b.conv(channels_last(b, whole), channels_last(b, c[1]), c.optional(2),
                   {.dilation = {dilation}}, channels);
  if (c->choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})) {
    y = b.unary(TENON_UNARY_SILU, y);
  }
  return {channels_first(b, y), slice_axis(b, whole, 2, b.dim(c[0], 2), history)};
}

constexpr Operator kOperators[] = {
    {"CausalConvWithState", 27, 4, widened<causal_conv>, "activation dilation"},
    {"Col2Im", 18, 3, columns_to_image, "dilations pads strides"},
    {"Conv", 1, 3, conv, "auto_pad dilations group kernel_shape pads strides"},
    {"ConvTranspose", 1, 3, conv_transpose,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"com.microsoft.FusedConv", 1, 4, fused_conv,
     "activation activation_params auto_pad dilations group kernel_shape pads strides"},
};

}  // namespace

Value convolve(Builder& b, const Call& c, Value x, Value weights, Value bias,
               const Result& result) {
  x = channels_last(b, x);
  weights = channels_last(b, weights);
  const Window window = window_over(c, spatial_sizes(b.shape(weights)), spatial_sizes(b.shape(x)));
  return channels_first(b, b.conv(x, weights, bias, window, c->integer("group", 1), result));
}

Family convolution_operators() { return kOperators; }

}  // namespace tenon::onnx
