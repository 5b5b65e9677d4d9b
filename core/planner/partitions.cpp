#include "core/planner/partitions.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace tenon::planner {
namespace {

using graph::NodeId;
using ReadyNodes = std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>>;

struct Dependencies {
  explicit Dependencies(const graph::Graph& graph)
      : consumers(graph.nodes.size()), producer_counts(graph.nodes.size()) {
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const graph::TensorId input : graph.nodes[node].inputs) {
        if (input == TENON_ABSENT || graph.tensors[input].producer == TENON_ABSENT) continue;
        consumers[graph.tensors[input].producer].push_back(node);
        ++producer_counts[node];
      }
    }
  }

  std::vector<std::vector<NodeId>> consumers;
  std::vector<int> producer_counts;
};

bool has_earlier_node(const ReadyNodes& a, const ReadyNodes& b) {
  return !a.empty() && (b.empty() || a.top() < b.top());
}

// Lets `backend` take all that it can, then the backend of the earliest node left, and so on.
std::vector<Partition> take_turns(const Dependencies& dependencies, std::span<const int> backend_of,
                                  int backend_count, int backend) {
  std::vector<int> waiting_for = dependencies.producer_counts;
  std::vector<ReadyNodes> ready(backend_count);
  for (NodeId node = 0; node < std::ssize(waiting_for); ++node) {
    if (waiting_for[node] == 0) ready[backend_of[node]].push(node);
  }
  std::vector<Partition> partitions;
  do {
    Partition turn{backend, {}};
    while (!ready[backend].empty()) {
      const NodeId node = turn.nodes.emplace_back(ready[backend].top());
      ready[backend].pop();
      for (const NodeId consumer : dependencies.consumers[node]) {
        if (--waiting_for[consumer] == 0) ready[backend_of[consumer]].push(consumer);
      }
    }
    if (!turn.nodes.empty()) partitions.push_back(std::move(turn));
    backend = static_cast<int>(std::ranges::min_element(ready, has_earlier_node) - ready.begin());
  } while (!ready[backend].empty());
  return partitions;
}

}  // namespace

std::vector<Partition> partition(const graph::Graph& graph, std::span<const int> backend_of_node) {
  if (graph.nodes.empty()) return {};
  const Dependencies dependencies(graph);
  const int backend_count = std::ranges::max(backend_of_node) + 1;
  std::vector<Partition> fewest;
  for (int first = 0; first < backend_count && fewest.size() != 1; ++first) {
    auto partitions = take_turns(dependencies, backend_of_node, backend_count, first);
    if (fewest.empty() || partitions.size() < fewest.size()) fewest = std::move(partitions);
  }
  return fewest;
}

std::vector<size_t> edge_bytes(const graph::Graph& graph, std::span<const Partition> partitions) {
  constexpr size_t kNone = SIZE_MAX;
  std::vector<size_t> bytes(partitions.size());
  std::vector<size_t> last_holder(graph.tensors.size(), kNone);
  std::vector<size_t> unsent_by(graph.tensors.size(), kNone);  // its maker, until it is an output
  const auto send = [&](graph::TensorId id) {
    if (unsent_by[id] != kNone)
      bytes[std::exchange(unsent_by[id], kNone)] += graph.tensors[id].bytes();
  };
  for (size_t index = 0; index < partitions.size(); ++index) {
    for (const NodeId node : partitions[index].nodes) {
      for (const graph::TensorId id : graph.nodes[node].inputs) {
        if (id == TENON_ABSENT || graph.tensors[id].constant ||
            std::exchange(last_holder[id], index) == index)
          continue;
        send(id);
        bytes[index] += graph.tensors[id].bytes();
      }
      for (const graph::TensorId id : graph.nodes[node].outputs)
        last_holder[id] = unsent_by[id] = index;
    }
  }
  std::ranges::for_each(graph.outputs, send);
  return bytes;
}

}  // namespace tenon::planner
