// Elementwise operators, pooling, resizing and reductions against the reference.
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "tests/cpu/trials.hpp"

namespace tenon::test {
namespace {

TEST(Elementwise, EveryUnary) {
  for (int kind = 0; kind < TENON_UNARY_NOT; ++kind) {
    SCOPED_TRACE(kind);
    expect_matches_reference(
        [=](Sketch& sketch) { return drawings::unary(sketch, static_cast<TenonUnaryKind>(kind)); },
        {5, {TENON_FLOAT32, TENON_INT8, TENON_FLOAT32, TENON_UINT8, TENON_FLOAT32}, {}, 0, 1e-6F});
  }
}

TEST(Elementwise, EveryBinaryBroadcast) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const auto kind = sketch.pick(
            {TENON_BINARY_ADD, TENON_BINARY_ADD, TENON_BINARY_SUB, TENON_BINARY_SUB,
             TENON_BINARY_MUL, TENON_BINARY_MUL, TENON_BINARY_DIV, TENON_BINARY_MIN,
             TENON_BINARY_MAX, TENON_BINARY_SQUARED_DIFFERENCE, TENON_BINARY_PRELU,
             TENON_BINARY_POW, TENON_BINARY_FLOOR_DIV, TENON_BINARY_FLOOR_MOD, TENON_BINARY_ATAN2,
             TENON_BINARY_EQUAL, TENON_BINARY_LESS, TENON_BINARY_LESS_EQUAL});
        return drawings::binary(sketch, kind);
      },
      {300});
}

TEST(Elementwise, Chains) {
  expect_matches_reference(drawings::elementwise_chain, {64, kEveryType});
}

TEST(Elementwise, Integers) {
  expect_matches_reference(drawings::integer_chain, {.types = {TENON_FLOAT32}, .tolerance = 0});
}

TEST(Elementwise, Select) { expect_matches_reference(drawings::selection, {60, {TENON_FLOAT32}}); }

TEST(Elementwise, Conversions) {
  expect_matches_reference(drawings::requantization,
                           {48, {TENON_FLOAT32, TENON_INT8, TENON_UINT8, TENON_INT16}});
}

TEST(Pool, MaximumAndAverage) { expect_matches_reference(drawings::pooling, {96, kEveryType}); }

TEST(Pool, PositionsAndUnpooling) { expect_matches_reference(drawings::pooled_positions); }

TEST(Resize, AnyTables) { expect_matches_reference(drawings::resizing, {64, kEveryType}); }

TEST(Reduce, AnyAxes) {
  expect_matches_reference(drawings::reduction, {.count = 90, .tolerance = 1e-4F});
}

TEST(Reduce, Positions) { expect_matches_reference(drawings::reduced_positions, {64, kEveryType}); }

TEST(Pixelwise, Softmax) { expect_matches_reference(drawings::softmax, {40, kEveryType}); }

TEST(Pixelwise, Normalize) {
  expect_matches_reference(drawings::normalization, {20, {TENON_FLOAT32}});
}

// Weights are eighths and values are whole, so blends are exact, and they often tie.
TEST(Resize, ThenSearchOfChannels) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Shape shape{sketch.integer(1, 2), sketch.integer(1, 4), sketch.integer(1, 6),
                          sketch.channels()};
        Tensor values = sketch.integers<int8_t>(shape, -4, 4);
        auto* value = static_cast<int8_t*>(values.data());
        const int64_t winner = sketch.integer(0, shape[3] - 1);
        const int8_t sign = sketch.pick<int8_t>({-1, 1});
        for (int64_t i = winner; i < std::ssize(std::span(value, values.bytes())); i += shape[3])
          value[i] = static_cast<int8_t>(sign * sketch.integer(3, 8));
        const Encoding encoding = sketch.is_quantized() ? Encoding(sketch.type, 1, 9) : sketch.type;
        const Value x = sketch.builder.convert(sketch.input(values, {TENON_INT8, 1, 0}), encoding);
        std::vector<Resampling> axes(2, {.taps = 2});
        for (int axis = 0; axis < 2; ++axis) {
          const auto size = static_cast<int32_t>(shape[1 + axis]);
          for (int32_t i = 0; i < 8 * size; i += axis == 0 ? 3 : 1) {
            const float share = static_cast<float>(i % 8) / 8;
            axes[axis].sources.insert(axes[axis].sources.end(),
                                      {i / 8, std::min(i / 8 + 1, size - 1)});
            axes[axis].weights.insert(axes[axis].weights.end(), {1 - share, share});
          }
        }
        return Values{sketch.builder.arg_reduce(sign > 0 ? TENON_REDUCE_MAX : TENON_REDUCE_MIN,
                                                sketch.builder.resize(x, axes), 3, true,
                                                sketch.chance())};
      },
      {30});
}

TEST(Elementwise, FunctionsOfOneCodeAsTables) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Builder& builder = sketch.builder;
        const Value whole = sketch.input({1, 18, 15, sketch.channels() + 1});
        const Value x = sketch.chance()
                            ? whole
                            : compose::slice_axis(builder, whole, 3, 1, builder.dim(whole, 3));
        const auto kind = sketch.pick({TENON_UNARY_SIGMOID, TENON_UNARY_TANH, TENON_UNARY_GELU});
        const Value y = builder.unary(kind, x, sketch.result());
        return Values{sketch.chance() ? y
                                      : builder.binary(TENON_BINARY_MUL, x, y, sketch.result())};
      },
      {20, {TENON_INT8, TENON_UINT8}});
}

TEST(Softmax, AnyBeta) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const TenonSoftmax op{sketch.pick({-3.0F, 0.0F, 0.5F, 40.0F}), sketch.chance() ? 1 : 0};
        return Values{sketch.builder.softmax(sketch.input({3, sketch.integer(1, 150)}), -1, op)};
      },
      {40, {TENON_FLOAT32}});
}

TEST(Reshape, GivesCodesAnotherZeroPoint) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = sketch.builder.unary(TENON_UNARY_ABS, sketch.input(sketch.shape(3)));
        const Value y = sketch.builder.reinterpret(x, sketch.encoding());
        return Values{y, sketch.builder.unary(TENON_UNARY_NEG, y)};
      },
      {12, {TENON_INT8, TENON_UINT8, TENON_INT16}});
}

}  // namespace
}  // namespace tenon::test
