// What the rules make of float arithmetic.
#include <gtest/gtest.h>
#include <numbers>

#include <tenon/compose.hpp>

#include "tests/graph/workbench.hpp"

namespace tenon::test {
namespace {

using namespace compose;
using Bench = Workbench&;

Value conv(Bench b, Value x, const Encoding& encoding = TENON_FLOAT32) {
  return b.conv(x, b.weights({4, 3, 3, 4}, encoding), b.weights({4}), {});
}
Value pointwise(Bench b, Value x, Clamp clamp = {}) {
  return b.conv(x, b.weights({2, 1, 1, 4}), b.weights({2}), {}, 1, {{}, clamp});
}
Value batch_norm(Bench b, Value x) { return add(b, mul(b, x, b.gains({4})), b.weights({4})); }
Value relu6(Bench b, Value x) { return b.clamp(x, {0, 6}); }
Value mean(Bench b, Value x, const Axes& axes = {-1}) {
  return b.reduce(TENON_REDUCE_MEAN, x, axes, true);
}
Value power(Bench b, Value x, double exponent) { return binary(b, TENON_BINARY_POW, x, exponent); }
Value rsqrt(Bench b, Value x) { return b.unary(TENON_UNARY_RSQRT, add(b, x, 1e-3)); }
Value erf_step(Bench b, Value x, double width = std::numbers::sqrt2) {
  return add(b, b.unary(TENON_UNARY_ERF, div(b, x, width)), 1);
}
Value shifted(Bench b, Value x) { return sub(b, x, b.reduce(TENON_REDUCE_MAX, x, {-1}, true)); }
Value exp_sum(Bench b, Value x) {
  return b.reduce(TENON_REDUCE_SUM, b.unary(TENON_UNARY_EXP, x), {-1}, true);
}
Value doubled(Bench b, Value x, bool linear) { return resize_image(b, x, {12, 12}, {linear}); }

struct Case {
  const char* nodes;
  Value (*build)(Bench, Value x);  // x is [1, 6, 6, 4]
};

void check(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    SCOPED_TRACE(&each - cases.begin());
    Workbench b;
    EXPECT_EQ(b.optimize({each.build(b, b.input({1, 6, 6, 4}))}), each.nodes);
  }
}

// clang-format off
TEST(Fusion, FoldsScalesOffsetsPadsAndClamps) {
  check({
    {"conv", [](Bench b, Value x) { return relu6(b, batch_norm(b, conv(b, x))); }},
    {"conv", [](Bench b, Value x) { return batch_norm(b, conv(b, x, per_channel(4))); }},
    {"conv", [](Bench b, Value x) { return div(b, relu6(b, sub(b, conv(b, x), 0.5)), 3); }},
    {"conv binary.mul", [](Bench b, Value x) { return mul(b, conv(b, x, kInt8), -2); }},
    {"conv binary.add", [](Bench b, Value x) { return add(b, relu6(b, conv(b, x)), 1); }},
    {"conv binary.mul", [](Bench b, Value x) { return mul(b, conv(b, x), b.gains({4, 1})); }},
    {"conv unary.clamp binary.add", [](Bench b, Value x) {
       const Value y = conv(b, x);
       return add(b, y, relu6(b, y)); }},
    {"conv_transpose", [](Bench b, Value x) {
       return batch_norm(b, b.conv_transpose(x, b.weights({4, 2, 2, 2}), {}, {}, 2)); }},
    {"matmul", [](Bench b, Value x) { return batch_norm(b, b.matmul(x, b.weights({4, 4}))); }},
    {"matmul transpose matmul", [](Bench b, Value x) {
       const Value queries = b.transpose(b.matmul(x, b.weights({4, 4})), {0, 2, 1, 3});
       return div(b, b.matmul(queries, x, {}, true), 8); }},
    {"conv", [](Bench b, Value x) { return conv(b, b.pad(x, {0, 1, 0, 0}, {0, 2, 1, 0})); }},
    {"pad conv", [](Bench b, Value x) {
       return conv(b, b.pad(x, {0, 1, 0, 0}, {0, 2, 1, 0}, TENON_PAD_CONSTANT, b.scalar(1))); }},
    {"unary.clamp", [](Bench b, Value x) { return min(b, max(b, 0.25, mul(b, x, 1)), -0.5); }},
    {"conv", [](Bench b, Value x) {
       const Value batches = space_to_batch(b, x, {2, 3}, {2, 3}, {2, 3});
       return batch_to_space(b, conv(b, batches), {2, 3}, {0, 0}, {0, 1}); }},
  });
}

TEST(Fusion, RecoversActivations) {
  check({
    {"unary.hard_swish", [](Bench b, Value x) { return div(b, mul(b, x, relu6(b, add(b, x, 3))), 6); }},
    {"unary.hard_swish", [](Bench b, Value x) { return mul(b, div(b, relu6(b, add(b, x, 3)), 6), x); }},
    {"binary.mul unary.hard_swish", [](Bench b, Value x) {
       x = mul(b, x, 5);
       return mul(b, mul(b, x, 1.0 / 6), relu6(b, add(b, x, 3))); }},
    {"unary.hard_sigmoid", [](Bench b, Value x) { return div(b, relu6(b, add(b, x, 3)), 6); }},
    {"binary.add binary.div", [](Bench b, Value x) { return div(b, relu6(b, add(b, x, 3)), 5); }},
    {"unary.silu", [](Bench b, Value x) { return mul(b, b.unary(TENON_UNARY_SIGMOID, x), x); }},
    {"unary.gelu", [](Bench b, Value x) { return mul(b, mul(b, x, erf_step(b, x)), 0.5); }},
    {"unary.gelu", [](Bench b, Value x) { return mul(b, mul(b, x, 0.5), erf_step(b, x)); }},
    {"binary.div unary.erf binary.add binary.mul binary.mul",
     [](Bench b, Value x) { return mul(b, mul(b, x, erf_step(b, x, 1.4)), 0.5); }},
    {"unary.gelu_tanh", [](Bench b, Value x) {
       const Value cubic = mul(b, add(b, x, mul(b, power(b, x, 3), 0.044715)), 0.7978845608);
       return mul(b, mul(b, x, 0.5), add(b, b.unary(TENON_UNARY_TANH, cubic), 1)); }},
    {"unary.leaky_relu", [](Bench b, Value x) { return max(b, mul(b, x, 0.2), x); }},
    {"binary.mul binary.max", [](Bench b, Value x) { return max(b, mul(b, x, 2), x); }},
  });
}

TEST(Fusion, RecoversNormalizationsAndSoftmax) {
  check({
    {"normalize", [](Bench b, Value x) {
       const Value d = sub(b, x, mean(b, x));
       const Value variance = mean(b, power(b, d, 2));
       return batch_norm(b, div(b, d, b.unary(TENON_UNARY_SQRT, add(b, variance, 1e-3)))); }},
    {"normalize", [](Bench b, Value x) {
       const Value m = mean(b, x);
       const Value variance = mean(b, b.binary(TENON_BINARY_SQUARED_DIFFERENCE, x, m));
       const Value gain = mul(b, rsqrt(b, variance), b.gains({4}));
       return add(b, mul(b, x, gain), sub(b, b.weights({4}), mul(b, m, gain))); }},
    {"reshape normalize reshape", [](Bench b, Value x) {
       const Value m = mean(b, x, {2, 3});
       const Value variance = max(b, sub(b, mean(b, mul(b, x, x), {2, 3}), mul(b, m, m)), 0);
       return mul(b, sub(b, x, m), rsqrt(b, variance)); }},
    {"reshape normalize", [](Bench b, Value x) {
       x = b.reshape(x, {6, 6, 2, 2});
       const Value sum = b.reduce(TENON_REDUCE_SUM, power(b, x, 2), {-1}, true);
       return mul(b, b.gains({2}), mul(b, x, rsqrt(b, div(b, sum, 2)))); }},
    {"unary.square reduce.mean binary.add unary.rsqrt binary.mul",
     [](Bench b, Value x) { return mul(b, x, rsqrt(b, mean(b, mul(b, x, x), {1}))); }},
    {"softmax", [](Bench b, Value x) {
       const Value d = shifted(b, mul(b, x, 3));
       return div(b, b.unary(TENON_UNARY_EXP, d), exp_sum(b, d)); }},
    {"softmax", [](Bench b, Value x) {
       const Value d = shifted(b, x);
       return sub(b, d, b.unary(TENON_UNARY_LOG, exp_sum(b, d))); }},
  });
}

TEST(Fusion, DoesLessWork) {
  check({
    {"conv resize", [](Bench b, Value x) { return pointwise(b, doubled(b, x, false), {0, 1}); }},
    {"conv resize unary.clamp",
     [](Bench b, Value x) { return pointwise(b, doubled(b, x, true), {0, 1}); }},
    {"resize conv", [](Bench b, Value x) { return conv(b, doubled(b, x, true)); }},
    {"reduce.mean binary.add binary.mul", [](Bench b, Value x) {
       return add(b, x, mul(b, x, b.pool(TENON_POOL_AVERAGE, x, {{6, 6}}))); }},
    {"pool.average", [](Bench b, Value x) { return b.pool(TENON_POOL_AVERAGE, x, {{5, 6}, {5, 6}}); }},
    {"binary.sub", [](Bench b, Value x) { return sub(b, x, b.broadcast(b.input({1, 1, 1, 4}), b.shape(x))); }},
    {"", [](Bench b, Value x) { return add(b, x, fill(b, b.shape(x), 0, TENON_FLOAT32)); }},
    {"convert unary.clamp gather_nd", [](Bench b, Value) {
       const Value indices = b.convert(b.input({400, 1}, TENON_INT8), TENON_INT64);
       const Value hot = b.convert(equal(b, indices, iota(b, 50)), TENON_FLOAT32);
       return b.unary(TENON_UNARY_TANH, b.matmul(hot, b.weights({50, 3}), b.weights({3}))); }},
  });
}
// clang-format on

TEST(Fusion, ComputesShortFloatsInFloat32) {
  Workbench b;
  const Value x = b.convert(b.input({1, 6, 6, 4}), TENON_FLOAT16);
  const Value y = b.reshape(relu6(b, conv(b, x)), {64});
  EXPECT_EQ(b.optimize({y}, 0.01), "convert convert conv convert reshape");
  EXPECT_EQ(b.type({b.node(2).outputs[0]}), TENON_FLOAT32);
}

TEST(Fusion, KeepsTheNameOfTheMainNode) {
  Workbench b;
  b.state.begin_step("layer");
  const Value y = conv(b, b.input({1, 6, 6, 4}));
  b.state.begin_step("activation");
  b.optimize({relu6(b, batch_norm(b, y))});
  EXPECT_EQ(b.node(0).name, "layer");
}

}  // namespace
}  // namespace tenon::test
