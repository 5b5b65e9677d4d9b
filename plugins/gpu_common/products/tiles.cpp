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
// lavapipe silently ends a thread's loops after 65,535 trips.
constexpr int64_t kSoftwareSpan = 1 << 16;

// The few that between them come closest to the best of many, over the layers of common networks.
// loop, down, across, slices, rows, quads, steps
constexpr auto kTiles = std::to_array<Tile>({
    {kDirect, 16, 8, 1, 4, 1, 2},  {kDirect, 4, 8, 4, 4, 1, 2},   {kDirect, 1, 2, 128, 1, 1, 4},
    {kStagedA, 32, 4, 2, 2, 1, 4}, {kStagedA, 8, 8, 4, 4, 1, 2},  {kStagedA, 2, 8, 16, 4, 1, 4},
    {kStagedA, 1, 8, 16, 4, 1, 2}, {kStagedA, 1, 8, 32, 4, 1, 2}, {kStagedA, 1, 8, 32, 2, 1, 4},
    {kStaged, 16, 16, 1, 7, 1, 8}, {kStaged, 16, 16, 1, 4, 1, 8}, {kStaged, 16, 8, 1, 4, 1, 8},
    {kStaged, 8, 16, 2, 7, 1, 4},  {kStaged, 8, 8, 4, 7, 1, 4},   {kStaged, 8, 8, 4, 4, 1, 4},
    {kStaged, 4, 8, 8, 7, 1, 4},   {kStaged, 4, 4, 16, 7, 1, 4},  {kMatrix, 32, 4, 1, 2, 2, 1},
    {kMatrix, 32, 4, 1, 2, 2, 2},  {kMatrix, 16, 4, 2, 2, 4, 1},  {kMatrix, 16, 4, 2, 2, 2, 2},
    {kMatrix, 8, 4, 4, 4, 2, 2},   {kMatrix, 8, 4, 6, 4, 2, 3},   {kMatrix, 8, 4, 4, 2, 2, 2},
    {kMatrix, 8, 4, 8, 2, 2, 1},   {kMatrix, 8, 4, 16, 2, 2, 1},  {kMatrix, 8, 4, 4, 2, 1, 2},
    {kMatrix, 8, 4, 18, 2, 1, 4},
});

// What the loops' kernels take for granted.
constexpr bool is_valid(const Tile& tile) {
  const int threads = tile.threads();
  if (tile.slices != 1 && tile.slices % 2 != 0) return false;
  if (tile.loop == kDirect) return true;
  if (tile.loop == kMatrix) return tile.across == 4 && tile.down % 8 == 0 && tile.rows % 2 == 0;
  const int tile_quads = tile.width() / 4;
  return threads % (tile.depth() / 4) == 0 &&
         (tile.loop == kStagedA ||
          (threads % tile_quads == 0 && tile.depth() * tile_quads % threads == 0));
}
static_assert(std::ranges::all_of(kTiles, is_valid));

int64_t tile_count(const Problem& problem, const Tile& tile) {
  return problem.batches * divide_up(problem.rows, tile.height()) *
         divide_up(problem.width, tile.width());
}

// Nanoseconds, fitted to an H100. It only has to put the best among the first few.
double cost(const Problem& problem, const Tiling& tiling, int units) {
  constexpr double kCellStep = 7;  // these four are for 32 threads
  constexpr double kLoad = 0.85;
  constexpr double kTapOrGather = 6;
  constexpr double kCellReduction = 4;
  constexpr double kExposedWait = 330;
  constexpr double kHiddenWait = 90;
  constexpr double kLaunch = 5400;
  constexpr int kResidentThreads = 512;

  const Tile& tile = tiling.tile;
  const bool is_matrix = tile.loop == kMatrix;
  const double warps = tile.threads() / 32.0;
  const double steps = warps * tile.steps;
  const double a_loads = tile.staged_quads() > 0 ? tile.height() * tile.depth() / 128.0
                                                 : steps * tile.rows * (is_matrix ? 2 : 1);
  const double b_loads =
      tile.loop == kStaged ? tile.width() * tile.depth() / 128.0 : steps * tile.quads * 4;
  const double gathers = tiling.is_fed ? problem.feed_taps : problem.is_ragged ? 4 : 0;
  const double trip = steps * tile.cells() * kCellStep + (a_loads + b_loads) * kLoad +
                      a_loads * gathers * kTapOrGather;

  const int64_t splits = divide_up(problem.depth, tiling.span);
  const int64_t turns = divide_up(tile_count(problem, tile) * splits, units);
  const int64_t trips = divide_up(tiling.span, tile.depth());
  const int64_t waits = trips * divide_up(turns, std::max(1, kResidentThreads / tile.threads()));
  const int launches = (splits > 1 ? 1 : 0) + (problem.feed_taps > 0 && !tiling.is_fed ? 1 : 0);
  return turns * (trips * trip + (tile.slices > 1 ? warps * tile.cells() * kCellReduction : 0)) +
         waits * (tile.loop == kStaged ? kHiddenWait : kExposedWait) + launches * kLaunch;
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
  constexpr int kLeastUnits = 4;  // so that every device has splits to try
  std::multimap<double, Tiling> ranked;
  const auto consider = [&](const Tiling& tiling) {
    ranked.emplace(cost(problem, tiling, traits.compute_units), tiling);
  };
  for (const Tile& tile : kTiles) {
    if ((tile.loop == kMatrix && !problem.has_fragments) || tile.threads() > traits.max_threads ||
        tile.staged_quads() * size_t{16} > traits.shared_bytes) {
      continue;
    }
    consider({tile, problem.depth, false, name_of(tile)});
    if (problem.feed_taps > 0 &&
        (tile.loop == kStagedA || (tile.loop == kMatrix && tile.rows == 2))) {
      consider({tile, problem.depth, true, name_of(tile) + " fed"});
    }
    const int64_t splits =
        std::min(std::max(traits.compute_units, kLeastUnits) / tile_count(problem, tile),
                 problem.depth / kLeastSplitDepth);
    const int64_t span = round_up(divide_up(problem.depth, std::max<int64_t>(splits, 1)), 32);
    if (span < problem.depth) consider({tile, span, false, name_of(tile) + " split"});
  }
  std::vector<Tiling> tilings;
  if (traits.software) {
    tilings.push_back(
        {kSoftwareTile, std::min(problem.depth, kSoftwareSpan), false, name_of(kSoftwareTile)});
  }
  for (auto& entry : ranked) tilings.push_back(std::move(entry.second));
  // Whether the matrix instruction pays depends on the driver, so even a short tuning tries
  // without.
  const auto plain =
      std::ranges::find_if(tilings, [](const Tiling& one) { return one.tile.loop != kMatrix; });
  if (plain - tilings.begin() > 1) std::rotate(tilings.begin() + 1, plain, plain + 1);
  return tilings;
}

}  // namespace tenon::gpu
