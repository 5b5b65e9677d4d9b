#include "core/planner/assignment.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace tenon::planner {
namespace {

constexpr size_t kNamesListed = 3;

std::string quote_some(const std::vector<std::string>& names) {
  std::string text;
  for (size_t i = 0; i < names.size() && i < kNamesListed; ++i) {
    text += fmt::format("{}'{}'", i == 0 ? "" : ", ", names[i]);
  }
  if (names.size() > kNamesListed) text += fmt::format(" and {} more", names.size() - kNamesListed);
  return text;
}

}  // namespace

Assignment::Assignment(const graph::Graph& graph, std::vector<Candidate> candidates,
                       const Preference& preference, Goal goal)
    : graph_(&graph),
      candidates_(std::move(candidates)),
      goal_(goal),
      unasked_(graph.nodes.size()),
      offers_(graph.nodes.size()) {
  for (graph::NodeId node = 0; node < std::ssize(offers_); ++node) {
    unasked_[node] = preference(graph.nodes[node]);
    gather_offers(node);
  }
}

void Assignment::gather_offers(graph::NodeId node) {
  std::span<const int>& unasked = unasked_[node];
  while (!unasked.empty() && (offers_[node].empty() || goal_ == Goal::kCheapest)) {
    const int backend = unasked.front();
    unasked = unasked.subspan(1);
    Answer answer = candidates_[backend].ask(node);
    if (answer.objection) {
      refusals_[node][candidates_[backend].name] = std::move(*answer.objection);
    } else {
      offers_[node].push_back({backend, answer.seconds});
    }
  }
}

void Assignment::withdraw(std::span<const graph::NodeId> nodes, int backend,
                          const std::string& reason) {
  for (const graph::NodeId node : nodes) {
    refusals_[node][candidates_[backend].name] =
        "claimed the node, then could not create its partition: " + reason;
    std::erase_if(offers_[node], [&](const Offer& offer) { return offer.backend == backend; });
    gather_offers(node);
  }
}

std::vector<int> Assignment::choose() const {
  if (goal_ == Goal::kCheapest && std::ranges::none_of(offers_, &Offers::empty)) {
    std::vector<TransferCost> costs(candidates_.size());
    std::ranges::transform(candidates_, costs.begin(), &Candidate::transfer);
    return cheapest(*graph_, offers_, costs);
  }
  std::vector<int> backends(offers_.size());
  std::ranges::transform(offers_, backends.begin(), [&](const Offers& offers) {
    return offers.empty() ? static_cast<int>(candidates_.size()) : offers.front().backend;
  });
  return backends;
}

Decisions Assignment::decisions(std::span<const int> backends) const {
  Decisions decisions{std::vector<double>(offers_.size()), refusals_};
  for (graph::NodeId node = 0; node < std::ssize(offers_); ++node) {
    for (const Offer& offer : offers_[node]) {
      if (offer.backend == backends[node]) {
        decisions.seconds[node] = offer.seconds;
        break;
      }
      decisions.refusals[node][candidates_[offer.backend].name] =
          "supports the node, but is estimated to be slower here, counting transfers";
    }
  }
  return decisions;
}

void Assignment::require_takers() const {
  // One line for each operator and set of reasons, however many nodes share them.
  std::map<std::pair<std::string, Refusals>, std::vector<std::string>> stranded;
  for (const auto& [id, reasons] : refusals_) {
    const graph::Node& node = graph_->nodes[id];
    if (offers_[id].empty()) stranded[{graph::display_name(node), reasons}].push_back(node.name);
  }
  if (stranded.empty()) return;

  std::string message = "no chosen backend can run these nodes:";
  for (const auto& [kind, names] : stranded) {
    message += fmt::format("\n  {} in {}", kind.first, quote_some(names));
    for (const auto& [backend, reason] : kind.second) {
      message += fmt::format("\n    {}: {}", backend, reason);
    }
  }
  throw Error(message);
}

}  // namespace tenon::planner
