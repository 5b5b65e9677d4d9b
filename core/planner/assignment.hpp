// Which backend takes each node of a graph, and why those before it did not.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon::planner {

struct Candidate {
  std::string name;
  // Why the backend cannot run a node, or nothing if it can.
  std::function<std::optional<std::string>(graph::NodeId)> objection;
};

// backend -> reason
using Refusals = std::map<std::string, std::string>;

// Gives each node to the first candidate that has not refused it.
class Assignment {
 public:
  Assignment(const graph::Graph& graph, std::vector<Candidate> candidates);

  // Passes on nodes that their backend claimed and then could not create.
  void withdraw(std::span<const graph::NodeId> nodes, const std::string& reason);

  // Each node's index among the candidates. Throws one Error that lists all that has no backend.
  const std::vector<int>& backends() const;
  // By node, for those that any backend refused.
  const std::map<graph::NodeId, Refusals>& refusals() const { return refusals_; }

 private:
  void refuse(graph::NodeId node, const std::string& reason);
  void find_taker(graph::NodeId node);
  bool has_taker(graph::NodeId node) const { return backends_[node] < std::ssize(candidates_); }

  const graph::Graph* graph_;
  std::vector<Candidate> candidates_;
  std::vector<int> backends_;
  std::map<graph::NodeId, Refusals> refusals_;
};

}  // namespace tenon::planner
