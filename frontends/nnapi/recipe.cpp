#include "frontends/nnapi/recipe.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>
#include <utility>

#include <tenon/compose.hpp>
#include <tenon/tflite.hpp>

#include "frontends/nnapi/host/clock.hpp"
#include "frontends/nnapi/operations/call.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

using Slots = std::vector<Slot>;
using Indices = std::span<const uint32_t>;

Slots joined(Slots first, std::span<const Slot> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Stores each result as its operand declares, and checks its shape against that.
Values as_declared(Builder& b, const Graph& graph, Indices outputs, Values results) {
  require(results.size() >= outputs.size(), "it has more outputs than its options give");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const OperandType& type = graph.operands[outputs[i]].type;
    Value& result = results[i];
    if (type.is_tensor() && b.rank(result) == 0) result = b.reshape(result, {1});
    if (!type.admits(b.shape(result))) {
      throw Error(fmt::format("output {} has shape {}, but is declared as {}", i,
                              to_string(b.shape(result)), to_string(type.shape)));
    }
    result = tflite::conform(b, result, type.encoding);
  }
  return results;
}

template <class Operator>
Values on_host(Builder& b, const Values& inputs) {
  return host_call(b, Operator{}, inputs);
}

class Steps {
 public:
  Slot add_slot(std::string name = "") {
    function.slot_names.push_back(std::move(name));
    return static_cast<Slot>(function.slot_names.size() - 1);
  }

  Slots add_slots(size_t count) {
    Slots slots(count);
    std::ranges::generate(slots, [&] { return add_slot(); });
    return slots;
  }

  Slots add_inputs(size_t count) {
    Slots slots = add_slots(count);
    function.inputs = joined(function.inputs, slots);
    return slots;
  }

  Slot add_glue(Slots inputs, Lowering lowering) {
    const Slot output = add_slot();
    function.steps.push_back({"", "", std::move(inputs), {output}, std::move(lowering)});
    return output;
  }

  // A branch on a constant is written in place.
  Slots add_call(const Program& callee, const Slots& arguments) {
    const Slot always =
        add_glue({}, [](Builder& b, const Values&) { return Values{b.scalar(1, TENON_BOOL)}; });
    Slots results = add_slots(callee.graph->outputs.size());
    function.steps.push_back({"", "", joined({always}, arguments), results,
                              Branch{callee.function(), callee.function()}});
    return results;
  }

  Function function;
};

// Takes the trip number, the condition, the loop's operands, the timeout and the deadline.
std::shared_ptr<const Function> loop_body(const Program& condition, const Program& body) {
  Steps steps;
  steps.add_inputs(2);
  Slots values = steps.add_inputs(body.graph->inputs.size() + 1);
  const Slot deadline = steps.add_inputs(1)[0];
  const Slots next = steps.add_call(body, values);
  std::ranges::copy(next, values.begin());
  const Slot goes_on = steps.add_call(condition, values)[0];
  steps.function.outputs =
      joined({steps.add_glue({goes_on, deadline}, on_host<CheckDeadline>)}, next);
  return std::make_shared<const Function>(std::move(steps.function));
}

class Writer : Steps {
 public:
  Writer(std::shared_ptr<const Graph> graph, Indices inputs) : graph_(std::move(graph)) {
    for (const uint32_t input : inputs) function.inputs.push_back(slot_of(input));
    timeout_ = add_inputs(1)[0];
  }

  void add(size_t index) {
    const Operation& operation = graph_->operations[index];
    const std::string op(operation.kind->name);
    Step step{fmt::format("{}_{}", op, index), op, slots_of(operation.inputs),
              slots_of(operation.outputs)};
    switch (operation.kind->role) {
      case Role::kIf: return add_if(operation, std::move(step));
      case Role::kWhile: return add_while(operation, std::move(step));
      case Role::kPadded: return add_padded(operation, std::move(step));
      case Role::kComputes:
        step.action = [graph = graph_, &operation](Builder& b, const Values& inputs) {
          return as_declared(b, *graph, operation.outputs, lower(b, *graph, operation, inputs));
        };
        function.steps.push_back(std::move(step));
    }
  }

  std::shared_ptr<const Function> finish(Indices outputs) {
    function.outputs = slots_of(outputs);
    return std::make_shared<const Function>(std::move(function));
  }

 private:
  Slot slot_of(uint32_t index) {
    const Operand& operand = graph_->operands[index];
    if (operand.source == Source::kOmitted || operand.source == Source::kModel) return TENON_ABSENT;
    if (slots_.contains(index)) return slots_[index];
    if (operand.source != Source::kConstant) {
      return slots_[index] = add_slot(fmt::format("operand_{}", index));
    }
    return slots_[index] = add_glue({}, [graph = graph_, &operand](Builder& b, const Values&) {
             const OperandType& type = operand.type;
             return Values{b.constant(StoredConstant{type.encoding, type.shape, operand.elements})};
           });
  }

  Slots slots_of(Indices indices) {
    Slots slots;
    for (const uint32_t index : indices) slots.push_back(slot_of(index));
    return slots;
  }

