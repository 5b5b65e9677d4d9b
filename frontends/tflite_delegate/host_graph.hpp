#pragma once

#include <vector>

#include <tenon/tflite_graph.hpp>

#include "frontends/tflite_delegate/litert.hpp"

namespace tenon::delegate {

// One of LiteRT's subgraphs, in the importer's terms. Tensors keep LiteRT's indices, and operators
// are in the order that they run. Each node's first output has a name of its own, which names the
// node too. Its inputs are not listed.
struct HostGraph : tflite::Subgraph {
  std::vector<int> node_indices;  // LiteRT's, for each operator
};

// The result points into LiteRT's model.
HostGraph read_host_graph(litert::Context& context);

}  // namespace tenon::delegate
