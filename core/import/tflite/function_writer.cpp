#include "core/import/tflite/function_writer.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <optional>
#include <utility>

#include <tenon/compose.hpp>

namespace tenon::tflite {
namespace {

constexpr int kDeepestCall = 64;

Values trim(Builder& b, const Values& padded) { return {compose::trim(b, {padded[0], padded[1]})}; }

// Whether Builder::custom() can stand for the node, which it cannot if the node may update a state.
bool is_plain_custom(const Subgraph& graph, const FileOperator& node) {
  const auto is_plain = [&](int32_t index) {
    if (index == TENON_ABSENT) return true;
    const FileTensor& tensor = graph.tensors[index];
    return tensor.unsupported.empty() && tensor.content == Content::kNumbers && !tensor.is_state;
  };
  return !node.custom_name.empty() && !node.outputs.empty() &&
         std::ranges::all_of(node.inputs, is_plain) && std::ranges::all_of(node.outputs, is_plain);
}

}  // namespace

std::string refusal(const Subgraph& graph, const FileOperator& node) {
  if (node.unsupported.empty() && is_plain_custom(graph, node)) return "";
  if (node.op.kind == nullptr || !node.op.kind->is_supported()) return node.name;
  if (!node.unsupported.empty()) return fmt::format("{} ({})", node.name, node.unsupported);
  const Role role = node.op.kind->role;
  const bool takes_complex =
      role == Role::kMoves || role == Role::kComplex || node.op.kind->lowering == nullptr;
  for (const auto* indices : {&node.inputs, &node.outputs}) {
    for (const int32_t index : *indices) {
      if (index == TENON_ABSENT) continue;
      const FileTensor& tensor = graph.tensors[index];
      if (!tensor.unsupported.empty()) {
        return fmt::format("{} (with {})", node.name, tensor.unsupported);
      }
      if (tensor.content == Content::kComplex && !takes_complex) {
        return fmt::format("{} (with complex64 tensors)", node.name);
      }
    }
  }
  return "";
}

std::vector<Slot> slots_of(const Bindings& bindings) {
  std::vector<Slot> slots;
  for (const Binding& binding : bindings) {
    if (binding.variable == TENON_ABSENT) slots.push_back(binding.slot);
  }
  return slots;
}

std::string step_name(const Subgraph& graph, const FileOperator& node) {
  return node.outputs.empty() ? "" : graph.tensors[node.outputs[0]].info.name;
}

Slot FunctionWriter::add_slot(const std::string& name) {
  import_.budget.spend(sizeof(std::string) + name.size());
  function_.slot_names.push_back(name);
  return static_cast<Slot>(function_.slot_names.size() - 1);
}

void FunctionWriter::add_step(Step step) {
  import_.budget.spend(sizeof(step) + step.name.size());
  function_.steps.push_back(std::move(step));
}

Binding FunctionWriter::add_input(const std::string& name) {
  return {function_.inputs.emplace_back(add_slot(name))};
}

void FunctionWriter::take_states() {
  while (states_.size() < import_.states.size()) states_.push_back(add_input().slot);
}

void FunctionWriter::start_states() {
  for (size_t state = 0; state < import_.states.size(); ++state) {
    const FileTensor* like = import_.states.like(state);
    if (like)
      import_.budget.spend(byte_count(like->info.encoding.type, element_count(like->shape)));
    const auto zeros = [file = import_.file, like](Builder& b, const Values&) {
      return Values{like ? compose::fill(b, like->shape, 0, like->info.encoding) : b.scalar(0)};
    };
    add_step({.outputs = {states_.emplace_back(add_slot())}, .action = zeros});
  }
}

std::shared_ptr<const Function> FunctionWriter::finish(const Bindings& outputs) {
  function_.outputs = slots_of(outputs);
  function_.outputs.insert(function_.outputs.end(), states_.begin(), states_.end());
  return std::make_shared<const Function>(std::move(function_));
}

Binding FunctionWriter::read(Frame& frame, int32_t index) {
  if (index == TENON_ABSENT) return {};
  Binding& binding = frame.tensors[index];
  if (binding.slot != TENON_ABSENT || binding.variable != TENON_ABSENT) return binding;
  const FileTensor& tensor = frame.graph.tensors[index];
  if (const int32_t state = import_.states.of_tensor(tensor); state != TENON_ABSENT) {
    return {states_[state]};
  }
  if (!tensor.is_constant && tensor.unsupported.empty()) {
    throw Error(
        fmt::format("tensor {} \"{}\" is read before anything writes it", index, tensor.info.name));
  }
  if (!tensor.unsupported.empty()) import_.unsupported.insert(tensor.unsupported);

  binding.slot = add_slot(tensor.info.name);
  const auto constant = [file = import_.file, &tensor](Builder& b, const Values&) {
    return Values{b.constant(StoredConstant{tensor.info.encoding, tensor.shape, tensor.elements})};
  };
  add_step({.name = tensor.info.name, .outputs = {binding.slot}, .action = constant});
  return binding;
}

Bindings FunctionWriter::read_inputs(Frame& frame, const FileOperator& node) {
  Bindings inputs;
  for (const int32_t index : node.inputs) inputs.push_back(read(frame, index));
  return inputs;
}

void FunctionWriter::write(Frame& frame, int32_t index, const Binding& value) {
  const int32_t state = import_.states.of_tensor(frame.graph.tensors[index]);
  if (state != TENON_ABSENT && frame.tensors[index].slot == TENON_ABSENT &&
      value.slot != TENON_ABSENT) {
    states_[state] = value.slot;
  } else {
    frame.tensors[index] = value;
  }
}

Bindings FunctionWriter::new_outputs(const Frame& frame, const FileOperator& node) {
  Bindings outputs;
  for (const int32_t index : node.outputs) {
    outputs.push_back({add_slot(frame.graph.tensors[index].info.name)});
  }
  return outputs;
}

Bindings FunctionWriter::call(int32_t subgraph, const Bindings& arguments) {
  const std::vector<Subgraph>& subgraphs = import_.file->subgraphs;
  const Subgraph& graph = subgraphs[checked_index(subgraph, subgraphs.size(), "subgraph")];
  if (arguments.size() != graph.inputs.size()) {
    throw Error(fmt::format("subgraph {} takes {} inputs, but is given {}", subgraph,
                            graph.inputs.size(), arguments.size()));
  }
  if (++import_.depth > kDeepestCall) {
    throw Error(fmt::format("subgraphs call themselves, or nest over {} deep", kDeepestCall));
  }
  import_.budget.spend(sizeof(Frame) +
                       sizeof(Binding) * (graph.tensors.size() + graph.outputs.size()));
  Frame frame{graph, Bindings(graph.tensors.size())};
  for (size_t i = 0; i < arguments.size(); ++i) frame.tensors[graph.inputs[i]] = arguments[i];

  for (const FileOperator& node : graph.operators) {
    import_.budget.spend(sizeof(Binding) * (1 + node.inputs.size() + node.outputs.size()) +
                         node.name.size());
    const Bindings outputs = add_operator(frame, node);
    if (outputs.size() != node.outputs.size()) {
      throw Error(fmt::format("{} \"{}\" gives {} outputs, but {} are declared", node.name,
                              step_name(graph, node), outputs.size(), node.outputs.size()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) write(frame, node.outputs[i], outputs[i]);
  }

  Bindings outputs;
  for (const int32_t index : graph.outputs) outputs.push_back(read(frame, index));
  --import_.depth;
  return outputs;
}

Bindings FunctionWriter::add_operator(Frame& frame, const FileOperator& node) {
  if (is_plain_custom(frame.graph, node)) return add_custom(frame, node);
  if (std::string why = refusal(frame.graph, node); !why.empty()) {
    import_.unsupported.insert(std::move(why));
    return new_outputs(frame, node);
  }
  switch (node.op.kind->role) {
    case Role::kIf: return add_if(frame, node);
    case Role::kWhile: return add_while(frame, node);
    case Role::kComposite: return call(node.op.options.subgraph, read_inputs(frame, node));
    case Role::kCallOnce: import_.initializers.push_back(node.op.options.subgraph); return {};
    case Role::kVariableHandle:
    case Role::kReadVariable:
    case Role::kAssignVariable: return add_variable_operator(frame, node);
    default: return add_lowering(frame, node);
  }
}

Bindings FunctionWriter::add_custom(Frame& frame, const FileOperator& node) {
  import_.budget.spend(node.op.options.custom.size());
  import_.custom_operators.insert(node.custom_name);
  Bindings outputs = new_outputs(frame, node);
  Step step{step_name(frame.graph, node), node.custom_name, {}, slots_of(outputs)};
  for (const Binding& input : read_inputs(frame, node)) step.inputs.push_back(input.slot);
  step.action = [file = import_.file, &node](Builder& b, const Values& inputs) {
    const std::span options = node.op.options.custom;
    return b.custom(node.custom_name, inputs,
                    {reinterpret_cast<const char*>(options.data()), options.size()},
                    node.op.outputs);
  };
  add_step(std::move(step));
  return outputs;
}

Bindings FunctionWriter::add_lowering(Frame& frame, const FileOperator& node) {
  const Role role = node.op.kind->role;
  Bindings outputs = new_outputs(frame, node);
  Step step{step_name(frame.graph, node), node.name, {}, slots_of(outputs)};
  for (const Binding& input : read_inputs(frame, node)) {
    const bool wants_positions = role == Role::kUnpool && step.inputs.size() == 1;
    step.inputs.push_back(wants_positions && input.positions != TENON_ABSENT ? input.positions
                                                                             : input.slot);
  }

  std::optional<Step> trimming;
  if (role == Role::kPadded && !outputs.empty()) {
    step.outputs[0] = add_slot();
    step.outputs.push_back(add_slot());
    trimming = {step.name, "", {step.outputs[0], step.outputs.back()}, {outputs[0].slot}, trim};
  } else if (role == Role::kArgMaxPool && !outputs.empty()) {
    outputs.back().positions = step.outputs.emplace_back(add_slot());
  }

  std::vector<size_t> updated;
  for (size_t i = 0; i < node.inputs.size() && role == Role::kRecurrent; ++i) {
    if (node.inputs[i] == TENON_ABSENT || !frame.graph.tensors[node.inputs[i]].is_state) continue;
    updated.push_back(i);
    write(frame, node.inputs[i], {step.outputs.emplace_back(add_slot())});
  }

  step.action = [file = import_.file, &op = node.op, updated](Builder& b, Values inputs) {
    Values results = lower(b, op, inputs);
    for (const size_t i : updated) results.push_back(inputs[i]);
    return results;
  };
  add_step(std::move(step));
  if (trimming) add_step(std::move(*trimming));
  return outputs;
}

}  // namespace tenon::tflite