  // One step gives the outputs with rows to spare and a count, and the next trims them.
  void add_padded(const Operation& operation, Step step) {
    const Slots padded = add_slots(step.outputs.size() + 1);
    const auto trim = [graph = graph_, &operation](Builder& b, Values values) {
      const Value count = values.back();
      values.pop_back();
      for (Value& rows : values) rows = compose::trim(b, {rows, count});
      return as_declared(b, *graph, operation.outputs, values);
    };
    Step trimming{step.name, "", padded, std::exchange(step.outputs, padded), trim};
    step.action = [graph = graph_, &operation](Builder& b, const Values& inputs) {
      return lower(b, *graph, operation, inputs);
    };
    function.steps.push_back(std::move(step));
    function.steps.push_back(std::move(trimming));
  }

  // Throws unless the model at that input takes `arguments`.
  const Program& callee(const Operation& operation, size_t input, Indices arguments) const {
    const Operand& operand = graph_->operands[operation.inputs[input]];
    require(operand.source == Source::kModel, "a branch or loop lacks one of its models");
    require_alike(arguments, *operand.model->graph, operand.model->graph->inputs);
    return *operand.model;
  }

  void require_alike(Indices ours, const Graph& other, Indices theirs) const {
    const auto alike = [&](uint32_t our, uint32_t their) {
      const Operand& operand = graph_->operands[our];
      const OperandType& type = other.operands[their].type;
      return operand.source != Source::kOmitted && operand.type.kind == type.kind &&
             operand.type.kind != Kind::kModel && operand.type.encoding == type.encoding &&
             (operand.type.shape.empty() || type.admits(operand.type.shape));
    };
    require(std::ranges::equal(ours, theirs, alike),
            "the operands of a branch or loop must match those of its models");
  }

  void add_if(const Operation& operation, Step step) {
    const Indices arguments = Indices(operation.inputs).subspan(3);
    const Program& if_true = callee(operation, 1, arguments);
    const Program& if_false = callee(operation, 2, arguments);
    require_alike(operation.outputs, *if_true.graph, if_true.graph->outputs);
    require_alike(operation.outputs, *if_false.graph, if_false.graph->outputs);
    require(step.inputs[0] != TENON_ABSENT, "IF has no condition");

    step.inputs.erase(step.inputs.begin() + 1, step.inputs.begin() + 3);
    step.inputs.push_back(timeout_);
    step.action = Branch{if_true.function(), if_false.function()};
    function.steps.push_back(std::move(step));
  }

  void add_while(const Operation& operation, Step step) {
    const Indices arguments = Indices(operation.inputs).subspan(2);
    const Program& condition = callee(operation, 0, arguments);
    const Program& body = callee(operation, 1, arguments);
    const Indices carried = body.graph->outputs;
    require(operation.outputs.size() <= carried.size() && carried.size() <= arguments.size(),
            "a loop's body must give all its outputs, and no more than it takes");
    require_alike(arguments.first(carried.size()), *body.graph, carried);
    require_alike(operation.outputs, *body.graph, carried.first(operation.outputs.size()));
    const Graph& test = *condition.graph;
    require(test.outputs.size() == 1 && test.operands[test.outputs[0]].type.kind == Kind::kBools,
            "a loop's condition must give one boolean");

    Slots values(step.inputs.begin() + 2, step.inputs.end());
    values.push_back(timeout_);
    const Slot starts = add_call(condition, values)[0];
    values.push_back(add_glue({timeout_, starts}, on_host<SetDeadline>));
    step.inputs = joined({TENON_ABSENT, starts}, values);
    step.action = Loop{loop_body(condition, body), static_cast<int32_t>(carried.size())};
    function.steps.push_back(std::move(step));
  }

  std::shared_ptr<const Graph> graph_;
  std::map<uint32_t, Slot> slots_;
  Slot timeout_ = TENON_ABSENT;
};

}  // namespace

Recipe write_recipe(const std::shared_ptr<const Graph>& graph, std::span<const size_t> operations,
                    Indices inputs, Indices outputs) {
  Writer writer(graph, inputs);
  for (const size_t index : operations) writer.add(index);
  Entry entry{.function = writer.finish(outputs)};
  const auto describe = [&](uint32_t index, Slot slot) {
    const OperandType& type = graph->operands[index].type;
    return TensorInfo{entry.function->slot_names[slot], type.encoding, type.shape};
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    TensorInfo& input = entry.inputs.emplace_back(describe(inputs[i], entry.function->inputs[i]));
    input.shape.clear();
    input.has_rank = false;
  }
  entry.inputs.push_back({"loop_timeout", TENON_INT64});
  for (size_t i = 0; i < outputs.size(); ++i) {
    entry.outputs.push_back(describe(outputs[i], entry.function->outputs[i]));
  }
  return {.entries = {std::move(entry)}, .storage = graph};
}

std::vector<Shape> declared_shapes(const Graph& graph, Indices inputs) {
  std::vector<Shape> shapes;
  for (const uint32_t input : inputs) shapes.push_back(graph.operands[input].type.shape);
  shapes.emplace_back();
  return shapes;
}

}  // namespace tenon::nnapi
