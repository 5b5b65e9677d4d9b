// Cuts a graph into runs of nodes that share a backend.
#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon::planner {

struct Partition {
  int backend = 0;
  std::vector<graph::NodeId> nodes;  // in the graph's order, which keeps fusable nodes adjacent

  auto operator<=>(const Partition&) const = default;
};

// In dependency order. Each partition takes every node of its backend that does not wait for a
// later one, which gives the fewest possible when there are two backends.
std::vector<Partition> partition(const graph::Graph& graph, std::span<const int> backend_of_node);

// For each partition, the size of its inputs and outputs.
std::vector<size_t> edge_bytes(const graph::Graph& graph, std::span<const Partition> partitions);

}  // namespace tenon::planner
