#include "core/passes/optimize.hpp"

#include "core/passes/schedule.hpp"

namespace tenon::passes {

void optimize(graph::Graph& graph, graph::ConstantStore& /*constants*/) {
  compact(graph, schedule(graph));
}

}  // namespace tenon::passes
