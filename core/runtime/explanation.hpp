// A planned graph, as hosts see it.
#pragma once

#include <memory>
#include <span>

#include <tenon/plan.hpp>

#include "core/planner/partitions.hpp"
#include "core/runtime/backend.hpp"

namespace tenon {

// A partition whose backend is past the last of `backends` has none.
Plan explain(const graph::Graph& graph, std::span<const planner::Partition> partitions,
             const planner::Decisions& decisions, Backends backends);

}  // namespace tenon
