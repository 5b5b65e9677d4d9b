// Convolutions, matrix products and recurrent layers.
#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

Value feature_map(Sketch& sketch, int64_t channels) {
  const int rank = sketch.pick({3, 4, 4, 4, 4, 5});
  Shape shape = sketch.shape(rank, rank == 5 ? 4 : rank == 4 ? 12 : 50);
  shape.back() = channels;
  return sketch.input(shape);
}

}  // namespace

Values pointwise_conv(Sketch& sketch) {
  const Value x = sketch.input(sketch.shape(4, 13));
  return Values{follow(sketch, convolve(sketch, x, {{1, 1}}, sketch.channels()))};
}

Values any_conv(Sketch& sketch) {
  const Value x = feature_map(sketch, sketch.channels());
  const Window window = random_window(sketch, sketch.builder.shape(x), 4);
  return Values{follow(sketch, convolve(sketch, x, window, sketch.channels()))};
}

Values narrow_conv(Sketch& sketch) {
  const Value x =
      sketch.input({1, sketch.integer(1, 6), sketch.pick({8, 12, 30, 48}), sketch.integer(1, 9)});
  const int64_t size = sketch.pick({3, 5});
  const int64_t stride = sketch.pick({1, 1, 2});
  const Window window{{size, size}, {stride, stride}, {}, {}, {}, Padding::kSameUpper};
  return Values{follow(sketch, convolve(sketch, x, window, sketch.integer(1, 6)))};
}

Values grouped_conv(Sketch& sketch) {
  const int64_t groups = sketch.integer(2, 4);
  const Value x = feature_map(sketch, groups * sketch.integer(1, 6));
  const Window window = random_window(sketch, sketch.builder.shape(x), 3);
  return Values{
      follow(sketch, convolve(sketch, x, window, groups * sketch.pick({1, 2, 3, 9, 20}), groups))};
}

Values depthwise_conv(Sketch& sketch) {
  const int64_t channels = sketch.channels();
  const Value x = feature_map(sketch, channels);
  const Window window = random_window(sketch, sketch.builder.shape(x), 7);
  return Values{
      follow(sketch, convolve(sketch, x, window, channels * sketch.pick({1, 1, 1, 2}), channels))};
}

Values sliding_depthwise_conv(Sketch& sketch, int64_t size, int64_t stride, int64_t dilation) {
  const int64_t channels = sketch.pick({16, 21, 40});
  const Value x =
      sketch.input({1, sketch.integer(1, 4), sketch.pick({2, 3, 5, 6, 11, 26, 140}), channels});
  const Window window{{3, size}, {1, stride}, {1, dilation}, {}, {}, Padding::kSameUpper};
  return Values{follow(sketch, convolve(sketch, x, window, channels, channels))};
}

Values transposed_conv(Sketch& sketch) {
  const int64_t channels = sketch.channels();
  const int64_t groups = sketch.chance(0.25F) ? channels : 1;
  const Value x = feature_map(sketch, channels);
  return Values{follow(
      sketch,
      convolve_transposed(sketch, x, groups > 1 ? groups : sketch.pick({1, 2, 3, 8, 19}), groups))};
}

Values three_by_three_conv(Sketch& sketch) {
  const Value x = sketch.input({sketch.pick({1, 1, 2}), sketch.integer(3, 15),
                                sketch.pick({3, 7, 12, 17, 50}), sketch.pick({3, 16, 19, 32})});
  const Shape begin{sketch.integer(0, 2), sketch.integer(0, 2)};
  const Shape end{sketch.integer(0, 2), sketch.integer(0, 2)};
  return Values{follow(sketch, convolve(sketch, x, {{3, 3}, {}, {}, begin, end},
                                        sketch.pick({16, 17, 24, 70}), 1, true))};
}

Values wide_sum_conv(Sketch& sketch) {
  const Tensor codes =
      sketch.integers<int16_t>({1, 5, 4, 130}, sketch.pick({-32768, 32000}), 32767);
  const Value x = sketch.input(codes, {TENON_INT16, 1e-4F, sketch.pick({0, -32768, 1234})});
  const Tensor large = sketch.integers<int8_t>({9, 3, 3, 130}, 100, 127);
  const Value weights =
      sketch.builder.reinterpret(sketch.builder.constant(large), {TENON_INT8, 1e-5F, 0});
  const Value bias = sketch.builder.constant(sketch.integers<int64_t>({9}, 0, int64_t{1} << 33));
  const Window window{{}, {}, {}, {}, {}, Padding::kSameUpper};
  return Values{sketch.builder.conv(x, weights, bias, window, 1, {Encoding(TENON_INT16, 1e-3F, 0)}),
                follow(sketch, convolve(sketch, x, {{3, 3}}, 20))};
}

