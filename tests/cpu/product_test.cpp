// Convolutions, matrix products and recurrent layers against the reference.
#include <gtest/gtest.h>

#include "frontends/conformance/layers.hpp"
#include "tests/cpu/trials.hpp"

namespace tenon::test {
namespace {

TEST(Convolution, Pointwise) {
  expect_matches_reference(drawings::pointwise_conv, {64, kEveryType});
}

TEST(Convolution, AnyWindow) { expect_matches_reference(drawings::any_conv, {96, kEveryType}); }

TEST(Convolution, FewOutputsFoldPixels) { expect_matches_reference(drawings::narrow_conv); }

TEST(Convolution, Grouped) { expect_matches_reference(drawings::grouped_conv, {48, kEveryType}); }

TEST(Convolution, Depthwise) {
  expect_matches_reference(drawings::depthwise_conv, {120, kEveryType});
}

TEST(Convolution, DepthwiseSlidingShapes) {
  for (const Shape& form :
       {Shape{3, 1, 1}, {3, 2, 1}, {5, 1, 1}, {5, 2, 1}, {3, 1, 2}, {7, 1, 1}}) {
    expect_matches_reference(
        [&](Sketch& sketch) {
          return drawings::sliding_depthwise_conv(sketch, form[0], form[1], form[2]);
        },
        {9});
  }
}

TEST(Convolution, Transposed) {
  expect_matches_reference(drawings::transposed_conv, {72, kEveryType});
}

TEST(Convolution, Winograd) {
  for (const int tile : {2, 4, 6}) {
    expect_matches_reference(drawings::three_by_three_conv,
                             {.count = 24, .winograd = tile, .tolerance = 1e-4F});
  }
}

TEST(Convolution, WinogradOnWideAndStridedWindows) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t stride = sketch.pick({1, 2, 2});
        const int64_t size = stride == 1 ? sketch.integer(4, 5) : sketch.integer(5, 10);
        const int64_t channels = stride == 1 ? sketch.pick({16, 19}) : sketch.pick({1, 3, 4, 9});
        const Value x = sketch.input(
            {sketch.pick({1, 2}), sketch.integer(size, 24), sketch.integer(size, 30), channels});
        const auto pads = [&] {
          return Shape{sketch.integer(0, size - 1), sketch.integer(0, size - 1)};
        };
        const Window window{
            {size, sketch.chance(0.2F) ? size - 1 : size}, {stride, stride}, {}, pads(), pads()};
        return Values{
            follow(sketch, convolve(sketch, x, window, sketch.pick({16, 17, 40}), 1, true))};
      },
      {.count = 30, .types = {TENON_FLOAT32}, .winograd = 6, .tolerance = 1e-4F});
}

TEST(Convolution, WinogradAlongOneAxis) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t taps = sketch.pick({3, 5, 7});
        Shape shape{sketch.pick({1, 2}), sketch.integer(taps, 30), sketch.pick({16, 19, 32})};
        Window window{{taps}, {}, {}, {sketch.integer(0, taps - 1)}, {sketch.integer(0, taps - 1)}};
        if (sketch.chance()) {
          shape.insert(shape.end() - 1, sketch.pick({1, 5}));
          window = {{taps, 1},
                    {},
                    {},
                    {window.pad_begin[0], 0},
                    {window.pad_end[0], sketch.integer(0, 1)}};
        }
        const Value x = sketch.input(shape);
        return Values{
            follow(sketch, convolve(sketch, x, window, sketch.pick({16, 17, 70}), 1, true))};
      },
      {.count = 24, .types = {TENON_FLOAT32}, .winograd = 6, .tolerance = 1e-4F});
}

TEST(Convolution, SixteenBitSumsBeyond32Bits) {
  expect_matches_reference(drawings::wide_sum_conv, {10, {TENON_INT16}});
}

TEST(Matmul, BroadcastBatches) {
  expect_matches_reference(drawings::batched_matmul, {80, kEveryType});
}

TEST(Matmul, Attention) { expect_matches_reference(drawings::attention, {12, {TENON_FLOAT32}}); }

TEST(Matmul, PlainIntegers) {
  expect_matches_reference(drawings::integer_matmul, {16, {TENON_INT8, TENON_UINT8}});
}

TEST(Matmul, FourBitBlocks) {
  expect_matches_reference(drawings::four_bit_matmul, {12, {TENON_FLOAT32}});
}

TEST(Recurrent, LstmAndGru) {
  expect_matches_reference(
      [](Sketch& sketch) { return drawings::recurrent_layer(sketch, sketch.chance()); },
      {20, {TENON_FLOAT32}});
}

TEST(Epilogue, MasksBroadcastAlongAnyAxes) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = sketch.input({2, 3, sketch.pick({1, 4}), 5});
        const Value y = sketch.builder.matmul(x, sketch.constant({5, 9}, TENON_FLOAT32), {}, false);
        Shape shape = sketch.builder.shape(y);
        for (int axis = 0; axis < 3; ++axis) shape[axis] = sketch.chance() ? shape[axis] : 1;
        return Values{sketch.builder.binary(TENON_BINARY_ADD, y, sketch.input(shape))};
      },
      {40, {TENON_FLOAT32}});
}

TEST(Epilogue, LongFormulasGatesAndMasks) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Builder& builder = sketch.builder;
        const auto product = sketch.pick({drawings::any_conv, drawings::depthwise_conv,
                                          drawings::three_by_three_conv, drawings::batched_matmul});
        Value x = product(sketch).front();
        for (int64_t links = sketch.integer(1, 3); links > 0; --links) {
          const Value other = sketch.input(broadcastable(sketch, builder.shape(x)));
          x = sketch.chance()
                  ? builder.binary(sketch.pick({TENON_BINARY_ADD, TENON_BINARY_MUL}), x, other)
                  : builder.unary(
                        sketch.pick({TENON_UNARY_SILU, TENON_UNARY_GELU, TENON_UNARY_ATAN}), x);
        }
        return Values{x};
      },
      {.count = 60, .types = {TENON_FLOAT32}, .winograd = 2});
}

}  // namespace
}  // namespace tenon::test
