// Lays out one block of memory for the partitions' scratch and the tensors that pass between them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tenon::planner {

// Memory that is in use from one partition to another, inclusive.
struct Block {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct Arena {
  size_t bytes = 0;
  std::vector<size_t> offsets;  // one per block, each a multiple of TENON_ALIGNMENT
};

// Blocks that are in use at once do not overlap. Throws Error if the total overflows.
Arena plan_arena(std::span<const Block> blocks);

}  // namespace tenon::planner
