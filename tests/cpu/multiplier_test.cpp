// The matrix kernels that only some inputs and weights call for.
#include <gtest/gtest.h>

#include "frontends/conformance/layers.hpp"
#include "tests/cpu/trials.hpp"
#include "tests/support/tensors.hpp"

namespace tenon::test {
namespace {

// With a share of zeros that varies from none to nearly all.
Value rectified_input(Sketch& sketch, const Shape& shape) {
  Builder& builder = sketch.builder;
  const float shift = sketch.pick({-0.95F, -0.7F, 0.0F, 1.0F});
  const Value shifted =
      builder.binary(TENON_BINARY_ADD, sketch.input(shape, TENON_FLOAT32),
                     builder.constant(sketch.reals({1, 1, 1, shape.back()}, shift - 0.01F, shift)));
  const Value x = builder.clamp(shifted, {0, INFINITY});
  if (!sketch.is_quantized()) return x;
  const int32_t zero = lowest_code(sketch.type) + sketch.pick({0, 0, 128});
  return builder.convert(x, {sketch.type, 0.01F, zero});
}

TEST(Multiplier, SkipsZeroInputs) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t size = sketch.pick({1, 1, 3});
        const int64_t channels = size == 1 ? sketch.pick({128, 257, 530}) : sketch.pick({70, 130});
        const Value x =
            rectified_input(sketch, {1, sketch.integer(1, 4), sketch.integer(1, 6), channels});
        const Window window{{size, size}, {}, {}, {}, {}, Padding::kSameUpper};
        const int64_t outputs = sketch.pick({64, 83, 104, 215});
        return Values{follow(sketch, convolve(sketch, x, window, outputs, 1, true))};
      },
      {.count = 18, .strip_rows = {1}});
}

TEST(Multiplier, ZeroTimesInfinityIsNotSkipped) {
  Tensor weights = Random(0).reals({64, 40});
  static_cast<float*>(weights.data())[37 * 40 + 5] = INFINITY;
  const Model model = Model::build(
      {{"x", TENON_FLOAT32, {1, 40}}}, {"y"}, [&](Builder& builder, const Values& inputs) {
        return Values{builder.matmul(inputs[0], builder.constant(weights), {}, true)};
      });

  const Session session(Runtime({{kCpuBackend}, 1}), model);
  const std::vector<float> y = values_of(session.run({Random(0).reals({1, 40}, 0, 0)}).front());
  EXPECT_TRUE(std::isnan(y[37]));
  EXPECT_EQ(std::ranges::count(y, 0.0F), 63);
}

// Mostly small weights, among which a few are as large as their type allows, or zero throughout.
Value small_weights(Sketch& sketch, const Shape& shape) {
  const int32_t zero = sketch.pick({0, 0, 90, -128});
  Tensor codes = sketch.integers<int8_t>(shape, std::max(zero - 31, -128), zero + 31);
  const std::span values(static_cast<int8_t*>(codes.data()), codes.bytes());
  const int64_t runs = sketch.pick<int64_t>({0, 1, std::ssize(values) / 2000});
  for (int64_t i = 0; i < runs; ++i) {
    const auto run =
        values.subspan(sketch.integer(0, std::ssize(values) - 8), sketch.integer(1, 8));
    std::ranges::fill(run, sketch.pick<int8_t>({-128, 127}));
  }
  if (sketch.chance(0.1F)) std::ranges::fill(values, zero);
  return sketch.builder.reinterpret(sketch.builder.constant(codes), {TENON_INT8, 1e-3F, zero});
}

TEST(Multiplier, SmallWeightsNeverSaturate) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Shape shape{sketch.integer(1, 30), sketch.pick({64, 101, 256})};
        const int64_t outputs = sketch.pick({48, 61, 80, 136});
        const Tensor highest = sketch.integers<uint8_t>(shape, sketch.pick({0, 255}), 255);
        const Value x = sketch.input(highest, {TENON_UINT8, 0.01F, sketch.pick({0, 77, 255})});
        const Value bias = sketch.builder.constant(sketch.integers<int32_t>({outputs}, -999, 999));
        const Value y = sketch.builder.matmul(x, small_weights(sketch, {outputs, shape[1]}), bias,
                                              true, {Encoding(TENON_UINT8, 0.01F, 128)});
        return Values{follow(sketch, y)};
      },
      {.count = 24, .types = {TENON_UINT8}, .strip_rows = {1}});
}

TEST(Multiplier, LargeWeightsStayPacked) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t depth = sketch.pick({256, 290});
        const int64_t outputs = sketch.pick({136, 150});
        const bool transposed = sketch.chance();
        const int64_t block = sketch.pick({0, 32, 128});
        const Type type = sketch.pick({TENON_INT4, TENON_UINT4, TENON_INT8, TENON_UINT8});
        Quantization quantization{.axis = transposed == (block > 0) ? 1 : 0, .block_size = block};
        const int64_t count = block > 0 ? outputs * ((depth + block - 1) / block)
                                        : sketch.pick<int64_t>({1, outputs});
        for (int64_t i = 0; i < count; ++i) {
          quantization.scales.push_back(sketch.real(0.02F, 0.2F) /
                                        static_cast<float>(1 << bit_width(type)));
          quantization.zero_points.push_back(
              static_cast<int32_t>(sketch.integer(lowest_code(type), highest_code(type))));
        }
        const Value x = sketch.input({sketch.pick({1, 2, 3, 14}), depth});
        const Value weights = sketch.constant(
            transposed ? Shape{outputs, depth} : Shape{depth, outputs}, {type, quantization});
        const Value bias = sketch.constant({outputs}, TENON_FLOAT32);
        return Values{follow(sketch, sketch.builder.matmul(x, weights, bias, transposed))};
      },
      {.count = 24, .types = {TENON_FLOAT32}, .strip_rows = {1}});
}

// The error is that of bfloat16 if the user allows it, and the other tests show that it is
// float32's otherwise.
TEST(Multiplier, Bfloat16ByChoice) {
  for (const auto& drawing :
       {drawings::pointwise_conv, drawings::any_conv, drawings::batched_matmul})
    expect_matches_reference(
        drawing, {.count = 24, .types = {TENON_FLOAT32}, .tolerance = 1e-2F, .precision = "bf16"});
}

}  // namespace
}  // namespace tenon::test
