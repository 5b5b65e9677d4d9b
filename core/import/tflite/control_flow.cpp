// The part of FunctionWriter that writes branches, loops and variables.
#include <algorithm>
#include <fmt/core.h>
#include <utility>

#include "core/import/tflite/function_writer.hpp"

namespace tenon::tflite {
namespace {

void expect(bool holds, const FileOperator& node, std::string_view rule) {
  if (!holds) throw Error(fmt::format("{}: {}", node.name, rule));
}

bool are_values(const Bindings& bindings) {
  return std::ranges::all_of(bindings, [](const Binding& x) { return x.slot != TENON_ABSENT; });
}

// Whether the two hold the same handles at the same places, and values at the others.
bool correspond(const Bindings& first, const Bindings& second) {
  return std::ranges::equal(first, second, {}, &Binding::variable, &Binding::variable);
}

// `outputs`, but with the handles of `inner`, which need no slot to pass through a step.
Bindings with_handles(Bindings outputs, const Bindings& inner) {
  for (size_t i = 0; i < std::min(outputs.size(), inner.size()); ++i) {
    if (inner[i].variable != TENON_ABSENT) outputs[i] = inner[i];
  }
  return outputs;
}

}  // namespace

// Adds an input for each argument that is not a handle, and then the states.
Bindings FunctionWriter::take_like(const Bindings& arguments) {
  Bindings parameters;
  for (const Binding& argument : arguments) {
    parameters.push_back(argument.variable == TENON_ABSENT ? add_input() : argument);
  }
  take_states();
  return parameters;
}

void FunctionWriter::add_control_step(Step step) {
  for (Slot& state : states_) {
    step.inputs.push_back(state);
    state = step.outputs.emplace_back(add_slot());
  }
  add_step(std::move(step));
}

Bindings FunctionWriter::add_if(Frame& frame, const FileOperator& node) {
  const Bindings inputs = read_inputs(frame, node);
  expect(!inputs.empty() && are_values({inputs[0]}), node, "it needs a condition");
  const Bindings arguments(inputs.begin() + 1, inputs.end());

  FunctionWriter if_true(import_);
  FunctionWriter if_false(import_);
  const Options& options = node.op.options;
  const Bindings results = if_true.call(options.subgraph, if_true.take_like(arguments));
  const Bindings others = if_false.call(options.second_subgraph, if_false.take_like(arguments));
  expect(results.size() == node.outputs.size() && correspond(results, others), node,
         "both branches must give all its outputs, and the same variables");

  Bindings outputs = with_handles(new_outputs(frame, node), results);
  add_control_step({step_name(frame.graph, node), node.name, slots_of(inputs), slots_of(outputs),
                    Branch{if_true.finish(results), if_false.finish(others)}});
  return outputs;
}

// The condition is written twice: before the loop, and at the end of its body.
Bindings FunctionWriter::add_while(Frame& frame, const FileOperator& node) {
  const Options& options = node.op.options;
  const auto condition = [&](FunctionWriter& writer, const Bindings& values) {
    const Bindings result = writer.call(options.subgraph, values);
    expect(result.size() == 1 && are_values(result), node, "its condition must give one value");
    return result[0];
  };
  const Bindings initial = read_inputs(frame, node);
  const Binding starts = condition(*this, initial);

  FunctionWriter body(import_);
  body.add_input();  // the trip number
  body.add_input();  // the condition
  Bindings next = body.call(options.second_subgraph, body.take_like(initial));
  expect(initial.size() == node.outputs.size() && correspond(initial, next), node,
         "its inputs, its body's outputs and its own must correspond");
  next.insert(next.begin(), condition(body, next));

  std::vector<Slot> inputs = slots_of(initial);
  const auto carried = static_cast<int32_t>(inputs.size() + states_.size());
  inputs.insert(inputs.begin(), {TENON_ABSENT, starts.slot});
  Bindings outputs = with_handles(new_outputs(frame, node), initial);
  add_control_step({step_name(frame.graph, node), node.name, inputs, slots_of(outputs),
                    Loop{body.finish(next), carried}});
  return outputs;
}

Bindings FunctionWriter::add_variable_operator(Frame& frame, const FileOperator& node) {
  const Options& options = node.op.options;
  if (node.op.kind->role == Role::kVariableHandle) {
    import_.budget.spend(options.container.size() + options.shared_name.size());
    return {{.variable = import_.states.of_handle(options)}};
  }
  const Bindings inputs = read_inputs(frame, node);
  if (inputs.empty() || inputs[0].variable == TENON_ABSENT) {
    import_.unsupported.insert(node.name + " (with a handle that no VAR_HANDLE gives)");
    return new_outputs(frame, node);
  }
  Slot& state = states_[inputs[0].variable];
  if (node.op.kind->role == Role::kReadVariable) return {{state}};
  expect(inputs.size() == 2 && are_values({inputs[1]}), node, "it needs a handle and a value");
  state = inputs[1].slot;
  return {};
}

}  // namespace tenon::tflite
