// Elementwise chains, views and placement: their results, and the launches that they save.
#include <gtest/gtest.h>

#include "tests/gpu/fixture.hpp"

namespace tenon::test {
namespace {

void expect_launches(size_t count, const Drawing& drawing, Type type = TENON_FLOAT32) {
  const conformance::Drawn drawn = conformance::draw(drawing, 0, type);
  const Session session(gpu_runtime(), drawn.model);
  expect_matches_reference(session, drawn);
  const std::vector<TensorView> inputs(drawn.inputs.begin(), drawn.inputs.end());
  EXPECT_EQ(session.profile(inputs).size(), count);
}

Value pointwise(Sketch& sketch, Value x, int64_t outputs) {
  return convolve(sketch, x, {{1, 1}}, outputs, 1, true);
}

TEST(Fusion, RandomChains) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Value x = sketch.input(sketch.shape(static_cast<int>(sketch.integer(1, 5)), 4));
        const Value other =
            sketch.operand(broadcastable(sketch, sketch.builder.shape(x)), sketch.encoding());
        x = sketch.builder.binary(
            sketch.pick({TENON_BINARY_SUB, TENON_BINARY_MUL, TENON_BINARY_MAX}), other, x,
            sketch.result());
        for (int64_t links = sketch.integer(0, 7); links > 0; --links) x = follow(sketch, x);
        return Values{x};
      },
      {8});
}

TEST(Fusion, AResidualAndAnActivationJoinTheirConvolution) {
  for (const Type type : {TENON_FLOAT32, TENON_INT8}) {
    expect_launches(
        1,
        [](Sketch& sketch) {
          const Value x = sketch.input({1, 3, 3, 8});
          const Value sum =
              sketch.builder.binary(TENON_BINARY_ADD, pointwise(sketch, x, 8), x, sketch.result());
          return Values{sketch.builder.unary(TENON_UNARY_SIGMOID, sum, sketch.result())};
        },
        type);
  }
}

TEST(Fusion, ViewsAndConcatenationsCopyNothing) {
  expect_launches(2, [](Sketch& sketch) {
    Builder& builder = sketch.builder;
    const Value x = builder.transpose(sketch.input({1, 8, 3, 3}), {0, 2, 3, 1});
    const Value left = pointwise(sketch, builder.slice(x, {0, 0, 0, 1}, {1, 3, 3, 5}), 3);
    const Value whole = builder.concat({left, pointwise(sketch, x, 6)}, 3);
    return Values{builder.reshape(whole, {9, 9})};
  });
}

// Kernels never read the output buffer, and a part is placed only once.
TEST(Fusion, APartOfAnOutputMayHaveOtherUses) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Builder& builder = sketch.builder;
        const Value x = sketch.input({2, 3, sketch.pick({3, 8})});
        const Value part = builder.unary(TENON_UNARY_TANH, x);
        const Value later = builder.binary(TENON_BINARY_MUL, part, x);
        const Value inner = builder.concat({part, later, part}, sketch.integer(0, 2));
        return Values{builder.concat({inner, builder.unary(TENON_UNARY_NEG, inner)}, 1), later};
      },
      {4});
}

}  // namespace
}  // namespace tenon::test
