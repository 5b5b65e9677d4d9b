#include "core/runtime/preferences.hpp"

namespace tenon {

Preferences::Preferences(Order usual, Overrides by_operator, Overrides by_node,
                         const Order& last_resort)
    : usual_(std::move(usual)),
      by_operator_(std::move(by_operator)),
      by_node_(std::move(by_node)),
      last_resort_size_(last_resort.size()) {
  const auto extend = [&](Order& order) {
    order.insert(order.end(), last_resort.begin(), last_resort.end());
  };
  extend(usual_);
  for (auto& [name, order] : by_operator_) extend(order);
  for (auto& [name, order] : by_node_) extend(order);
}

const Preferences::Order& Preferences::order_of(const graph::Node& node) const {
  if (const auto named = by_node_.find(node.name); named != by_node_.end()) return named->second;
  if (by_operator_.empty()) return usual_;
  const std::string name = graph::display_name(node);
  for (const std::string& key : {name, name.substr(0, name.find('.'))}) {
    if (const auto found = by_operator_.find(key); found != by_operator_.end())
      return found->second;
  }
  return usual_;
}

std::span<const int> Preferences::of(const graph::Node& node) const {
  const std::span order(order_of(node));
  return node.op == TENON_OP_CUSTOM ? order : order.first(order.size() - last_resort_size_);
}

}  // namespace tenon
