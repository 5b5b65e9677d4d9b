// The passes that leave out work which a graph does not need.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "tests/graph/workbench.hpp"

namespace tenon::test {
namespace {

using namespace compose;
using testing::HasSubstr;

const Window kSame{.padding = Padding::kSameUpper};
const Result kRelu{{}, {.min = 0}};

// Random weights, but `tiny` times that at the positions of the axis that are not multiples of 5.
Value reading_a_fifth(Workbench& b, const Shape& shape, int axis = -1, float tiny = 0) {
  const int64_t size = shape[Builder::checked_axis(axis, static_cast<int>(shape.size()))];
  std::vector<float> mask(size, tiny);
  for (int64_t i = 0; i < size; i += 5) mask[i] = 1;
  Shape along(shape.size(), 1);
  along[Builder::checked_axis(axis, static_cast<int>(shape.size()))] = size;
  return mul(b, b.weights(shape), b.constant(mask, along));
}

Value widened(Workbench& b, int64_t channels = 50) {
  return b.conv(b.input({1, 4, 4, 3}), b.weights({channels, 3, 3, 3}), b.weights({channels}), kSame,
                1, kRelu);
}

Value pointwise(Workbench& b, Value x, int64_t outputs, const Result& result = {}) {
  return b.conv(x, b.weights({outputs, 1, 1, b.dim(x, -1)}), b.weights({outputs}), {}, 1, result);
}

TEST(UnreadChannels, LeaveEveryNodeBetweenTheirWritersAndReaders) {
  Workbench b;
  Value x = widened(b);
  x = add(b, x, b.conv(x, b.weights({50, 3, 3, 1}), b.weights({50}), kSame, 50, kRelu));
  const Value squeezed = b.reduce(TENON_REDUCE_MEAN, x, {1, 2}, true);
  const Value narrow = b.conv(squeezed, reading_a_fifth(b, {4, 1, 1, 50}), {}, {}, 1, kRelu);
  x = mul(b, x, b.unary(TENON_UNARY_SIGMOID, pointwise(b, narrow, 50)));
  x = b.binary(TENON_BINARY_PRELU, b.pool(TENON_POOL_MAX, x, {{2, 2}}), b.weights({50}));
  b.optimize({b.matmul(x, reading_a_fifth(b, {50, 3}, 0))});
  EXPECT_EQ(b.node_shape(0), Shape({1, 4, 4, 16}));
}

TEST(UnreadChannels, IncludeThoseOfNegligibleWeightsOnlyBesideOrdinaryOnes) {
  const auto channels_left = [](float tiny, double scale) {
    Workbench b;
    const Value x = widened(b);
    b.optimize({b.conv(x, mul(b, reading_a_fifth(b, {2, 1, 1, 50}, -1, tiny), scale), {}, {})});
    return b.node_shape(0).back();
  };
  EXPECT_EQ(channels_left(1e-30F, 1), 16);
  EXPECT_EQ(channels_left(1e-12F, 1), 50);
  EXPECT_EQ(channels_left(1e-15F, 1e-15), 50);
}

TEST(UnreadChannels, StayForAnyOtherUser) {
  for (const bool is_output : {false, true}) {
    Workbench b;
    const Value x = widened(b);
    const Value y = b.conv(x, reading_a_fifth(b, {2, 1, 1, 50}), {}, {});
    b.optimize({y, is_output ? x : b.softmax(x)});
    EXPECT_EQ(b.node_shape(0).back(), 50);
  }
}

TEST(UnreadChannels, KeepTheBytesOfQuantizedLayers) {
  Workbench b;
  const Value bias = b.constant(b.random.integers<int32_t>({50}, -999, 999));
  const Value x = b.conv(b.input({1, 4, 4, 3}, kUint8), b.weights({50, 1, 1, 3}, per_channel(50)),
                         bias, {}, 1, {kInt8});
  const Value weights = b.convert(reading_a_fifth(b, {6, 3, 3, 50}), kUint8);
  b.optimize({b.conv(x, weights, {}, kSame, 1, {kCoarseUint8})});
  EXPECT_EQ(b.node_shape(0).back(), 16);
}

TEST(Selection, MovesAheadOfRowWiseLayers) {
  Workbench b;
  const Value x = b.input({2, 9, 4});
  const Value hidden = b.unary(TENON_UNARY_TANH, b.matmul(x, b.weights({4, 8}), b.weights({8})));
  const Value y = b.normalize(add(b, x, b.matmul(hidden, b.weights({8, 4}))), {}, {}, {0.1F, 1});
  EXPECT_EQ(b.optimize({slice_axis(b, y, 1, 0, 1)}),
            "slice slice matmul unary.tanh matmul binary.add normalize");
}

TEST(Selection, KeepsTheBytesOfQuantizedLayers) {
  for (const Shape& shape : {Shape{3}, Shape{2, 3}}) {
    Workbench b;
    const Value y = b.conv(b.input({1, 4, 4, 3}, kInt8), b.weights({5, 1, 1, 3}, per_channel(5)),
                           {}, {}, 1, {kInt8, {.min = 0}});
    const Value places = b.clamp(b.input(shape, TENON_INT32), {-1, 0});
    EXPECT_THAT(b.optimize({b.gather_nd(y, places)}), testing::ContainsRegex("gather_nd.* matmul"));
  }
}

TEST(Selection, StaysAfterWhatMixesRowsOrHasOtherUsers) {
  Workbench b;
  const Value x = widened(b, 4);
  const Value y = pointwise(b, x, 6);
  EXPECT_EQ(b.optimize({slice_axis(b, x, 1, 0, 1), slice_axis(b, y, 1, 0, 1), y}),
            "conv slice conv slice");
}

TEST(Selection, PrecedesAnIncreasingFunction) {
  const auto optimized = [](TenonUnaryKind kind, TenonReduceKind reduction) {
    Workbench b;
    const Value scores = b.unary(kind, b.input({3, 21}, kUint8), {kInt8});
    return b.optimize({b.reduce(reduction, slice_axis(b, scores, 1, 1, 20), {1}, true)});
  };
  EXPECT_EQ(optimized(TENON_UNARY_SIGMOID, TENON_REDUCE_MAX), "slice reduce.max unary.sigmoid");
  EXPECT_EQ(optimized(TENON_UNARY_SIGMOID, TENON_REDUCE_MEAN), "unary.sigmoid slice reduce.mean");
  EXPECT_EQ(optimized(TENON_UNARY_SIN, TENON_REDUCE_MAX), "unary.sin slice reduce.max");
}

TEST(PointwiseLayers, FollowAnAverage) {
  const auto optimized = [](const Result& result, const Window& window) {
    Workbench b;
    const Value y = pointwise(b, b.input({1, 6, 6, 4}), 2, result);
    return b.optimize({b.pool(TENON_POOL_AVERAGE, y, window)});
  };
  EXPECT_EQ(optimized({}, {{2, 2}, {2, 2}}), "pool.average conv");
  EXPECT_EQ(optimized({}, {{6, 6}}), "reduce.mean conv");
  EXPECT_EQ(optimized(kRelu, {{2, 2}, {2, 2}}), "conv pool.average");
}

TEST(PointwiseLayers, MergeWhereThatMultipliesLess) {
  for (const int64_t middle : {2, 8}) {
    Workbench b;
    const Value y = pointwise(b, pointwise(b, b.input({1, 3, 3, 8}), middle), 8, kRelu);
    EXPECT_EQ(b.optimize({y}), middle == 8 ? "conv" : "conv conv");
  }
  Workbench b;
  const Value y = b.matmul(b.input({3, 4}), b.weights({4, 6}), b.weights({6}));
  EXPECT_EQ(b.optimize({b.matmul(y, b.weights({5, 6}), {}, true)}), "matmul");
}

TEST(PointwiseLayers, TakeARepeatedPixelAsABias) {
  struct Encodings {
    Encoding x, pixel, weights;
  };
  for (const auto& [codes, pixel, weights] : {Encodings{}, Encodings{kUint8, kCoarseUint8, kUint8},
                                              Encodings{kInt8, kInt8, per_channel(7)}}) {
    Workbench b;
    const Value x = b.input({1, 12, 12, 3}, codes);
    const Value map = resize_image(b, b.input({1, 1, 1, 4}, pixel), {12, 12}, {true, true});
    const Value bias = codes.quantization ? b.constant(b.random.integers<int32_t>({7}, -999, 999))
                                          : b.weights({7});
    const Value y = b.conv(b.concat({x, map, x}, -1), b.weights({7, 1, 1, 10}, weights), bias, {});
    EXPECT_THAT(b.optimize({y}), testing::Not(HasSubstr("resize")));
  }
}

TEST(Concatenations, ExtendTheEarlierOnesThatTheyStartWith) {
  Workbench b;
  Values parts{b.input({2, 3})};
  for (int i = 0; i < 4; ++i)
    parts.push_back(b.matmul(b.concat(parts, -1), b.weights({3 + 3 * i, 3})));
  b.optimize({b.concat(parts, -1)});
  for (const graph::Node& node : b.state.graph.nodes) {
    EXPECT_TRUE(node.op != TENON_OP_CONCAT || node.inputs.size() == 2);
  }
}

TEST(Attention, HasRankThreeThroughout) {
  for (const Shape& mask : {Shape{2, 1, 1, 5}, Shape{1, 1, 5, 5}, Shape{2, 3, 5, 5}}) {
    Workbench b;
    const Value scores = b.matmul(b.input({6, 5, 4}), b.input({6, 5, 4}), {}, true);
    const Value weights = b.softmax(add(b, b.reshape(scores, {2, 3, 5, 5}), b.input(mask)));
    b.optimize({b.matmul(weights, b.input({2, 3, 5, 4}))});
    for (const graph::Node& node : b.state.graph.nodes) {
      const bool moves = node.op == TENON_OP_RESHAPE || node.op == TENON_OP_BROADCAST;
      EXPECT_TRUE(moves || b.rank({node.outputs[0]}) == 3) << b.node_names();
    }
  }
}

TEST(Attention, WrittenAsEinsumsTransposesNoScores) {
  Workbench b;
  Value y = b.matmul(b.input({2, 5, 4}), b.input({2, 15, 4}), {}, true);
  y = b.reshape(b.transpose(b.reshape(y, {2, 5, 5, 3}), {2, 0, 3, 1}), {5, 6, 5});
  y = b.reshape(b.transpose(b.reshape(b.softmax(y), {5, 2, 3, 5}), {1, 0, 2, 3}), {2, 15, 5});
  EXPECT_EQ(b.optimize({b.matmul(y, b.input({2, 5, 4}))}), "matmul softmax matmul");
}

TEST(Spectrum, OfRealsIsMadeOfProducts) {
  for (const int64_t length : {32, 37, 50, 400, 512}) {
    SCOPED_TRACE(length);
    Workbench b;
    const Value complex = b.pad(b.input({2, 3, length - 7, 1}), {0, 0, 0, 0}, {0, 0, 7, 1});
    const Value bins = slice_axis(b, b.fourier(complex, false), -2, 0, length / 2 + 1);
    EXPECT_THAT(b.optimize({bins}), testing::Not(HasSubstr("fourier")));
  }
}

}  // namespace
}  // namespace tenon::test
