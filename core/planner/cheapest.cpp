// The exact problem is a multiway cut, so this is a local search. It starts once from each node's
// quickest backend and once from each backend taking all that it can. Then, round by round, it
// drops each island (a partition) that costs more than its nodes would elsewhere.
#include "core/planner/cheapest.hpp"

#include <algorithm>

#include "core/planner/partitions.hpp"

namespace tenon::planner {
namespace {

using graph::NodeId;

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
      : graph_(graph), offers_(offers), costs_(costs) {
    for (const Offers& own : offers) {
      const Offer otherwise = quickest(own, own.front(), [](Offer) { return true; });
      taken_.push_back(
          quickest(own, otherwise, [&](Offer offer) { return offer.backend == favourite; }));
    }
    cut();
  }

  std::vector<int> backends() const {
    std::vector<int> backends(taken_.size());
    std::ranges::transform(taken_, backends.begin(), &Offer::backend);
    return backends;
  }

  double seconds() const {
    double total = 0;
    for (const Offer& offer : taken_) total += offer.seconds;
    for (size_t i = 0; i < islands_.size(); ++i)
      total += costs_[islands_[i].backend].seconds(edge_bytes_[i]);
    return total;
  }

  // Returns whether it dropped any.
  bool drop_islands() {
    bool dropped = false;
    for (size_t i = 0; i < islands_.size(); ++i) {
      if (!try_dropping(i)) continue;
      dropped = true;
      ++i;  // the next one may just have grown
    }
    if (dropped) cut();
    return dropped;
  }

 private:
  void cut() {
    islands_ = partition(graph_, backends());
    edge_bytes_ = edge_bytes(graph_, islands_);
  }

  // Hands each node to its quickest other backend, if all have one and that saves time.
  bool try_dropping(size_t index) {
    const Partition& island = islands_[index];
    const auto is_elsewhere = [&](Offer offer) { return offer.backend != island.backend; };
    double saving = costs_[island.backend].seconds(edge_bytes_[index]);
    Offers others;
    for (const NodeId node : island.nodes) {
      const Offer& other = others.emplace_back(quickest(offers_[node], taken_[node], is_elsewhere));
      if (!is_elsewhere(other)) return false;
      saving += taken_[node].seconds - other.seconds;
    }
    // Its neighbours may become one partition.
    if (index > 0 && index + 1 < islands_.size()) {
      const int around = islands_[index - 1].backend;
      if (islands_[index + 1].backend == around &&
          std::ranges::count(others, around, &Offer::backend) == std::ssize(others)) {
        saving += costs_[around].seconds(edge_bytes_[index]);
      }
    }
    if (saving <= 0) return false;
    for (size_t i = 0; i < others.size(); ++i) taken_[island.nodes[i]] = others[i];
    return true;
  }

  const graph::Graph& graph_;
  std::span<const Offers> offers_;
  std::span<const TransferCost> costs_;
  std::vector<Offer> taken_;  // by node
  std::vector<Partition> islands_;
  std::vector<size_t> edge_bytes_;  // by island
};

}  // namespace

std::vector<int> cheapest(const graph::Graph& graph, std::span<const Offers> offers,
                          std::span<const TransferCost> costs) {
  std::vector<int> best;
  double least = 0;
  for (int favourite = kNoBackend; favourite < std::ssize(costs); ++favourite) {
    Search search(graph, offers, costs, favourite);
    int round = 0;
    do {
      if (const double seconds = search.seconds(); best.empty() || seconds < least) {
        best = search.backends();
        least = seconds;
      }
    } while (++round < kMaxRounds && search.drop_islands());
  }
  return best;
}

}  // namespace tenon::planner
