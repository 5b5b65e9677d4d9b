// Operators that only move elements, against the reference.
#include <gtest/gtest.h>
#include <numeric>

#include "tests/cpu/layers.hpp"

namespace tenon::test {
namespace {

const Trials kMoves{
    60,
    {TENON_FLOAT32, TENON_INT8, TENON_FLOAT32, TENON_UINT8, TENON_INT16, TENON_FLOAT16},
    {1, 2},
    0,
    0};

Value any_tensor(Sketch& sketch) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 5)), 7);
  return sketch.chance(0.15F)
             ? sketch.input(shape, sketch.pick({TENON_INT64, TENON_INT32, TENON_BOOL}))
             : sketch.input(shape);
}

TEST(Movement, Transpose) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = any_tensor(sketch);
        Axes order(sketch.builder.rank(x));
        std::iota(order.begin(), order.end(), 0);
        for (int64_t i = std::ssize(order) - 1; i > 0; --i)
          std::swap(order[i], order[sketch.integer(0, i)]);
        return Values{sketch.builder.transpose(x, order)};
      },
      kMoves);
}

TEST(Movement, Interleave) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Shape shape{1, sketch.integer(1, 4), sketch.integer(1, 4), sketch.integer(2, 5),
                          sketch.channels()};
        return Values{sketch.builder.transpose(sketch.input(shape), {0, 1, 2, 4, 3})};
      },
      kMoves);
}

TEST(Movement, Slice) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = any_tensor(sketch);
        Shape begin;
        Shape size;
        Shape step;
        for (const int64_t dim : sketch.builder.shape(x)) {
          const bool whole = sketch.chance();
          step.push_back(whole ? 1 : sketch.pick({1, 1, 2, -1, -3}));
          begin.push_back(whole ? 0 : sketch.integer(0, dim - 1));
          const int64_t most =
              (step.back() > 0 ? dim - 1 - begin.back() : -begin.back()) / step.back() + 1;
          size.push_back(whole ? dim : sketch.integer(1, most));
        }
        return Values{sketch.builder.slice(x, begin, size, step)};
      },
      kMoves);
}

TEST(Movement, Concat) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Values parts{any_tensor(sketch)};
        Shape shape = sketch.builder.shape(parts.front());
        const int64_t axis = sketch.integer(0, std::ssize(shape) - 1);
        for (int64_t more = sketch.integer(1, 3); more > 0; --more) {
          shape[axis] = sketch.integer(1, 9);
          parts.push_back(sketch.chance(0.2F)
                              ? parts.front()
                              : sketch.operand(shape, sketch.builder.encoding(parts.front())));
        }
        return Values{sketch.builder.concat(parts, axis)};
      },
      kMoves);
}

TEST(Movement, Pad) {
  expect_matches_reference([](Sketch& sketch) { return Values{pad(sketch, any_tensor(sketch))}; },
                           kMoves);
}

TEST(Movement, Broadcast) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 5)));
        Shape source = shape;
        for (int64_t& dim : source) dim = sketch.chance() ? 1 : dim;
        return Values{sketch.builder.broadcast(sketch.input(source), shape)};
      },
      kMoves);
}

TEST(Movement, Gather) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = any_tensor(sketch);
        const Shape& shape = sketch.builder.shape(x);
        const int64_t axis = sketch.integer(0, std::ssize(shape) - 1);
        const int64_t batch_rank = sketch.chance(0.3F) ? sketch.integer(0, axis) : 0;
        Shape index_shape(shape.begin(), shape.begin() + batch_rank);
        for (int64_t axes = sketch.integer(0, 2); axes > 0; --axes)
          index_shape.push_back(sketch.integer(1, 4));
        const Tensor indices =
            sketch.chance() ? sketch.integers<int32_t>(index_shape, -shape[axis], shape[axis] - 1)
                            : sketch.integers<int64_t>(index_shape, -shape[axis], shape[axis] - 1);
        return Values{
            sketch.builder.gather(x, sketch.input(indices, indices.type()), axis, batch_rank)};
      },
      kMoves);
}

TEST(Movement, AnIndexOutOfRangeFailsOnlyThatRun) {
  const Model model = Model::build(
      {{"x", TENON_FLOAT32, {64, 5, 3}}, {"i", TENON_INT32, {2}}}, {"y"},
      [](Builder& builder, const Values& x) { return Values{builder.gather(x[0], x[1], 1)}; });
  const Session session(Runtime({{"cpu_x86"}, 2, {}, {{"cpu_x86", {{"strip_rows", "1"}}}}}), model);
  Random random(1);
  const Tensor x = random.reals({64, 5, 3});
  const Tensor outside = random.integers<int32_t>({2}, 5, 5);
  const Tensor inside = random.integers<int32_t>({2}, 4, 4);
  EXPECT_THROW(session.run({x, outside}), Error);
  EXPECT_EQ(session.run({x, inside}).front().values<float>().back(), x.values<float>().back());
}

}  // namespace
}  // namespace tenon::test
