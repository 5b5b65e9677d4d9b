#include "core/passes/schedule.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/graph/constants.hpp"

namespace tenon::passes {

using graph::Graph;
using graph::Node;
using graph::NodeId;
using graph::TensorId;

namespace {

// An input with this many times fewer elements than the result is a side branch.
constexpr int64_t kSideBranchRatio = 16;

NodeId producer_of(const Graph& graph, TensorId tensor) {
  return tensor == TENON_ABSENT ? TENON_ABSENT : graph.tensors[tensor].producer;
}

// A post-order walk from the outputs. `arrange` may reorder a node's inputs before they are
// visited.
template <class Arrange>
std::vector<NodeId> depth_first(const Graph& graph, const Arrange& arrange) {
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(graph.nodes.size());
  std::vector<NodeId> order;
  std::vector<TensorId> pending(graph.outputs.rbegin(), graph.outputs.rend());
  while (!pending.empty()) {
    const NodeId id = producer_of(graph, pending.back());
    if (id != TENON_ABSENT && marks[id] == Mark::kNew) {
      marks[id] = Mark::kOpen;
      const Node& node = graph.nodes[id];
      const auto first = pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      const auto last = std::remove_if(first, pending.end(), [&](TensorId input) {
        return producer_of(graph, input) == TENON_ABSENT;
      });
      pending.erase(last, pending.end());
      if (last - first > 1) arrange(node, std::span(first, last));
      std::reverse(first, last);
      continue;
    }
    pending.pop_back();
    if (id != TENON_ABSENT && std::exchange(marks[id], Mark::kDone) == Mark::kOpen) {
      order.push_back(id);
    }
  }
  return order;
}

}  // namespace

std::vector<NodeId> schedule(const Graph& graph) {
  std::vector<int32_t> depths(graph.nodes.size());
  for (const NodeId id : depth_first(graph, [](const Node&, std::span<TensorId>) {})) {
    for (const TensorId input : graph.nodes[id].inputs) {
      const NodeId producer = producer_of(graph, input);
      if (producer != TENON_ABSENT) depths[id] = std::max(depths[id], depths[producer] + 1);
    }
  }
  return depth_first(graph, [&](const Node& node, std::span<TensorId> inputs) {
    const int64_t result = graph.tensors[node.outputs[0]].count();
    std::ranges::sort(inputs, {}, [&](TensorId input) {
      const graph::GraphTensor& tensor = graph.tensors[input];
      return std::tuple(tensor.count() * kSideBranchRatio > result, depths[tensor.producer], input);
    });
  });
}

void compact(Graph& graph, std::span<const NodeId> nodes) {
  Graph kept;
  std::vector<TensorId> new_ids(graph.tensors.size(), TENON_ABSENT);
  std::unordered_map<uint64_t, TensorId> constants;
  const auto keep = [&](TensorId& id) {
    if (id == TENON_ABSENT) return;
    if (new_ids[id] == TENON_ABSENT) {
      graph::GraphTensor& tensor = graph.tensors[id];
      const auto next = static_cast<TensorId>(kept.tensors.size());
      new_ids[id] =
          tensor.constant ? constants.try_emplace(tensor.constant->id(), next).first->second : next;
      if (new_ids[id] == next) kept.tensors.push_back(std::move(tensor));
    }
    id = new_ids[id];
  };

  kept.inputs = std::move(graph.inputs);
  std::ranges::for_each(kept.inputs, keep);
  for (const NodeId id : nodes) {
    Node& node = kept.nodes.push_back(std::move(graph.nodes[id]));
    std::ranges::for_each(node.inputs, keep);
    for (TensorId& output : node.outputs) {
      keep(output);
      kept.tensors[output].producer = static_cast<NodeId>(kept.nodes.size() - 1);
    }
  }
  kept.outputs = std::move(graph.outputs);
  std::ranges::for_each(kept.outputs, keep);
  graph = std::move(kept);
}

}  // namespace tenon::passes
