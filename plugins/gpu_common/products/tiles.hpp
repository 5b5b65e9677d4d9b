// The ways to cut a matrix product among work groups and threads, and which of them suit a problem.
#pragma once

#include <string>
#include <vector>

#include "plugins/gpu_common/view.hpp"

namespace tenon::gpu {

// Where the threads get their operands.
enum class Loop : uint8_t {
  kDirect,   // each from memory
  kStagedA,  // A through shared memory
  kStaged,   // both through shared memory
  kMatrix,   // from memory, for the matrix instruction
};

// In the terms of kernels/tile.kernel.
struct Tile {
  Loop loop = Loop::kDirect;
  int down = 1;
  int across = 1;
  int slices = 1;  // 1, or even
  int rows = 1;
  int quads = 1;
  int steps = 1;

  constexpr int threads() const { return down * across * slices; }
  constexpr int cells() const { return rows * quads; }
  constexpr int height() const { return down * rows; }
  constexpr int width() const { return across * quads * 4; }
  // Of one trip of the loop.
  constexpr int depth() const { return steps * slices * (loop == Loop::kMatrix ? 32 : 4); }
  // The quads of shared memory that hold a trip's operands.
  int staged_quads() const;
};

// `batches` products of [rows, depth] by [depth, width].
struct Problem {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t width = 0;
  int64_t feed_taps = 0;   // of a depthwise convolution that may be computed along with A
  bool is_ragged = false;  // A's quads are gathered
  bool has_fragments = false;
};

struct Tiling {
  Tile tile;
  int64_t span = 0;  // the depth that one work group sums
  bool is_fed = false;
  std::string name;
};

// Those that the device can run, the likeliest to be fastest first.
std::vector<Tiling> rank_tilings(const Problem& problem, const DeviceTraits& traits);

}  // namespace tenon::gpu