Values batched_matmul(Sketch& sketch) {
  const int64_t depth = sketch.channels();
  const int64_t outputs = sketch.channels();
  const bool transposed = sketch.chance();
  const bool is_batched = sketch.chance();
  Shape a;
  Shape b;
  for (int64_t axes = sketch.integer(0, 3); axes > 0; --axes) {
    const int64_t size = sketch.integer(1, 3);
    a.push_back(sketch.chance(0.8F) ? size : 1);
    if (is_batched) b.push_back(sketch.chance(0.8F) ? size : 1);
  }
  a.insert(a.end(), {sketch.pick({1, 2, 5, 13}), depth});
  b.insert(b.end(), {transposed ? outputs : depth, transposed ? depth : outputs});
  const Value x = sketch.input(a);
  const Weights w =
      random_weights(sketch, b, static_cast<int>(b.size()) - (transposed ? 2 : 1), depth);
  return Values{follow(sketch, sketch.builder.matmul(x, w.weights, w.bias, transposed, w.result))};
}

Values attention(Sketch& sketch) {
  Builder& builder = sketch.builder;
  const Shape shape{1, sketch.integer(1, 5), sketch.integer(1, 20), sketch.pick({4, 16, 20})};
  const Value query = sketch.input(shape);
  const Value keys = builder.unary(TENON_UNARY_TANH, sketch.input(shape));
  const Value weights = builder.softmax(builder.matmul(query, keys, {}, true));
  return Values{builder.matmul(weights, sketch.input(shape))};
}

Values integer_matmul(Sketch& sketch) {
  const Shape shape = sketch.shape(3);
  const Value a = sketch.input(shape, sketch.type);
  const Shape weights{shape.back(), sketch.channels()};
  const Value b = sketch.operand(weights, sketch.pick({TENON_INT8, TENON_UINT8}));
  return Values{sketch.builder.matmul(a, b, {}, false, {TENON_INT32})};
}

Values four_bit_matmul(Sketch& sketch) {
  const int64_t depth = 16 * sketch.integer(1, 4);
  const int64_t outputs = sketch.channels();
  const bool transposed = sketch.chance();
  Quantization blocks{.axis = transposed ? 1 : 0, .block_size = 16};
  for (int64_t i = 0; i < outputs * depth / 16; ++i) {
    blocks.scales.push_back(sketch.real(0.01F, 0.1F));
    blocks.zero_points.push_back(static_cast<int32_t>(sketch.integer(0, 7)));
  }
  const Value x = sketch.input({sketch.integer(1, 9), depth});
  const Value weights = sketch.constant(transposed ? Shape{outputs, depth} : Shape{depth, outputs},
                                        {sketch.pick({TENON_INT4, TENON_UINT4}), blocks});
  return Values{sketch.builder.matmul(x, weights, {}, transposed)};
}

Values recurrent_layer(Sketch& sketch, bool is_lstm) {
  const int64_t size = sketch.pick({1, 3, 8, 19});
  const int64_t gates = (is_lstm ? 4 : 3) * size;
  const int64_t batch = sketch.integer(1, 7);
  const TenonRecurrent op{sketch.chance() ? 1 : 0, sketch.chance() ? 0.5F : 0};
  const Value projected = sketch.input({sketch.integer(1, 4), batch, gates});
  const Value weights = sketch.operand({gates, size}, TENON_FLOAT32);
  const Value h = sketch.operand({batch, size}, TENON_FLOAT32);
  if (is_lstm) {
    const auto outputs =
        sketch.builder.lstm(projected, weights, h, sketch.input({batch, size}), op);
    return Values(outputs.begin(), outputs.end());
  }
  const auto outputs =
      sketch.builder.gru(projected, weights, sketch.constant({gates}, TENON_FLOAT32), h, op);
  return Values(outputs.begin(), outputs.end());
}

Values integer_conv(Sketch& sketch) {
  const Value x = sketch.input(sketch.shape(4), sketch.type);
  const Window window = random_window(sketch, sketch.builder.shape(x), 3);
  const Shape shape{sketch.channels(), window.size[0], window.size[1], sketch.builder.dim(x, -1)};
  const Value weights = sketch.operand(shape, sketch.pick({TENON_INT8, TENON_UINT8}));
  return {sketch.builder.conv(x, weights, {}, window, 1, {TENON_INT32})};
}

Values fourier_transform(Sketch& sketch) {
  Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 3)), 3);
  shape.push_back(2);
  const Value x = sketch.input(shape);
  return {sketch.builder.fourier(x, sketch.chance())};
}

}  // namespace tenon::conformance::drawings
