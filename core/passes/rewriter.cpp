#include "core/passes/rewriter.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/graph/require.hpp"

namespace tenon::passes {
namespace {

// Past this much growth a sweep stops rewriting, which keeps its time linear on any graph.
constexpr size_t kGrowthPerNode = 16;
constexpr size_t kGrowthAllowance = 256;

}  // namespace

Values inputs(const Node& node) {
  Values values(node.inputs.size());
  std::ranges::transform(node.inputs, values.begin(), [](TensorId id) { return Value{id}; });
  return values;
}

Rewriter::Rewriter(State& state, const Order& order)
    : Builder(state),
      state_(&state),
      uses_(state.graph.tensors.size()),
      replacements_(uses_.size(), TENON_ABSENT) {
  for (const TensorId id : state.graph.outputs) ++uses_[id];
  for (const NodeId id : order | std::views::reverse) count_uses(state.graph.nodes[id]);
}

Order Rewriter::sweep(State& state, const Order& order, std::span<const Rule> rules) {
  state.begin_step("");
  Rewriter rewriter(state, order);
  const size_t node_limit =
      state.graph.nodes.size() + kGrowthPerNode * order.size() + kGrowthAllowance;
  Order kept;
  for (Order pending(order.rbegin(), order.rend()); !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    Node& node = state.graph.nodes[id];
    if (!rewriter.is_live(node)) continue;
    for (TensorId& operand : node.inputs) operand = rewriter.resolve(operand);
    const bool may_rewrite = node.outputs.size() == 1 && state.graph.nodes.size() < node_limit;
    if (!may_rewrite || !rewriter.rewrite(node, rules, pending)) kept.push_back(id);
  }
  for (TensorId& id : state.graph.outputs) id = rewriter.resolve(id);
  return kept;
}

bool Rewriter::rewrite(const Node& node, std::span<const Rule> rules, Order& pending) {
  graph::Graph& graph = state_->graph;
  const auto first_new = static_cast<NodeId>(graph.nodes.size());
  Value better;
  for (const Rule& rule : rules) {
    better = rule(*this, node);
    if (better) break;
  }
  if (!better) return false;

  const GraphTensor& old = tensor(output(node));
  graph::require(static_cast<const Form&>(old) == tensor(better),
                 "internal error: a pass replaced {} by {}", old, tensor(better));
  uses_.resize(graph.tensors.size());
  replacements_.resize(graph.tensors.size(), TENON_ABSENT);
  replacements_[node.outputs[0]] = better.id;
  uses_[better.id] += std::exchange(uses_[node.outputs[0]], 0);
  state_->set_name(better, old.name);
  for (auto id = static_cast<NodeId>(graph.nodes.size()) - 1; id >= first_new; --id) {
    Node& added = graph.nodes[id];
    if (added.name.empty()) added.name = node.name;
    count_uses(added);
    pending.push_back(id);
  }
  release(node);
  return true;
}

bool Rewriter::is_live(const Node& node) const {
  return std::ranges::any_of(node.outputs, [&](TensorId id) { return uses_[id] > 0; });
}

void Rewriter::count_uses(const Node& node) {
  if (!is_live(node)) return;
  for (const TensorId id : node.inputs) {
    if (id != TENON_ABSENT) ++uses_[id];
  }
}

void Rewriter::release(const Node& node) {
  for (std::vector<const Node*> dead{&node}; !dead.empty();) {
    const Node* next = dead.back();
    dead.pop_back();
    for (const TensorId id : next->inputs) {
      if (id == TENON_ABSENT || --uses_[id] > 0) continue;
      const Node* source = producer({id});
      if (source != nullptr && !is_live(*source)) dead.push_back(source);
    }
  }
}

TensorId Rewriter::resolve(TensorId id) const {
  while (id != TENON_ABSENT && replacements_[id] != TENON_ABSENT) id = replacements_[id];
  return id;
}

const Node* Rewriter::producer(Value x) const {
  const NodeId id = x ? tensor(x).producer : TENON_ABSENT;
  return id == TENON_ABSENT ? nullptr : &state_->graph.nodes[id];
}

const Node* Rewriter::producer(Value x, TenonOp op) const {
  const Node* node = producer(x);
  return node != nullptr && node->op == op ? node : nullptr;
}

const Node* Rewriter::sole_producer(Value x) const {
  const bool is_sole = x && std::cmp_less(x.id, uses_.size()) && uses_[x.id] == 1;
  const Node* node = is_sole ? producer(x) : nullptr;
  return node != nullptr && node->outputs.size() == 1 ? node : nullptr;
}

const Node* Rewriter::sole_producer(Value x, TenonOp op) const {
  return producer(x, op) != nullptr ? sole_producer(x) : nullptr;
}

Value Rewriter::remake(const Node& original, const Operation& operation, const Values& inputs,
                       Form result) {
  return named_after(original, state_->add_node(operation, inputs, {&result, 1}));
}

Value Rewriter::named_after(const Node& original, Value x) {
  const NodeId id = tensor(x).producer;
  if (id != TENON_ABSENT && std::cmp_greater_equal(x.id, uses_.size())) {
    state_->graph.nodes[id].name = original.name;
  }
  return x;
}

}  // namespace tenon::passes
