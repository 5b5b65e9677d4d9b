#include "plugins/gpu_common/products/tiles.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <map>

namespace tenon::gpu {
namespace {

using enum Loop;

// A CPU has no use for shared memory, and one tile for all shapes keeps slow compiles few.
constexpr Tile kSoftwareTile{kDirect, 16, 2, 1, 4, 2, 1};

// loop, down, across, slices, rows, quads, steps
constexpr auto kTiles = std::to_array<Tile>({
    {kDirect, 16, 8, 1, 4, 1, 2},   {kDirect, 32, 4, 1, 2, 1, 4},   {kDirect, 16, 8, 1, 2, 1, 4},
    {kDirect, 8, 8, 2, 4, 1, 2},    {kDirect, 4, 8, 4, 4, 1, 2},    {kDirect, 4, 8, 8, 2, 1, 3},
    {kDirect, 2, 8, 16, 2, 1, 4},   {kDirect, 1, 4, 64, 4, 1, 2},   {kDirect, 1, 2, 128, 1, 1, 4},
    {kDirect, 1, 8, 32, 1, 1, 4},   {kDirect, 4, 8, 8, 4, 1, 2},    {kDirect, 4, 8, 16, 4, 1, 2},
    {kDirect, 4, 4, 32, 4, 1, 2},   {kDirect, 4, 8, 16, 7, 1, 1},   {kDirect, 4, 4, 32, 7, 1, 1},
    {kDirect, 1, 8, 64, 7, 1, 1},   {kDirect, 4, 4, 16, 7, 2, 1},   {kDirect, 4, 4, 16, 2, 1, 3},
    {kStagedA, 1, 8, 64, 4, 1, 2},  {kStagedA, 1, 8, 32, 4, 1, 2},  {kStagedA, 1, 8, 32, 2, 1, 4},
    {kStagedA, 1, 4, 128, 4, 1, 2}, {kStagedA, 1, 8, 64, 7, 1, 2},  {kStagedA, 2, 8, 16, 4, 1, 4},
    {kStagedA, 4, 8, 8, 4, 1, 4},   {kStagedA, 8, 8, 4, 4, 1, 2},   {kStagedA, 32, 4, 2, 2, 1, 4},
    {kStagedA, 1, 16, 32, 4, 1, 4}, {kStagedA, 1, 16, 32, 2, 1, 4}, {kStagedA, 2, 8, 32, 7, 1, 4},
    {kStaged, 16, 16, 1, 4, 1, 8},  {kStaged, 8, 16, 2, 7, 1, 4},   {kStaged, 8, 8, 4, 7, 2, 4},
    {kStaged, 8, 8, 4, 7, 1, 4},    {kStaged, 4, 8, 8, 7, 1, 4},    {kStaged, 8, 8, 4, 4, 1, 4},
    {kStaged, 4, 4, 16, 7, 1, 4},   {kStaged, 16, 16, 1, 8, 2, 4},  {kStaged, 16, 16, 1, 7, 1, 8},
    {kStaged, 4, 8, 16, 7, 1, 2},   {kStaged, 8, 8, 8, 7, 1, 4},    {kStaged, 4, 8, 8, 7, 2, 2},
    {kStaged, 4, 8, 8, 4, 1, 4},    {kStaged, 16, 8, 1, 4, 1, 8},   {kStaged, 4, 4, 16, 4, 1, 4},
    {kMatrix, 8, 4, 4, 2, 1, 2},    {kMatrix, 8, 4, 8, 2, 1, 4},    {kMatrix, 8, 4, 16, 2, 1, 4},
    {kMatrix, 8, 4, 8, 4, 1, 3},    {kMatrix, 8, 4, 16, 4, 1, 3},   {kMatrix, 8, 4, 8, 2, 2, 2},
    {kMatrix, 8, 4, 16, 2, 2, 3},   {kMatrix, 8, 4, 4, 4, 2, 2},    {kMatrix, 8, 4, 8, 4, 2, 3},
    {kMatrix, 8, 4, 12, 4, 2, 3},   {kMatrix, 16, 4, 2, 4, 2, 2},   {kMatrix, 16, 4, 4, 4, 2, 2},
    {kMatrix, 32, 4, 1, 2, 2, 2},   {kMatrix, 32, 4, 1, 2, 4, 2},   {kMatrix, 8, 4, 4, 4, 4, 2},
    {kMatrix, 32, 4, 1, 4, 4, 1},   {kMatrix, 16, 4, 2, 2, 2, 2},   {kMatrix, 8, 4, 4, 2, 2, 2},
    {kMatrix, 32, 4, 1, 2, 2, 1},   {kMatrix, 8, 4, 6, 4, 2, 3},    {kMatrix, 8, 4, 18, 2, 1, 4},
});

int64_t tile_count(const Problem& problem, const Tile& tile) {
  return problem.batches * divide_up(problem.rows, tile.height()) *
         divide_up(problem.width, tile.width());
}

// In clock cycles, roughly. It only has to put the best among the first few.
double cost(const Problem& problem, const Tiling& tiling, int units) {
  const Tile& tile = tiling.tile;
  const int64_t splits = divide_up(problem.depth, tiling.span);
  const auto turns = static_cast<double>(divide_up(tile_count(problem, tile) * splits, units));
  const auto trips = static_cast<double>(divide_up(tiling.span, tile.depth()));
  const double warps = tile.threads() / 32.0;
  const bool is_matrix = tile.loop == kMatrix;
  const double loads = tile.rows + tile.quads * (is_matrix ? 2 : 4);
  const double step = std::max(tile.cells() * 4.0, loads * (tile.loop == kStaged ? 2.5 : 4));
  const double feed = tiling.is_fed ? problem.feed_taps * tile.height() * tile.depth() / 20.0 : 0;
  const double traffic = (tile.height() + tile.width()) * tile.depth() * (is_matrix ? 2 : 4) / 60.0;
  const double trip = std::max(warps * tile.steps * step + feed, traffic);
  const int extra_launches =
      (splits > 1 ? 1 : 0) + (problem.feed_taps > 0 && !tiling.is_fed ? 1 : 0);
  return turns * (trips * trip + warps * tile.cells() * 10) +
         trips * (tile.loop == kStaged ? 150 : 500) + extra_launches * 4000;
}

std::string name_of(const Tile& tile) {
  constexpr std::array kLoops{"direct", "staged_a", "staged", "matrix"};
  return fmt::format("{} {}x{}x{} by {}x{}x{}", kLoops[static_cast<int>(tile.loop)], tile.height(),
                     tile.width(), tile.depth(), tile.down, tile.across, tile.slices);
}

}  // namespace

int Tile::staged_quads() const {
  if (loop != kStaged && loop != kStagedA) return 0;
  return height() * (depth() / 4 + 1) + (loop == kStaged ? depth() * width() / 4 : 0);
}

std::vector<Tiling> rank_tilings(const Problem& problem, const DeviceTraits& traits) {
  constexpr int64_t kLeastSplitDepth = 256;
  std::multimap<double, Tiling> ranked;
  const auto consider = [&](const Tiling& tiling) {
    ranked.emplace(cost(problem, tiling, traits.compute_units), tiling);
  };
  for (const Tile& tile : kTiles) {
    if (!(tile.loop == kMatrix ? problem.has_fragments : problem.has_panels) ||
        tile.threads() > traits.max_threads ||
        tile.staged_quads() * size_t{16} > traits.shared_bytes) {
      continue;
    }
    consider({tile, problem.depth, false, name_of(tile)});
    if (problem.feed_taps > 0 &&
        (tile.loop == kStagedA || (tile.loop == kMatrix && tile.rows == 2))) {
      consider({tile, problem.depth, true, name_of(tile) + " fed"});
    }
    const int64_t splits = std::min(traits.compute_units / tile_count(problem, tile),
                                    problem.depth / kLeastSplitDepth);
    const int64_t span = round_up(divide_up(problem.depth, std::max<int64_t>(splits, 1)), 32);
    if (span < problem.depth) consider({tile, span, false, name_of(tile) + " split"});
  }
  std::vector<Tiling> tilings;
  if (traits.software && problem.has_panels) {
    tilings.push_back({kSoftwareTile, problem.depth, false, name_of(kSoftwareTile)});
  }
  for (auto& entry : ranked) tilings.push_back(std::move(entry.second));
  return tilings;
}

}  // namespace tenon::gpu
