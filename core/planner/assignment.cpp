#include "core/planner/assignment.hpp"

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

Assignment::Assignment(const graph::Graph& graph, std::vector<Candidate> candidates)
    : graph_(&graph), candidates_(std::move(candidates)), backends_(graph.nodes.size()) {
  for (graph::NodeId node = 0; node < std::ssize(backends_); ++node) find_taker(node);
}

void Assignment::refuse(graph::NodeId node, const std::string& reason) {
  refusals_[node][candidates_[backends_[node]].name] = reason;
  ++backends_[node];
}

void Assignment::find_taker(graph::NodeId node) {
  while (has_taker(node)) {
    const std::optional<std::string> objection = candidates_[backends_[node]].objection(node);
    if (!objection) return;
    refuse(node, *objection);
  }
}

void Assignment::withdraw(std::span<const graph::NodeId> nodes, const std::string& reason) {
  for (const graph::NodeId node : nodes) {
    refuse(node, "claimed the node, then could not create its partition: " + reason);
    find_taker(node);
  }
}

const std::vector<int>& Assignment::backends() const {
  // One line for each operator and set of reasons, however many nodes share them.
  std::map<std::pair<std::string, Refusals>, std::vector<std::string>> stranded;
  for (const auto& [id, reasons] : refusals_) {
    const graph::Node& node = graph_->nodes[id];
    if (!has_taker(id)) stranded[{graph::display_name(node), reasons}].push_back(node.name);
  }
  if (stranded.empty()) return backends_;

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
