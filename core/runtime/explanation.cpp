#include "core/runtime/explanation.hpp"

namespace tenon {
namespace {

std::vector<PlannedTensor> describe(const graph::Graph& graph,
                                    std::span<const graph::TensorId> ids) {
  std::vector<PlannedTensor> tensors;
  for (const graph::TensorId id : ids) {
    if (id == TENON_ABSENT) continue;
    const graph::GraphTensor& tensor = graph.tensors[id];
    tensors.push_back({id, tensor.name, tensor.encoding, tensor.shape, tensor.constant != nullptr});
  }
  return tensors;
}

PlannedNode describe(const graph::Graph& graph, graph::NodeId id,
                     const planner::Decisions& decisions) {
  const graph::Node& node = graph.nodes[id];
  PlannedNode planned{.name = node.name,
                      .op = display_name(node),
                      .id = id,
                      .inputs = describe(graph, node.inputs),
                      .outputs = describe(graph, node.outputs),
                      .estimated_seconds = decisions.seconds[id]};
  for (const PlannedTensor& output : planned.outputs) planned.output_shapes.push_back(output.shape);
  if (decisions.refusals.contains(id)) planned.refusals = decisions.refusals.at(id);
  return planned;
}

}  // namespace

Plan explain(const graph::Graph& graph, std::span<const planner::Partition> partitions,
             const planner::Decisions& decisions, Backends backends) {
  Plan plan{.inputs = describe(graph, graph.inputs), .outputs = describe(graph, graph.outputs)};
  const std::vector<size_t> edge_bytes = planner::edge_bytes(graph, partitions);
  for (int index = 0; index < std::ssize(partitions); ++index) {
    const planner::Partition& partition = partitions[index];
    const Backend* backend =
        partition.backend < std::ssize(backends) ? backends[partition.backend].get() : nullptr;
    for (const graph::NodeId id : partition.nodes) {
      PlannedNode& node = plan.nodes.emplace_back(describe(graph, id, decisions));
      node.backend = backend != nullptr ? backend->name() : "";
      node.partition = index;
    }
    plan.transfer_seconds.push_back(
        backend != nullptr ? backend->transfer_cost().seconds(edge_bytes[index]) : 0);
  }
  return plan;
}

}  // namespace tenon
