// The exact problem is a multiway cut, so this is a local search. It starts once from each node's
// quickest backend and once from each backend taking all that it can. Then, round by round, it
// drops each island (a partition) that costs more than its nodes would elsewhere.
#include "core/planner/cheapest.hpp"

#include <algorithm>

#include "core/planner/partitions.hpp"

namespace tenon::planner {
namespace {

using graph::NodeId;
using graph::TensorId;

constexpr int kNoBackend = -1;
constexpr int kMaxRounds = 8;

// The quickest offer for which `eligible` holds, or else `otherwise`.
template <class Eligible>
Offer quickest(const Offers& offers, Offer otherwise, const Eligible& eligible) {
  const Offer* best = nullptr;
  for (const Offer& offer : offers) {
    const bool is_comparable = offer.seconds > 0 && offers.front().seconds > 0;
    if (is_comparable && eligible(offer) && (best == nullptr || offer.seconds < best->seconds)) {
      best = &offer;
    }
  }
  return best != nullptr ? *best : otherwise;
}

class Search {
 public:
  // Gives `favourite` every node that it offers to take, and the others to the quickest.
  Search(const graph::Graph& graph, std::span<const Offers> offers,
         std::span<const TransferCost> costs, int favourite)
      : graph_(graph),
        offers_(offers),
        costs_(costs),
        taken_(offers.size()),
        readers_(graph.tensors.size() * costs.size()),
        is_output_(graph.tensors.size()) {
    for (const TensorId output : graph.outputs) is_output_[output] = true;
    for (NodeId node = 0; node < std::ssize(offers); ++node) {
      const Offers& own = offers[node];
      taken_[node] = quickest(own, quickest(own, own.front(), [](Offer) { return true; }),
                              [&](Offer offer) { return offer.backend == favourite; });
      count_reads(node, 1);
    }
  }

  std::vector<int> backends() const {
    std::vector<int> backends(taken_.size());
    std::ranges::transform(taken_, backends.begin(), &Offer::backend);
    return backends;
  }

  double seconds(std::span<const Partition> partitions) const {
    double total = 0;
    for (const Offer& offer : taken_) total += offer.seconds;
    for (const Partition& one : partitions) total += costs_[one.backend].partition_seconds;
    for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) total += transfer_seconds(id);
    return total;
  }

  // Hands each node to its quickest other backend, if that saves time.
  bool try_dropping(const Partition& island) {
    const std::vector<TensorId> tensors = tensors_of(island);
    const auto local_seconds = [&] {
      double total = 0;
      bool remains = false;
      for (const NodeId node : island.nodes) {
        total += taken_[node].seconds;
        remains |= taken_[node].backend == island.backend;
      }
      for (const TensorId id : tensors) total += transfer_seconds(id);
      return total + (remains ? costs_[island.backend].partition_seconds : 0);
    };
    const auto is_elsewhere = [&](Offer offer) { return offer.backend != island.backend; };

    const double before = local_seconds();
    Offers former;
    for (const NodeId node : island.nodes) {
      former.push_back(taken_[node]);
      move(node, quickest(offers_[node], taken_[node], is_elsewhere));
    }
    if (local_seconds() < before) return true;
    for (size_t i = 0; i < former.size(); ++i) move(island.nodes[i], former[i]);
    return false;
  }

 private:
  void count_reads(NodeId node, int change) {
    for (const TensorId id : graph_.nodes[node].inputs) {
      if (id != TENON_ABSENT) readers_[id * costs_.size() + taken_[node].backend] += change;
    }
  }

  void move(NodeId node, Offer offer) {
    count_reads(node, -1);
    taken_[node] = offer;
    count_reads(node, 1);
  }

  std::vector<TensorId> tensors_of(const Partition& island) const {
    std::vector<TensorId> tensors;
    for (const NodeId id : island.nodes) {
      const graph::Node& node = graph_.nodes[id];
      tensors.insert(tensors.end(), node.inputs.begin(), node.inputs.end());
      tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
    }
    std::ranges::sort(tensors);
    tensors.erase(std::ranges::unique(tensors).begin(), tensors.end());
    std::erase(tensors, TENON_ABSENT);
    return tensors;
  }

  // Out of the backend that makes it, and into each other that reads it.
  double transfer_seconds(TensorId id) const {
    const graph::GraphTensor& tensor = graph_.tensors[id];
    if (tensor.constant) return 0;
    const int maker =
        tensor.producer == TENON_ABSENT ? kNoBackend : taken_[tensor.producer].backend;
    bool leaves = is_output_[id];
    double byte_seconds = 0;
    for (int backend = 0; backend < std::ssize(costs_); ++backend) {
      if (backend == maker || readers_[id * costs_.size() + backend] == 0) continue;
      leaves = true;
      byte_seconds += costs_[backend].byte_seconds;
    }
    if (leaves && maker != kNoBackend) byte_seconds += costs_[maker].byte_seconds;
    return byte_seconds * static_cast<double>(tensor.bytes());
  }

  const graph::Graph& graph_;
  std::span<const Offers> offers_;
  std::span<const TransferCost> costs_;
  std::vector<Offer> taken_;      // by node
  std::vector<int32_t> readers_;  // by tensor, then backend
  std::vector<bool> is_output_;
};

}  // namespace

std::vector<int> cheapest(const graph::Graph& graph, std::span<const Offers> offers,
                          std::span<const TransferCost> costs) {
  std::vector<int> best;
  double least = 0;
  for (int favourite = kNoBackend; favourite < std::ssize(costs); ++favourite) {
    Search search(graph, offers, costs, favourite);
    bool changed = true;
    for (int round = 0; round < kMaxRounds && changed; ++round) {
      std::vector<int> backends = search.backends();
      const std::vector<Partition> partitions = partition(graph, backends);
      if (const double seconds = search.seconds(partitions); best.empty() || seconds < least) {
        best = std::move(backends);
        least = seconds;
      }
      changed = false;
      for (const Partition& island : partitions) changed |= search.try_dropping(island);
    }
  }
  return best;
}

}  // namespace tenon::planner
