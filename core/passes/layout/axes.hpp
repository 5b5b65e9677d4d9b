// How each operator depends on the order of its operands' axes.
#pragma once

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

enum class AxisUse : uint8_t {
  kFixed,        // needs its inputs as they are
  kRearranges,   // only reshapes or transposes
  kNone,         // maps each element of one input
  kBroadcasts,   // combines inputs element by element
  kByAttribute,  // names axes in its attributes, and keeps the rank
  kRows,         // maps each row along the last axis of its first input
};

AxisUse axis_use(const graph::Graph& graph, const Node& node);

// How many of the first inputs have the output's axes.
size_t aligned_input_count(const Node& node);

// The attributes that have the same effect when inputs and output are transposed by `order`.
graph::Attributes reordered_attributes(const Node& node, const Axes& order);

// For each tensor, the order of axes in which the caller, or else its first user, would like it;
// empty if unknown.
std::vector<Axes> wanted_orders(const graph::Graph& graph, const Order& order);

}  // namespace tenon::passes
