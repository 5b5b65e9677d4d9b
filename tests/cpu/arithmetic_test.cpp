// Elementwise operators, pooling, resizing and reductions against the reference.
#include <gtest/gtest.h>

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

}  // namespace
}  // namespace tenon::test
