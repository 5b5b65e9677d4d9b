// The shapes and types that the builder's operators give, and what they refuse.
#include <cmath>
#include <gtest/gtest.h>

#include "tests/graph/workbench.hpp"
#include "tests/support/errors.hpp"

namespace tenon::test {
namespace {

using Bench = Workbench&;
using testing::ElementsAre;

// Never given data, so it may be huge.
Value in(Bench b, const Shape& shape, const Encoding& encoding = TENON_FLOAT32) {
  return b.state.add_input("x", encoding, shape);
}

Value image(Bench b, const Encoding& encoding = TENON_FLOAT32) {
  return in(b, {1, 7, 9, 4}, encoding);
}

Value conv3x3(Bench b, const Window& window, int64_t groups = 1) {
  return b.conv(image(b), in(b, {6, 3, 3, 4}), {}, window, groups);
}

struct Accepted {
  const char* nodes;
  Shape shape;
  Encoding encoding;
  Value (*build)(Bench);
};

// clang-format off
const Accepted kAccepted[] = {
  {"conv", {1, 5, 7, 6}, TENON_FLOAT32, [](Bench b) { return conv3x3(b, {}); }},
  {"conv", {1, 4, 5, 6}, TENON_FLOAT32,
   [](Bench b) { return conv3x3(b, {.stride = {2, 2}, .padding = Padding::kSameLower}); }},
  {"conv", {1, 4, 7, 6}, TENON_FLOAT32,
   [](Bench b) { return conv3x3(b, {.dilation = {2, 1}, .pad_end = {1, 0}}); }},
  {"conv", {1, 7, 9, 2}, kUint8, [](Bench b) {
     return b.conv(image(b, kUint8), b.weights({2, 1, 1, 4}, per_channel(2)), b.weights({2}), {}); }},
  {"convert conv convert", {1, 7, 9, 2}, kUint8,
   [](Bench b) { return b.conv(image(b, kUint8), b.weights({2, 1, 1, 4}), {}, {}); }},
  {"conv_transpose", {1, 21, 18, 2}, TENON_FLOAT32, [](Bench b) {
     return b.conv_transpose(image(b), in(b, {2, 2, 3, 4}), {},
                             {.stride = {3, 2}, .padding = Padding::kSameUpper}); }},
  {"matmul", {2, 6, 3, 5}, TENON_FLOAT32,
   [](Bench b) { return b.matmul(in(b, {2, 1, 3, 4}), in(b, {6, 4, 5})); }},
  {"reshape reshape matmul reshape reshape", {}, TENON_FLOAT32,
   [](Bench b) { return b.matmul(in(b, {4}), in(b, {4})); }},
  {"matmul", {3, 5}, TENON_INT32, [](Bench b) {
     return b.matmul(in(b, {3, 4}, TENON_UINT8), in(b, {5, 4}, TENON_INT8), {}, true, {TENON_INT32}); }},
  {"", {3, 5}, TENON_FLOAT32, [](Bench b) { return b.matmul(in(b, {3, 0}), in(b, {0, 5})); }},
  {"pool.max convert", {1, 6, 8, 4}, kInt8,
   [](Bench b) { return b.pool(TENON_POOL_MAX, image(b, kUint8), {{2, 2}}, {kInt8}); }},
  {"", {1, 7, 9, 4}, TENON_FLOAT32,
   [](Bench b) { return b.pool(TENON_POOL_AVERAGE, image(b), {{1, 1}}); }},
  {"", {1, 2, 4}, TENON_FLOAT32, [](Bench b) {
     return b.resize(in(b, {1, 2, 4}), std::array{Resampling{{0, 1, 1, 1}, {1, 0, 0.5, 0.5}, 2}}); }},
  {"reshape binary.less", {2, 3}, TENON_BOOL,
   [](Bench b) { return b.binary(TENON_BINARY_LESS, in(b, {2, 1}), in(b, {3})); }},
  {"convert binary.add", {3}, kUint8,
   [](Bench b) { return b.binary(TENON_BINARY_ADD, in(b, {3}, kUint8), in(b, {3}, kInt8)); }},
  {"convert binary.mul", {3}, TENON_FLOAT32,
   [](Bench b) { return b.binary(TENON_BINARY_MUL, in(b, {3}), in(b, {3}, kInt8)); }},
  {"", {3}, TENON_INT32, [](Bench b) { return b.unary(TENON_UNARY_FLOOR, in(b, {3}, TENON_INT32)); }},
  {"", {0, 3}, TENON_FLOAT32, [](Bench b) { return b.unary(TENON_UNARY_EXP, in(b, {0, 3})); }},
  {"reshape", {3, 8}, TENON_UINT8, [](Bench b) { return b.reinterpret(in(b, {3, 2}), TENON_UINT8); }},
  {"reduce.mean reshape", {1, 4}, kInt8,
   [](Bench b) { return b.reduce(TENON_REDUCE_MEAN, image(b, kUint8), {1, -2}, false, {kInt8}); }},
  {"transpose softmax transpose", {1, 7, 9, 4}, TENON_FLOAT32,
   [](Bench b) { return b.softmax(image(b), 1); }},
  {"transpose top_k transpose transpose", {1, 2, 9, 4}, TENON_INT32,
   [](Bench b) { return b.top_k(image(b), 2, 1)[1]; }},
  {"reshape", {7, 9, 1, 4}, TENON_FLOAT32, [](Bench b) { return b.transpose(image(b), {1, 2, 0, 3}); }},
  {"slice pad", {1, 6, 11, 4}, TENON_FLOAT32,
   [](Bench b) { return b.pad(image(b), {0, -1, 2, 0}, {0, 0, 0, 0}); }},
  {"", {2, 3}, TENON_FLOAT32, [](Bench b) { return b.concat({in(b, {2, 0}), in(b, {2, 3})}, -1); }},
  {"gather", {1, 7, 5, 4}, TENON_FLOAT32,
   [](Bench b) { return b.gather(image(b), in(b, {1, 7, 5}, TENON_INT32), 2, 2); }},
  {"slice reshape", {1, 9, 4}, TENON_FLOAT32,
   [](Bench b) { return b.gather(image(b), b.scalar(-1, TENON_INT64), 1); }},
  {"gather_nd", {5, 9, 4}, TENON_FLOAT32,
   [](Bench b) { return b.gather_nd(image(b), in(b, {5, 2}, TENON_INT64)); }},
};
// clang-format on

TEST(Schema, GivesShapesTypesAndOnlyNeededNodes) {
  for (const Accepted& accepted : kAccepted) {
    SCOPED_TRACE(&accepted - kAccepted);
    Workbench b;
    const Value y = accepted.build(b);
    EXPECT_EQ(b.node_names(), accepted.nodes);
    EXPECT_EQ(b.shape(y), accepted.shape);
    EXPECT_TRUE(b.encoding(y) == accepted.encoding);
  }
}

struct Refused {
  const char* message;
  void (*build)(Bench);
};

constexpr int64_t kHuge = INT64_MAX;

// clang-format off
const Refused kRefused[] = {
  {"rank 9 is above", [](Bench b) { in(b, Shape(9, 1)); }},
  {"negative size", [](Bench b) { in(b, {2, -3}); }},
  {"too large", [](Bench b) { in(b, {int64_t{1} << 31}); }},
  {"too large", [](Bench b) { in(b, {0, INT32_MAX, INT32_MAX, INT32_MAX}); }},
  {"must be constant", [](Bench b) { in(b, {2}, TENON_INT4); }},
  {"needs 3 scales, but has 2", [](Bench b) { in(b, {3}, per_channel(2)); }},
  {"axis 1 is outside", [](Bench b) { in(b, {2}, per_channel(2, 1)); }},
  {"not positive", [](Bench b) { in(b, {1}, {TENON_INT8, 0, 0}); }},
  {"zero point 128 is outside int8", [](Bench b) { in(b, {1}, {TENON_INT8, 1, 128}); }},
  {"needs 8 bytes, but has 0", [](Bench b) { b.constant(StoredConstant{TENON_FLOAT32, {2}}); }},
  {"absent", [](Bench b) { b.shape({}); }},
  {"a sequence was given", [](Bench b) { b.shape(b.list({})); }},
  {"a sequence is needed", [](Bench b) { b.items(image(b)); }},
  {"stride 0 is outside", [](Bench b) { conv3x3(b, {.stride = {0, 1}}); }},
  {"must have 2 entries", [](Bench b) { conv3x3(b, {.dilation = {1}}); }},
  {"dilated window is longer", [](Bench b) { conv3x3(b, {.dilation = {INT32_MAX, 1}}); }},
  {"padding -1 is outside", [](Bench b) { conv3x3(b, {.pad_begin = {-1, 0}}); }},
  {"longer than", [](Bench b) { conv3x3(b, {.stride = {INT32_MAX, 1}, .pad_end = {INT32_MAX, 0}}); }},
  {"does not fit 'x' (float32 [1, 7, 9, 4])", [](Bench b) { conv3x3(b, {.dilation = {4, 1}}); }},
  {"0 groups", [](Bench b) { conv3x3(b, {}, 0); }},
  {"in each of 2 groups", [](Bench b) { conv3x3(b, {}, 2); }},
  {"must have 6 elements", [](Bench b) { b.conv(image(b), in(b, {6, 1, 1, 4}), in(b, {5}), {}); }},
  {"must be float or quantised",
   [](Bench b) { b.conv(image(b), in(b, {6, 1, 1, 4}, TENON_INT8), {}, {}); }},
  {"exceed the output",
   [](Bench b) { b.conv_transpose(image(b), in(b, {6, 1, 1, 4}), {}, {.pad_end = {8, 0}}); }},
  {"depths are 4 and 5", [](Bench b) { b.matmul(image(b), in(b, {5, 2})); }},
  {"do not broadcast", [](Bench b) { b.matmul(image(b), in(b, {3, 4, 2})); }},
  {"wholly in the padding",
   [](Bench b) { b.pool(TENON_POOL_AVERAGE, image(b), {.size = {2, 2}, .pad_end = {2, 0}}); }},
  {"wholly in the padding", [](Bench b) {
     b.pool(TENON_POOL_MAX, in(b, {1, 1, 1}), {{2}, {1}, {2}, {1}, {1}}); }},
  {"source 2 is outside", [](Bench b) { b.resize(in(b, {1, 2, 1}), std::array{Resampling{{2}}}); }},
  {"1 weights for 2 sources",
   [](Bench b) { b.resize(in(b, {1, 2, 1}), std::array{Resampling{{0, 1}, {1}, 2}}); }},
  {"unary.not cannot take", [](Bench b) { b.unary(TENON_UNARY_NOT, image(b)); }},
  {"NaN", [](Bench b) { b.clamp(image(b), {NAN, 1}); }},
  {"binary.xor cannot take", [](Bench b) { b.binary(TENON_BINARY_XOR, image(b), image(b)); }},
  {"one type", [](Bench b) { b.binary(TENON_BINARY_ADD, image(b), image(b, TENON_INT32)); }},
  {"do not broadcast", [](Bench b) { b.binary(TENON_BINARY_ADD, image(b), in(b, {3})); }},
  {"must be bool", [](Bench b) { b.select(image(b), image(b), image(b)); }},
  {"axis 4 is out of range", [](Bench b) { b.reduce(TENON_REDUCE_SUM, image(b), {4}, true); }},
  {"has no extreme", [](Bench b) { b.arg_reduce(TENON_REDUCE_MAX, in(b, {0}), 0, true); }},
  {"the best 5", [](Bench b) { b.top_k(image(b), 5); }},
  {"cannot reshape", [](Bench b) { b.reshape(image(b), {5, -1}); }},
  {"more than one free", [](Bench b) { b.reshape(image(b), {-1, -1}); }},
  {"too large", [](Bench b) { b.reshape(image(b), {kHuge, 2, -1}); }},
  {"as bool", [](Bench b) { b.reinterpret(image(b, TENON_UINT8), TENON_BOOL); }},
  {"repeats an axis", [](Bench b) { b.transpose(image(b), {0, 1, 1, 3}); }},
  {"leaves axis 0", [](Bench b) { b.slice(in(b, {4}), {2}, {3}); }},
  {"leaves axis 0", [](Bench b) { b.slice(in(b, {4}), {1}, {3}, {kHuge}); }},
  {"step is 0", [](Bench b) { b.slice(in(b, {4}), {1}, {1}, {0}); }},
  {"only along axis 0", [](Bench b) { b.concat({image(b), in(b, {1, 7})}, 0); }},
  {"beyond the limit", [](Bench b) { b.pad(in(b, {4}), {kHuge}, {kHuge}); }},
  {"crops more", [](Bench b) { b.pad(in(b, {4}), {-3}, {-2}); }},
  {"no edge", [](Bench b) { b.pad(in(b, {0}), {1}, {0}, TENON_PAD_EDGE); }},
  {"cannot broadcast", [](Bench b) { b.broadcast(image(b), {1, 7, 9, 1}); }},
  {"must be integers", [](Bench b) { b.gather(image(b), in(b, {2}), 0); }},
  {"index 7 is out of range", [](Bench b) { b.gather(image(b), b.scalar(7, TENON_INT32), 1); }},
  {"which is empty", [](Bench b) { b.gather(in(b, {0}), in(b, {2}, TENON_INT32), 0); }},
  {"no longer than the rank", [](Bench b) { b.gather_nd(image(b), in(b, {5}, TENON_INT32)); }},
  {"must have shape [2, 9, 4]",
   [](Bench b) { b.scatter_nd(image(b), in(b, {2, 2}, TENON_INT32), in(b, {2, 9})); }},
  {"must have shape [8, 2]",
   [](Bench b) { b.lstm(in(b, {3, 1, 8}), in(b, {2, 8}), in(b, {1, 2}), in(b, {1, 2}), {}); }},
  {"points, 2]", [](Bench b) { b.fourier(image(b), false); }},
  {"must have shape [3, 4]", [](Bench b) { b.non_max_suppression(in(b, {2, 4}), in(b, {1, 3}), {}); }},
};
// clang-format on

TEST(Schema, RefusesWithTheRuleBroken) {
  for (const Refused& refused : kRefused) {
    Workbench b;
    EXPECT_THAT([&] { refused.build(b); }, fails_with(refused.message)) << &refused - kRefused;
  }
}

TEST(Schema, ReducesNothingToTheIdentity) {
  Workbench b;
  const auto reduced = [&](TenonReduceKind kind, Type type) {
    return b.read_reals(b.reduce(kind, in(b, {0, 1}, type), {0}, false));
  };
  EXPECT_THAT(reduced(TENON_REDUCE_PRODUCT, TENON_FLOAT32), ElementsAre(1));
  EXPECT_THAT(reduced(TENON_REDUCE_MAX, TENON_FLOAT32), ElementsAre(-HUGE_VAL));
  EXPECT_THAT(reduced(TENON_REDUCE_MAX, TENON_INT16), ElementsAre(-32768));
  EXPECT_THAT(reduced(TENON_REDUCE_MIN, TENON_UINT8), ElementsAre(255));
  EXPECT_THAT(reduced(TENON_REDUCE_MIN, TENON_BOOL), ElementsAre(1));
}

TEST(Schema, ScalesFollowTheirElements) {
  using Move = Value (*)(Bench, Value);
  const Move moves[] = {
      [](Bench b, Value x) { return b.transpose(x, {2, 0, 1}); },
      [](Bench b, Value x) { return b.reshape(x, {24, 1, 4}); },
      [](Bench b, Value x) { return b.reshape(x, {2, 3, 16}); },
      [](Bench b, Value x) { return b.reshape(x, {16, 6}); },
      [](Bench b, Value x) { return b.slice(x, {5, 0, 1}, {2, 4, 2}, {-2, 1, 1}); },
      [](Bench b, Value x) { return b.gather(x, b.constant<int32_t>({5, 0, -2}, {3}), 0); },
  };
  Quantization blocks = *per_channel(48, 2).quantization;
  blocks.block_size = 2;
  blocks.scales[17] = 1;
  Quantization offset_rows = *per_channel(6).quantization;
  offset_rows.zero_points[5] = 9;
  for (const Encoding& encoding : {Encoding(TENON_INT8, offset_rows), per_channel(4, 1),
                                   per_channel(4, 2), Encoding(TENON_INT4, blocks)}) {
    for (const Move move : moves) {
      Workbench b;
      const Value codes = b.weights({6, 4, 4}, encoding);
      EXPECT_EQ(b.read_reals(b.convert(move(b, codes), TENON_FLOAT32)),
                b.read_reals(move(b, b.convert(codes, TENON_FLOAT32))));
    }
  }
}

TEST(Schema, BiasThatTheSumCannotHoldStaysFloat) {
  Workbench b;
  const Value y = b.matmul(b.input({1, 4}, kUint8), b.weights({4, 1}, kInt8), b.scalar(1e9));
  EXPECT_EQ(b.optimize({y}), "convert matmul convert");
}

}  // namespace
}  // namespace tenon::test
