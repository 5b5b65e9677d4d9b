// Random networks with branches, residuals and concatenations, at every strip height: these try the
// scheduler, its rings, and the placing of tensors inside one another.
#include <gtest/gtest.h>

#include "tests/cpu/trials.hpp"

namespace tenon::test {
namespace {

TEST(Network, AtEveryStripHeight) {
  expect_matches_reference(
      drawings::network,
      {.count = 60, .strip_rows = {1, 2, 3, 4, 5, 6, 7, 8, 9}, .tolerance = 1e-4F});
}

TEST(Network, WithWinogradTiles) {
  expect_matches_reference(
      drawings::network, {.count = 45, .strip_rows = {1, 2, 6}, .winograd = 4, .tolerance = 1e-4F});
}

}  // namespace
}  // namespace tenon::test
