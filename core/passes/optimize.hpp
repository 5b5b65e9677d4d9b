// Graph -> graph, the same for every backend.
#pragma once

#include "core/graph/constants.hpp"
#include "core/graph/graph.hpp"

namespace tenon::passes {

// Renumbers tensors and nodes. The inputs and outputs keep their order and forms, and nothing else
// that is unused remains. Nodes come depth first, so that a chain's links are adjacent.
void optimize(graph::Graph& graph, graph::ConstantStore& constants);

}  // namespace tenon::passes
