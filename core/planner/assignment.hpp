// Which backend takes each node of a graph, and why those before it did not.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/planner/cheapest.hpp"

namespace tenon::planner {

struct Answer {
  std::optional<std::string> objection;  // why the backend cannot run the node
  double seconds = 0;                    // 0 if it gives no estimate
};

struct Candidate {
  std::string name;
  TransferCost transfer;
  std::function<Answer(graph::NodeId)> ask;
};

// backend -> reason
using Refusals = std::map<std::string, std::string>;

// The outcome, for explaining it.
struct Decisions {
  std::vector<double> seconds;                 // by node, as its backend estimates
  std::map<graph::NodeId, Refusals> refusals;  // for the nodes that have any
};

// The indices of the candidates that may take a node, in order of preference.
using Preference = std::function<std::span<const int>(const graph::Node&)>;

enum class Goal : uint8_t { kFirstWilling, kCheapest };

class Assignment {
 public:
  Assignment(const graph::Graph& graph, std::vector<Candidate> candidates,
             const Preference& preference, Goal goal);

  // Passes on nodes that their backend claimed and then could not create.
  void withdraw(std::span<const graph::NodeId> nodes, int backend, const std::string& reason);

  // Each node's index among the candidates, or their count if none takes it.
  std::vector<int> choose() const;
  // Throws one Error that lists all that has no backend.
  void require_takers() const;
  // `backends` is what choose() gave.
  Decisions decisions(std::span<const int> backends) const;

 private:
  void gather_offers(graph::NodeId node);

  const graph::Graph* graph_;
  std::vector<Candidate> candidates_;
  Goal goal_;
  std::vector<std::span<const int>> unasked_;  // by node
  std::vector<Offers> offers_;
  std::map<graph::NodeId, Refusals> refusals_;
};

}  // namespace tenon::planner
