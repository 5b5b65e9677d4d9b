// Applies local rules to a graph, node by node in dependency order.
//
// A rule looks back from a node, whose ancestors are already in their final form, and may give an
// equal value built in a better way. The nodes that it adds meet the rules in their turn, before
// the sweep moves on, so one sweep follows a chain of rewrites to its end.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/graph/builder_state.hpp"

namespace tenon::passes {

using graph::Form;
using graph::GraphTensor;
using graph::Node;
using graph::NodeId;
using graph::Operation;
using graph::TensorId;

// Nodes in dependency order. Some may be dead.
using Order = std::vector<NodeId>;

// Absent if the node has fewer inputs.
inline Value input(const Node& node, size_t i = 0) {
  return i < node.inputs.size() ? Value{node.inputs[i]} : Value{};
}
inline Value output(const Node& node) { return {node.outputs[0]}; }
Values inputs(const Node& node);

class Rewriter;

// Gives a value of the same form as the node's only output, or an absent one to pass.
using Rule = std::function<Value(Rewriter&, const Node&)>;

class Rewriter : public Builder {
 public:
  // The first rule that gives a value replaces the node.
  static Order sweep(State& state, const Order& order, std::span<const Rule> rules);

  State& state() const { return *state_; }
  const GraphTensor& tensor(Value x) const { return state_->graph.tensors[x.id]; }
  int64_t count(Value x) const { return tensor(x).count(); }

  // Null for an input, a constant or an absent value.
  const Node* producer(Value x) const;
  const Node* producer(Value x, TenonOp op) const;
  // Also null if x has another use, so that the node would outlive a rewrite.
  const Node* sole_producer(Value x) const;
  const Node* sole_producer(Value x, TenonOp op) const;

  bool is_live(const Node& node) const;
  // What stands for x now, if this sweep has replaced it.
  Value current(Value x) const { return {resolve(x.id)}; }

  // A node with the name of `original`. The caller answers for its validity.
  Value remake(const Node& original, const Operation& operation, const Values& inputs, Form result);
  // Gives x's producer, if a rule has just added it, the name of `original`.
  Value named_after(const Node& original, Value x);

 private:
  Rewriter(State& state, const Order& order);

  void count_uses(const Node& node);
  void release(const Node& node);
  TensorId resolve(TensorId id) const;
  bool rewrite(const Node& node, std::span<const Rule> rules, Order& pending);

  State* state_;
  std::vector<int32_t> uses_;
  std::vector<TensorId> replacements_;
};

}  // namespace tenon::passes
