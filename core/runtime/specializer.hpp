// Follows a routine for given shapes, as far as it can without running anything.
//
// Branches on constant conditions are inlined. The graph ends with the routine, at a Loop, or at a
// step that reads a run-time value; the values that are live there are its results.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "core/runtime/datum.hpp"
#include "core/runtime/routine.hpp"

namespace tenon {

struct Place {
  const Routine* routine = nullptr;
  size_t index = 0;  // of an instruction

  auto operator<=>(const Place&) const = default;
};

// The Branches being followed, outermost first, and then the next instruction.
using Position = std::vector<Place>;

// Where one result comes from.
struct Binding {
  Datum datum;                 // but for its data
  size_t output = 0;           // a tensor's index among the graph's outputs
  std::vector<Binding> items;  // a list's
};

struct Specialization {
  // Not yet optimised. Its inputs are the tensors given that are neither constant nor read.
  graph::Graph graph;
  // The routine's outputs if `next` is empty, and otherwise the values that are live there.
  std::vector<Binding> results;
  Position next;
  // If not null, the last results are its inputs, and its outputs must replace them before `next`.
  const Instruction* loop = nullptr;
};

// What lowerings draw on.
struct Workshop {
  graph::ConstantStore& constants;
  const graph::ShapeRule* custom_shapes = nullptr;  // null if no runtime is at hand
};

// `live` holds the values that are live at `start`: at a routine's beginning, its inputs.
Specialization specialize(const Position& start, std::span<const Datum> live,
                          const Workshop& workshop);

}  // namespace tenon
