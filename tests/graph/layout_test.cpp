// What is left of reshapes and transposes, and the order of nodes.
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "tests/graph/workbench.hpp"

namespace tenon::test {
namespace {

using namespace compose;

// [1, channels, 5, 6], from a channels-last input.
Value feature_map(Workbench& b, int64_t channels = 8) {
  return b.conv_nchw(b.to_channels_first(b.input({1, 5, 6, 3})), b.weights({channels, 3, 3, 3}));
}

Value pointwise(Workbench& b, Value x, int64_t channels = 4) {
  return b.conv_nchw(x, b.weights({channels, b.dim(x, 1), 1, 1}));
}

TEST(Layout, NetworkKeepsOneTransposeAtEachEnd) {
  Workbench b;
  const Value x = b.input({2, 3, 5, 6});
  const Value first = b.conv_nchw(x, b.weights({3, 3, 3, 3}));
  const Value joined = b.concat({add(b, first, x), b.weights({2, 1, 5, 6})}, 1);
  const Value padded = b.pad(joined, {0, 0, 1, 2}, {0, 0, 0, 1}, TENON_PAD_REFLECT);
  const Value picked = b.gather(padded, integers(b, {3, 0, 1}), 1);
  EXPECT_EQ(b.optimize({b.softmax(pointwise(b, slice_axis(b, picked, 3, 1, 5)), 1)}),
            "transpose conv binary.add concat pad gather slice conv softmax transpose");
}

TEST(Layout, SqueezeAndExciteStaysChannelsLast) {
  Workbench b;
  const Value x = feature_map(b);
  const Value squeezed = b.reduce(TENON_REDUCE_MEAN, x, {2, 3}, false);
  const Value gate = b.unary(TENON_UNARY_SIGMOID, b.matmul(squeezed, b.weights({8, 8})));
  const Value y = mul(b, x, b.reshape(gate, {1, 8, 1, 1}));
  EXPECT_EQ(b.optimize({b.to_channels_last(y)}),
            "conv reduce.mean matmul unary.sigmoid binary.mul");
  EXPECT_EQ(b.node(1).as<TenonReduce>().axes, 0b0110);
  EXPECT_EQ(b.node_shape(3), (Shape{1, 1, 1, 8}));
}

TEST(Layout, FlattenedMapReordersTheWeights) {
  for (const bool transposed : {false, true}) {
    for (const Encoding& encoding : {Encoding(TENON_FLOAT32), per_channel(7, transposed ? 0 : 1)}) {
      Workbench b;
      const Value maps = b.to_channels_first(b.input({2, 5, 6, 3}));
      const Value weights = b.weights(transposed ? Shape{7, 90} : Shape{90, 7}, encoding);
      EXPECT_EQ(b.optimize({b.matmul(flatten(b, maps, 1), weights, {}, transposed)}),
                "reshape matmul");
      EXPECT_EQ(b.type({b.node(1).inputs[1]}), encoding.type);
    }
  }
}

TEST(Layout, ChannelShuffleSwapsTheLastTwoAxes) {
  Workbench b;
  const Value groups = b.transpose(b.reshape(feature_map(b), {1, 2, 4, 5, 6}), {0, 2, 1, 3, 4});
  const Values halves = split(b, b.reshape(groups, {1, 8, 5, 6}), 1, {4, 4});
  const Value y = add(b, halves[0], pointwise(b, halves[1]));
  EXPECT_EQ(b.optimize({b.to_channels_last(y)}),
            "conv reshape transpose reshape slice slice conv binary.add");
  EXPECT_EQ(b.node_shape(1), (Shape{1, 5, 6, 2, 4}));
  EXPECT_EQ(b.node_shape(2), (Shape{1, 5, 6, 4, 2}));
}

TEST(Layout, PixelShuffleIsOneTransposeAfterTheActivation) {
  Workbench b;
  const Value blocks = b.reshape(feature_map(b), {1, 2, 2, 2, 5, 6});
  const Value large = b.reshape(b.transpose(blocks, {0, 1, 4, 2, 5, 3}), {1, 2, 10, 12});
  EXPECT_EQ(b.optimize({b.to_channels_last(pointwise(b, b.clamp(large, {.min = 0})))}),
            "conv reshape transpose reshape conv");
}

TEST(Layout, DetectionHeadsNeedNoTranspose) {
  Workbench b;
  const auto head = [&] { return b.reshape(feature_map(b), {1, 8, 30}); };
  EXPECT_EQ(b.optimize({b.transpose(b.concat({head(), head()}, 2), {0, 2, 1})}),
            "conv reshape conv reshape concat");
}

TEST(Layout, ProductsReadTransposedOperandsInPlace) {
  Workbench keys;
  const Value k = keys.transpose(keys.input({2, 5, 4}), {0, 2, 1});
  EXPECT_EQ(keys.optimize({keys.matmul(keys.input({2, 3, 4}), k)}), "matmul");

  Workbench left;
  const Value y = left.matmul(left.weights({3, 4}), left.transpose(left.input({5, 4}), {1, 0}));
  EXPECT_EQ(left.optimize({left.transpose(y, {1, 0})}), "matmul");
  EXPECT_TRUE(left.is_constant({left.node(0).inputs[1]}));
}

TEST(Layout, KeyCacheIsNeverTransposedOrScaled) {
  Workbench b;
  const Value fresh = b.transpose(b.input({1, 2, 3, 4}), {0, 2, 1, 3});
  const Value cache = b.concat({b.input({1, 3, 1, 4}), fresh}, 2);
  const Value keys = mul(b, b.transpose(cache, {0, 1, 3, 2}), 0.5);
  EXPECT_EQ(b.optimize({b.matmul(b.input({1, 3, 2, 4}), keys), cache}),
            "binary.mul transpose concat matmul");
}

TEST(Movement, SlicesAndConcatenationsMerge) {
  Workbench b;
  const Value x = b.input({9});
  const Value joined = b.concat({b.concat({b.input({2}), x}, 0), b.input({3})}, 0);
  const Value inner = b.slice(b.slice(joined, {10}, {4}, {-2}), {1}, {3});
  EXPECT_EQ(b.optimize({inner, joined}), "slice concat");
}

TEST(Movement, CropTrimsAConvolutionsPadding) {
  Workbench b;
  const Value y =
      b.conv(b.input({1, 7, 2}), b.weights({3, 3, 2}), {}, {.pad_begin = {2}, .pad_end = {2}});
  EXPECT_EQ(b.optimize({slice_axis(b, y, 1, 0, 7)}), "conv");
}

TEST(Schedule, DropsDeadAndRepeatedNodes) {
  Workbench b;
  const Value x = b.input({4});
  b.unary(TENON_UNARY_SIN, x);
  const auto branch = [&] { return b.unary(TENON_UNARY_EXP, add(b, x, 2)); };
  EXPECT_EQ(b.optimize({sub(b, branch(), branch()), x, b.scalar(1)}),
            "binary.add unary.exp binary.sub");
}

TEST(Schedule, ChainsAreAdjacentAndSideBranchesComeFirst) {
  Workbench b;
  const Value x = b.input({4, 32});
  Value gate = b.input({1, 1});
  const Value first = b.unary(TENON_UNARY_SIN, x);
  const Value shortcut = b.unary(TENON_UNARY_ABS, x);
  const Value chain = add(b, b.unary(TENON_UNARY_COS, first), shortcut);
  for (int i = 0; i < 4; ++i) gate = b.unary(TENON_UNARY_TANH, gate);
  EXPECT_EQ(b.optimize({mul(b, chain, gate)}),
            "unary.tanh unary.tanh unary.tanh unary.tanh unary.abs unary.sin unary.cos binary.add "
            "binary.mul");
}

TEST(Schedule, LongChainsNeedNoDeepStack) {
  Workbench b;
  Value x = b.input({2, 3});
  for (int i = 0; i < 30'000; ++i) x = b.clamp(b.transpose(x, {1, 0}), {.min = 0});
  EXPECT_EQ(b.optimize({x}), "unary.clamp");
}

}  // namespace
}  // namespace tenon::test
