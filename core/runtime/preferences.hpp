// Which of a runtime's backends may take each node, and in what order.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon {

class Preferences {
 public:
  // Indices among the chosen backends.
  using Order = std::vector<int>;
  using Overrides = std::map<std::string, Order>;

  Preferences() = default;
  // `last_resort` follows any order for a custom node.
  Preferences(Order usual, Overrides by_operator, Overrides by_node, const Order& last_resort);

  std::span<const int> of(const graph::Node& node) const;

 private:
  const Order& order_of(const graph::Node& node) const;

  // Each ends with the last resort.
  Order usual_;
  Overrides by_operator_;
  Overrides by_node_;
  size_t last_resort_size_ = 0;
};

}  // namespace tenon
