// Turns a graph into programs, planning again for as long as backends refuse to create them.
#pragma once

#include <memory>
#include <vector>

#include "core/planner/partitions.hpp"
#include "core/runtime/program.hpp"

namespace tenon {

struct Compilation {
  // One of each for a partition, in the order that they run.
  std::vector<planner::Partition> partitions;
  std::vector<std::unique_ptr<const Program>> programs;
  planner::Decisions decisions;
};

// A refused partition is halved until its parts are accepted, so a backend loses only the nodes
// that it refuses on their own. One whose create() fails outright loses the whole partition. Throws
// Error if any node is left without a backend. The arguments must outlive the result.
Compilation compile_graph(const graph::Graph& graph, const Runtime::State& runtime,
                          Weights& weights);

}  // namespace tenon
