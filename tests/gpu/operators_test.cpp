// The kernels other than products and elementwise chains, against the reference.
#include <gtest/gtest.h>

#include "tests/gpu/fixture.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/tensors.hpp"

namespace tenon::test {
namespace {

Value any_map(Sketch& sketch) {
  return sketch.input(sketch.shape(sketch.pick({3, 4, 4, 4, 5}), 5));
}

// Its strides are not those of a dense tensor.
Value any_view(Sketch& sketch) {
  Shape shape = sketch.shape(4, 5);
  const Value x = sketch.input({shape[0], shape[1], shape[3], shape[2] + 1});
  return sketch.builder.slice(sketch.builder.transpose(x, {0, 1, 3, 2}), {0, 0, 1, 0}, shape);
}

Value any_source(Sketch& sketch) {
  return sketch.chance(0.3F) ? any_view(sketch) : any_map(sketch);
}

// Enough terms for the largest teams, and for a reduction in several passes.
int64_t long_axis(Sketch& sketch) {
  return is_simulated() ? sketch.integer(300, 1100) : sketch.integer(40000, 70000);
}

TEST(Pool, MaximumAndAverage) {
  expect_matches_reference(
      [](Sketch& sketch) { return Values{follow(sketch, pool(sketch, any_source(sketch)))}; },
      {12});
}

TEST(Pool, OfTheWholeMap) {
  expect_matches_reference([](Sketch& sketch) {
    const Value x = sketch.input({sketch.integer(1, 2), 7, 5, sketch.channels()});
    const Window window{.size = {8, 5}, .pad_begin = {1, 0}, .pad_end = {0, 0}};
    return Values{
        sketch.builder.pool(sketch.pick({TENON_POOL_MAX, TENON_POOL_AVERAGE}), x, window)};
  });
}

TEST(Pool, PositionsAndUnpooling) {
  expect_matches_reference([](Sketch& sketch) {
    const Value x = any_source(sketch);
    const Window window = random_window(sketch, sketch.builder.shape(x), 3);
    const auto [maxima, positions] = sketch.builder.arg_max_pool(x, window);
    return Values{maxima, positions, sketch.builder.unpool(maxima, positions, window)};
  });
}

TEST(Resize, AnyTables) {
  expect_matches_reference([](Sketch& sketch) {
    return Values{
        follow(sketch, resize(sketch, sketch.input(sketch.shape(sketch.pick({3, 4}), 3))))};
  });
}

TEST(Pad, AnyMode) {
  expect_matches_reference(
      [](Sketch& sketch) { return Values{follow(sketch, pad(sketch, any_source(sketch)))}; }, {12});
}

Value reduce(Sketch& sketch, Value x, const Axes& axes) {
  const auto kind = static_cast<TenonReduceKind>(sketch.integer(0, TENON_REDUCE_MIN));
  const Result result{sketch.encoding(kind == TENON_REDUCE_SUM ? 40 : 2)};
  return sketch.builder.reduce(kind, x, axes, sketch.chance(),
                               kind <= TENON_REDUCE_MEAN ? result : Result{});
}

TEST(Reduce, AnyAxes) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = any_source(sketch);
        Axes axes{sketch.integer(1, sketch.builder.rank(x) - 1)};
        for (int axis = 0; axis < sketch.builder.rank(x); ++axis) {
          if (axis != axes[0] && sketch.chance(0.4F)) axes.push_back(axis);
        }
        return Values{reduce(sketch, x, axes)};
      },
      {12});
}

TEST(Reduce, LongAxes) {
  expect_matches_reference(
      [](Sketch& sketch) {
        // Extremes everywhere would take a sum of codes past what float32 holds exactly.
        const int64_t terms = std::min<int64_t>(long_axis(sketch), 65000);
        return Values{reduce(sketch, sketch.input({2, terms, sketch.pick({1, 1, 5, 32})}), {1})};
      },
      {.count = 8, .tolerance = 1e-4});
}

TEST(Reduce, Positions) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x =
            sketch.chance() ? any_source(sketch) : sketch.input({2, long_axis(sketch), 1});
        const auto kind = sketch.pick({TENON_REDUCE_MAX, TENON_REDUCE_MIN});
        return Values{sketch.builder.arg_reduce(kind, x, 1, true, sketch.chance())};
      },
      {8});
}

Value any_rows(Sketch& sketch) {
  return sketch.chance(0.7F) ? any_source(sketch) : sketch.input({2, long_axis(sketch)});
}

TEST(Rows, Softmax) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const TenonSoftmax op{sketch.pick({1.0F, 7.0F}), sketch.chance(0.3F) ? 1 : 0};
        const Result result{sketch.encoding(op.logarithm != 0 ? 8 : 0.5F)};
        return Values{sketch.builder.softmax(any_rows(sketch), -1, op, result)};
      },
      {.count = 8, .steps = 1});
}

TEST(Rows, Normalize) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = any_rows(sketch);
        const auto optional = [&] {
          return sketch.chance() ? sketch.operand({sketch.builder.dim(x, -1)}, TENON_FLOAT32)
                                 : Value();
        };
        const Value scale = optional();
        const Value bias = optional();
        const TenonNormalize op{1e-3F, sketch.chance() ? 1 : 0};
        return Values{follow(sketch, sketch.builder.normalize(x, scale, bias, op))};
      },
      {6, {TENON_FLOAT32}});
}

TEST(Gather, AnyAxis) {
  expect_matches_reference([](Sketch& sketch) {
    const Value x = any_source(sketch);
    const Shape& shape = sketch.builder.shape(x);
    const int64_t axis = sketch.integer(1, std::ssize(shape) - 1);
    const Tensor indices = sketch.integers<int64_t>({shape[0], 3}, -shape[axis], shape[axis] - 1);
    return Values{
        sketch.builder.gather(x, sketch.input(indices, TENON_INT64), axis, sketch.integer(0, 1))};
  });
}

TEST(Gather, AnIndexOutOfRangeFailsOnlyThatRun) {
  const Model model = Model::build(
      {{"table", TENON_FLOAT32, {3}}, {"i", TENON_INT64, {2}}}, {"y"},
      [](Builder& builder, const Values& x) { return Values{builder.gather(x[0], x[1], 0)}; });
  const Session session(gpu_runtime(), model);
  const Tensor table = tensor_of<float>({5, 6, 7});
  for (const int64_t index : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MIN}) {
    const auto run = [&] { session.run({table, tensor_of<int64_t>({0, index})}); };
    EXPECT_THAT(run, fails_with("out of range", "whose size is 3"));
  }
  EXPECT_THAT(values_of(session.run({table, tensor_of<int64_t>({-3, 2})})[0]),
              testing::ElementsAre(5, 7));
}

}  // namespace
}  // namespace tenon::test
