// Spreads a graph over backends so that its estimated time, transfers included, is short.
#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon::planner {

// What a backend's partition costs besides its nodes.
struct TransferCost {
  double seconds(size_t edge_bytes) const {
    return partition_seconds + byte_seconds * static_cast<double>(edge_bytes);
  }

  double partition_seconds = 0;
  double byte_seconds = 0;  // for each byte of its inputs and outputs
};

struct Offer {
  int backend = 0;
  double seconds = 0;  // 0 if it gives no estimate
};

// The backends that would take one node, in order of preference.
using Offers = std::vector<Offer>;

// A backend for each node, from its offers, of which there must be one. Nothing is guessed: an
// offer without an estimate wins if it is the first, and otherwise loses. Ties go by preference.
std::vector<int> cheapest(const graph::Graph& graph, std::span<const Offers> offers,
                          std::span<const TransferCost> costs);

}  // namespace tenon::planner
