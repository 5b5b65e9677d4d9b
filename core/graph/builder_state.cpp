#include "core/graph/builder_state.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/graph/require.hpp"

namespace tenon {

using graph::Form;
using graph::GraphTensor;
using graph::require;
using graph::TensorId;

Value Builder::State::add_tensor(GraphTensor tensor) {
  require(tensor.constant || bit_width(tensor.type()) >= 8,
          "{} is computed during a run, but 4-bit tensors must be constant", tensor);
  require(graph.tensors.size() < kMaxTensors, "the graph has more than {} tensors", kMaxTensors);
  graph.tensors.push_back(std::move(tensor));
  return {static_cast<TensorId>(graph.tensors.size() - 1)};
}

Value Builder::State::add_input(std::string_view name, const Encoding& encoding, Shape shape) {
  Form form{encoding, std::move(shape)};
  graph::check_form(form);
  const Value x = add_tensor({std::move(form), std::string(name)});
  graph.inputs.push_back(x.id);
  return x;
}

void Builder::State::add_output(Value x) {
  tensor(x);
  graph.outputs.push_back(x.id);
}

Value Builder::State::add_literal(const Form& form, const void* bytes) {
  graph::check_form(form);
  return add_constant(constants->literal(form, bytes));
}

Value Builder::State::add_constant(graph::ConstantPtr constant) {
  Form form = *constant;
  return add_tensor({std::move(form), {}, std::move(constant)});
}

void Builder::State::begin_step(std::string_view name) {
  step_.name = name;
  step_.numbers_nodes = false;
  step_.first_tensor = graph.tensors.size();
  step_.first_node = graph.nodes.size();
  step_.first_list = lists.size();
}

void Builder::State::name_nodes(std::string_view name) {
  step_.name = name;
  step_.numbers_nodes = name.empty();
}

void Builder::State::abandon_step() {
  graph.tensors.truncate(step_.first_tensor);
  graph.nodes.truncate(step_.first_node);
  lists.resize(step_.first_list);
  std::erase_if(graph.inputs, [&](size_t id) { return id >= step_.first_tensor; });
}

void Builder::State::set_name(Value x, std::string_view name) {
  if (x.id >= 0 && graph.tensors[x.id].name.empty()) graph.tensors[x.id].name = name;
}

const GraphTensor& Builder::State::tensor(Value x) const {
  if (static_cast<size_t>(x.id) >= graph.tensors.size()) {
    graph::fail(!x         ? "a required input is absent"
                : x.id < 0 ? "a sequence was given where a tensor is needed"
                           : "a value belongs to another graph");
  }
  return graph.tensors[x.id];
}

Value Builder::State::add_node(const graph::Operation& operation, std::span<const Value> inputs,
                               std::span<Form> outputs) {
  std::ranges::for_each(outputs, graph::check_form);
  const Value first{static_cast<TensorId>(graph.tensors.size())};

  if (std::ranges::all_of(outputs, [](const Form& form) { return form.count() == 0; })) {
    for (const Form& form : outputs) add_literal(form, nullptr);
  } else if (!operation.custom &&
             std::ranges::all_of(inputs, [&](Value x) { return !x || tensor(x).constant; })) {
    graph::Derivation derivation{operation, {}, {outputs.begin(), outputs.end()}};
    derivation.inputs.reserve(inputs.size());
    for (const Value x : inputs) derivation.inputs.push_back(x ? tensor(x).constant : nullptr);
    for (size_t i = 0; i < outputs.size(); ++i) add_constant(constants->derived(derivation, i));
  } else {
    graph::Node node{operation, step_.name};
    if (step_.numbers_nodes) {
      node.name = fmt::format("{}_{}", graph::operator_name(operation.op),
                              graph.nodes.size() - step_.first_node);
    }
    node.inputs.reserve(inputs.size());
    for (const Value x : inputs) node.inputs.push_back(x.id);
    const auto id = static_cast<graph::NodeId>(graph.nodes.size());
    for (Form& form : outputs) {
      node.outputs.push_back(add_tensor({std::move(form), {}, nullptr, id}).id);
    }
    graph.nodes.push_back(std::move(node));
  }
  return first;
}

Values Builder::State::sources_before_step(Value x) const {
  Values sources;
  std::unordered_set<TensorId> seen;
  for (std::vector<TensorId> pending{x.id}; !pending.empty();) {
    const TensorId id = pending.back();
    pending.pop_back();
    if (id == TENON_ABSENT || graph.tensors[id].constant || !seen.insert(id).second) continue;
    const graph::NodeId producer = graph.tensors[id].producer;
    if (static_cast<size_t>(id) < step_.first_tensor || producer == TENON_ABSENT) {
      sources.push_back({id});
    } else {
      const auto& inputs = graph.nodes[producer].inputs;
      pending.insert(pending.end(), inputs.begin(), inputs.end());
    }
  }
  return sources;
}

}  // namespace tenon
