// Quantised nodes from ONNX's and TFLite's conversions around float ones.
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "tests/graph/workbench.hpp"

namespace tenon::test {
namespace {

using namespace compose;
using Bench = Workbench&;

Value reals(Bench b, const Shape& shape, const Encoding& encoding) {
  return b.convert(b.input(shape, encoding), TENON_FLOAT32);
}
Value weights(Bench b, const Shape& shape) {
  return b.dequantize(b.weights(shape, TENON_INT8), per_channel(shape[0]));
}
Value conv(Bench b, Value x, Value bias = {}) {
  return b.conv(x, b.to_channels_last(weights(b, {4, 4, 3, 3})), bias, {});
}

struct Case {
  const char* nodes;
  Value (*build)(Bench, Value x);  // from a dequantised [1, 6, 6, 4] to what is then quantised
};

// clang-format off
const Case kCases[] = {
  {"conv", [](Bench b, Value x) { return b.clamp(conv(b, x), {0, 1}); }},
  {"conv", [](Bench b, Value x) { return add(b, conv(b, x, b.weights({4})), b.weights({4})); }},
  {"conv", [](Bench b, Value x) {
     const Value codes = b.constant<int32_t>({900, -70, 0, 4000}, {4});
     return conv(b, x, b.dequantize(codes, {TENON_INT32, 3e-4F, 0})); }},
  {"conv", [](Bench b, Value x) { return conv(b, b.pad(x, {0, 1, 1, 0}, {0, 1, 1, 0})); }},
  {"conv", [](Bench b, Value x) { return mul(b, conv(b, x), b.gains({4})); }},
  {"conv pool.max", [](Bench b, Value x) { return b.pool(TENON_POOL_MAX, conv(b, x), {{2, 2}}); }},
  {"conv_transpose", [](Bench b, Value x) { return b.conv_transpose(x, weights(b, {3, 2, 2, 4}), {}, {}); }},
  {"reshape matmul", [](Bench b, Value x) {
     return b.matmul(flatten(b, b.to_channels_first(x), 1), weights(b, {5, 144}), {}, true); }},
  {"matmul", [](Bench b, Value x) { return b.matmul(x, reals(b, {4, 3}, kInt8)); }},
  {"pool.average", [](Bench b, Value x) { return b.pool(TENON_POOL_AVERAGE, x, {{2, 2}}); }},
  {"reduce.mean reshape", [](Bench b, Value x) { return b.reduce(TENON_REDUCE_MEAN, x, {1, 2}, false); }},
  {"binary.squared_difference", [](Bench b, Value x) {
     return b.binary(TENON_BINARY_SQUARED_DIFFERENCE, x, reals(b, {1, 1, 1, 4}, kCoarseUint8)); }},
  {"binary.mul", [](Bench b, Value x) { return mul(b, -0.37, x); }},
  {"unary.silu", [](Bench b, Value x) { return mul(b, x, b.unary(TENON_UNARY_SIGMOID, x)); }},
  {"softmax", [](Bench b, Value x) { return b.softmax(x); }},
  {"pad convert", [](Bench b, Value x) { return b.pad(x, {0, 1, 1, 0}, {0, 1, 1, 0}, TENON_PAD_REFLECT); }},
  {"convert concat reshape transpose reshape", [](Bench b, Value x) {
     const Value both = b.concat({x, reals(b, b.shape(x), kCoarseUint8)}, -1);
     return b.reshape(b.transpose(b.reshape(both, {36, 2, 4}), {0, 2, 1}), {1, 6, 6, 8}); }},
  {"resize", [](Bench b, Value) { return resize_image(b, reals(b, {1, 3, 3, 2}, kCoarseUint8), {7, 7}, {true}); }},
  // Quantised nodes would round these twice.
  {"convert resize convert", [](Bench b, Value x) { return resize_image(b, x, {7, 7}, {true}); }},
  {"convert binary.add convert", [](Bench b, Value x) { return add(b, x, b.weights({4})); }},
  {"convert conv conv convert", [](Bench b, Value x) { return conv(b, conv(b, x)); }},
};
// clang-format on

TEST(Quantization, FusesConversionsWithinOneStep) {
  for (const Case& each : kCases) {
    SCOPED_TRACE(&each - kCases);
    Workbench b;
    const Value y = b.convert(each.build(b, reals(b, {1, 6, 6, 4}, kUint8)), kCoarseUint8);
    EXPECT_EQ(b.optimize({y}, kCoarseUint8.quantization->scales[0]), each.nodes);
  }
}

TEST(Quantization, FusesWhereTheDequantizedValueHasOtherUsers) {
  Workbench b;
  const Value x = reals(b, {1, 6, 6, 4}, kUint8);
  EXPECT_EQ(b.optimize({b.convert(conv(b, x), kCoarseUint8), x}, 0.05), "conv convert");
  EXPECT_EQ(b.type({b.node(0).inputs[0]}), TENON_UINT8);
}

TEST(Quantization, CancelsReinterpretationsThroughPlainCodes) {
  Workbench b;
  Value codes = b.to_channels_first(b.quantize(b.input({1, 6, 6, 4}), kUint8));
  codes = b.concat({codes, b.pad(slice_axis(b, codes, 1, 0, 2), {0, 1, 0, 0}, {0, 0, 0, 0})}, 1);
  codes = b.pool(TENON_POOL_MAX, b.to_channels_last(codes), {{2, 2}});
  EXPECT_EQ(b.optimize({b.dequantize(codes, kUint8)}), "convert slice pad concat pool.max convert");
}

TEST(Quantization, DropsAClampThatTheCodesImply) {
  Workbench b;
  const Value x = b.input({4}, {TENON_UINT8, 0.02F, 0});
  EXPECT_EQ(b.optimize({b.clamp(x, {0, 6})}), "");
}

TEST(Quantization, FloatNodesKeepQuantizedWeightsAndTables) {
  Workbench b;
  const Value rows = b.gather(weights(b, {256, 4}), b.input({1, 6, 6}, TENON_UINT8), 0);
  b.optimize({conv(b, rows)});
  for (const graph::GraphTensor& tensor : b.state.graph.tensors) {
    EXPECT_TRUE(!tensor.constant || tensor.bytes() <= 1024) << to_string(tensor.shape);
  }
  EXPECT_EQ(b.type({b.state.graph.nodes.back().inputs[1]}), TENON_INT8);
}

}  // namespace
}  // namespace tenon::test
