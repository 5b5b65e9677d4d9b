// CUSTOM, whose schema is a shape rule from the host or a plugin.
#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

// What a shape rule sees: the node alone, without outputs.
Graph question(const State& state, const Operation& operation, const Values& inputs) {
  Graph graph;
  Node& node = graph.nodes.push_back(Node{operation});
  for (const Value x : inputs) {
    node.inputs.push_back(x ? static_cast<TensorId>(graph.tensors.size()) : TENON_ABSENT);
    if (x) graph.tensors.push_back(state.tensor(x));
  }
  return graph;
}

}  // namespace

Values Builder::custom(std::string_view name, const Values& inputs, std::string_view options,
                       std::span<const Encoding> declared) {
  require(!inputs.empty() && inputs[0], "custom operator '{}' needs a first input", name);
  require(state_->custom_shapes != nullptr, "custom operator '{}' has no shape rule", name);
  const auto custom =
      std::make_shared<const Custom>(Custom{std::string(name), std::string(options)});
  Operation op = operation(
      TENON_OP_CUSTOM, TenonCustom{custom->name.c_str(), custom->options.c_str(), options.size()});
  op.custom = custom;

  std::vector<Form> forms;
  for (const TensorInfo& output : (*state_->custom_shapes)(question(*state_, op, inputs))) {
    forms.push_back({output.encoding, output.shape});
  }
  require(forms.size() >= std::max<size_t>(declared.size(), 1),
          "the shape rule of '{}' gives only {} outputs", name, forms.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    require(forms[i].type() == declared[i].type,
            "the shape rule of '{}' makes output {} {}, but it is declared as {}", name, i,
            forms[i].encoding, declared[i]);
    if (!is_plain(declared[i])) forms[i].encoding = declared[i];
  }
  Values outputs(forms.size());
  int32_t id = state_->add_node(op, inputs, forms).id;
  for (Value& output : outputs) output.id = id++;
  return outputs;
}

}  // namespace tenon
