// Operators that only move elements, against the reference.
#include <gtest/gtest.h>

#include "tests/cpu/trials.hpp"

namespace tenon::test {
namespace {

const Trials kMoves{
    60,
    {TENON_FLOAT32, TENON_INT8, TENON_FLOAT32, TENON_UINT8, TENON_INT16, TENON_FLOAT16},
    {1, 2},
    0,
    0};

TEST(Movement, Transpose) { expect_matches_reference(drawings::transposition, kMoves); }

TEST(Movement, Interleave) { expect_matches_reference(drawings::interleaving, kMoves); }

TEST(Movement, Slice) { expect_matches_reference(drawings::slice, kMoves); }

TEST(Movement, Concat) { expect_matches_reference(drawings::concatenation, kMoves); }

TEST(Movement, Pad) { expect_matches_reference(drawings::padding, kMoves); }

TEST(Movement, Broadcast) { expect_matches_reference(drawings::broadcast, kMoves); }

TEST(Movement, Gather) { expect_matches_reference(drawings::gather, kMoves); }

TEST(Movement, GatherSlices) { expect_matches_reference(drawings::gather_nd, kMoves); }

// Quantised updates never combine.
TEST(Movement, ScatterSlices) {
  expect_matches_reference(drawings::scatter_nd, {60, {TENON_INT8, TENON_UINT8}, {1, 2}, 0, 0});
}

TEST(Movement, AnIndexOutOfRangeFailsOnlyThatRun) {
  const Model model = Model::build(
      {{"x", TENON_FLOAT32, {64, 5, 3}}, {"i", TENON_INT32, {2}}}, {"y"},
      [](Builder& builder, const Values& x) { return Values{builder.gather(x[0], x[1], 1)}; });
  const Session session(Runtime({{kCpuBackend}, 2, {}, {{kCpuBackend, {{"strip_rows", "1"}}}}}),
                        model);
  Random random(1);
  const Tensor x = random.reals({64, 5, 3});
  const Tensor outside = random.integers<int32_t>({2}, 5, 5);
  const Tensor inside = random.integers<int32_t>({2}, 4, 4);
  EXPECT_THROW(session.run({x, outside}), Error);
  EXPECT_EQ(session.run({x, inside}).front().values<float>().back(), x.values<float>().back());
}

}  // namespace
}  // namespace tenon::test
