// Puts a graph's nodes in their final order.
#pragma once

#include "core/graph/graph.hpp"

namespace tenon::passes {

// The nodes that the outputs need, each after those that it depends on, whatever order the graph
// holds them in. They come depth first, and of a node's inputs the small and the shallow are made
// first, so that the links of the main chain are adjacent.
std::vector<graph::NodeId> schedule(const graph::Graph& graph);

// Keeps only `nodes`, in that order, and the tensors in use. Equal constants become one tensor.
void compact(graph::Graph& graph, std::span<const graph::NodeId> nodes);

}  // namespace tenon::passes
