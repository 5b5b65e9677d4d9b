// If, Loop and Scan. What a graph uses from around its node becomes further inputs of the step.
#include <algorithm>
#include <functional>

#include <tenon/compose.hpp>

#include "core/import/onnx/scope.hpp"

namespace tenon::onnx {
namespace {

using compose::require;

Slots joined(Slots first, const Slots& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void require_outputs(const Step& step, size_t available) {
  require(step.outputs.size() <= available, "it has {} outputs, but its graph gives only {}",
          step.outputs.size(), available);
}

// The outputs from `first` on, as they are declared.
std::vector<TensorInfo> scanned_outputs(const Graph& body, size_t first) {
  require(first <= body.outputs.size(), "its graph must give at least {} outputs", first);
  std::vector<TensorInfo> infos;
  for (size_t i = first; i < body.outputs.size(); ++i) infos.push_back(body.outputs[i].info);
  return infos;
}

void add_if(Scope& scope, ResolvedNode node) {
  Step& step = node.step;
  require(step.inputs.size() == 1 && step.inputs[0] != TENON_ABSENT, "it takes one condition");
  const auto add_branch = [&](Draft& draft, std::string_view attribute) {
    Slots outputs = Scope(scope, draft).add_graph(node.facts.attributes.graph(attribute), {});
    require_outputs(step, outputs.size());
    outputs.resize(step.outputs.size());
    return outputs;
  };
  // Both branches take the same inputs in the same order: what either one uses.
  Draft if_true(scope.budget());
  Draft if_false(scope.budget());
  const Slots true_outputs = add_branch(if_true, "then_branch");
  for (const Slot outer : if_true.captured()) if_false.capture(outer);
  const Slots false_outputs = add_branch(if_false, "else_branch");
  for (const Slot outer : if_false.captured()) if_true.capture(outer);

  step.inputs = joined(step.inputs, if_true.captured());
  step.action = Branch{if_true.finish({}, true_outputs), if_false.finish({}, false_outputs)};
  scope.draft().add_step(std::move(step));
}

void add_loop(Scope& scope, ResolvedNode node) {
  Step& step = node.step;
  const Graph& graph = node.facts.attributes.graph("body");
  step.inputs.resize(std::max<size_t>(step.inputs.size(), 2), TENON_ABSENT);
  const size_t carried_count = step.inputs.size() - 2;
  require(graph.inputs.size() == step.inputs.size(), "its graph must take {} inputs, not {}",
          step.inputs.size(), graph.inputs.size());
  std::vector<TensorInfo> scanned = scanned_outputs(graph, 1 + carried_count);
  require_outputs(step, graph.outputs.size() - 1);

  Draft draft(scope.budget());
  Scope body(scope, draft);
  const Slots inputs = body.add_inputs(graph);
  const Slots outputs = body.add_graph(graph, inputs);
  step.inputs = joined(step.inputs, draft.captured());
  step.action =
      Loop{draft.finish(inputs, outputs), static_cast<int32_t>(carried_count), std::move(scanned)};
  scope.draft().add_step(std::move(step));
}

// One entry for each scanned input or output: the axis to step along, and whether backwards.
struct Traversal {
  Axes axes;
  Shape backwards;

  Traversal(const Attributes& attributes, std::string_view axes_name,
            std::string_view directions_name, size_t count)
      : axes(attributes.integers(axes_name, Axes(count, 0))),
        backwards(attributes.integers(directions_name, Shape(count, 0))) {
    require(axes.size() == count && backwards.size() == count, "'{}' and '{}' must have {} entries",
            axes_name, directions_name, count);
  }

  Value in_step_order(Builder& b, size_t i, Value x) const {
    return backwards[i] != 0 ? compose::reverse(b, x, {0}) : x;
  }
};

struct Scan {
  size_t state_count;
  Traversal inputs;
  Traversal outputs;
  std::vector<TensorInfo> scanned;
};

// Adds one trip's work on the states and the inputs' slices; gives the states and the outputs'.
using ScanBody = std::function<Slots(Scope& scope, const Slots& inputs)>;

// Gives the number of trips, then the inputs with the steps along their first axis.
Lowering arranging_inputs(const Traversal& traversal) {
  return [traversal](Builder& b, const Values& inputs) {
    const int64_t trips = b.dim(inputs[0], traversal.axes[0]);
    Values arranged{b.scalar(static_cast<double>(trips), TENON_INT64)};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value x = compose::move_axis(b, inputs[i], traversal.axes[i], 0);
      require(b.dim(x, 0) == trips, "scanned inputs have {} and {} steps", trips, b.dim(x, 0));
      arranged.push_back(traversal.in_step_order(b, i, x));
    }
    return arranged;
  };
}

Lowering arranging_outputs(const Scan& scan) {
  return [first = scan.state_count, traversal = scan.outputs](Builder& b, Values outputs) {
    for (size_t i = 0; i < traversal.axes.size(); ++i) {
      Value& y = outputs[first + i];
      y = compose::move_axis(b, traversal.in_step_order(b, i, y), 0, traversal.axes[i]);
    }
    return outputs;
  };
}

// Takes the trip number and the inputs.
Values slices_of_trip(Builder& b, const Values& inputs) {
  Values slices;
  for (size_t i = 1; i < inputs.size(); ++i) slices.push_back(b.gather(inputs[i], inputs[0], 0));
  return slices;
}

void add_scan_as_loop(Scope& scope, Step step, const Scan& scan, const ScanBody& add_body) {
  Draft& outer = scope.draft();
  const Slots states(step.inputs.begin(), step.inputs.begin() + scan.state_count);
  const Slots sequences(step.inputs.begin() + scan.state_count, step.inputs.end());
  const Slots arranged =
      outer.add_glue(sequences, 1 + sequences.size(), arranging_inputs(scan.inputs));

  Draft draft(scope.budget());
  const Slot trip = draft.add_slot();
  const Slot condition = draft.add_slot();
  const Slots carried = draft.add_slots(scan.state_count);
  Slots sliced{trip};
  for (size_t i = 1; i < arranged.size(); ++i) sliced.push_back(draft.capture(arranged[i]));
  Scope body(scope, draft);
  const Slots results =
      add_body(body, joined(carried, draft.add_glue(sliced, sequences.size(), slices_of_trip)));

  const Slots stacked = outer.add_slots(results.size());
  outer.add_step({step.name, "", stacked, step.outputs, arranging_outputs(scan)});
  step.inputs = joined(joined({arranged[0], TENON_ABSENT}, states), draft.captured());
  step.outputs = stacked;
  step.action = Loop{draft.finish(joined({trip, condition}, carried), joined({condition}, results)),
                     static_cast<int32_t>(scan.state_count), scan.scanned};
  outer.add_step(std::move(step));
}

void add_scan(Scope& scope, ResolvedNode node) {
  Step& step = node.step;
  const Attributes& attributes = node.facts.attributes;
  const Graph& graph = attributes.graph("body");
  const bool batched = node.facts.opset < 9;
  if (batched) {
    require(!step.inputs.empty() && step.inputs[0] == TENON_ABSENT,
            "sequence lengths are not supported");
    step.inputs.erase(step.inputs.begin());
  }
  const int64_t input_count = attributes.integer("num_scan_inputs");
  require(input_count >= 1 && input_count <= std::ssize(step.inputs) &&
              std::ranges::count(step.inputs, TENON_ABSENT) == 0,
          "it lacks some of its {} scanned inputs, or a state", input_count);
  const size_t state_count = step.inputs.size() - input_count;
  const std::vector<TensorInfo> scanned = scanned_outputs(graph, state_count);
  require_outputs(step, graph.outputs.size());

  const Scan scan{state_count,
                  {attributes, "scan_input_axes", batched ? "directions" : "scan_input_directions",
                   static_cast<size_t>(input_count)},
                  {attributes, "scan_output_axes", "scan_output_directions", scanned.size()},
                  scanned};
  const ScanBody trip = [&](Scope& body, const Slots& inputs) {
    return body.add_graph(graph, inputs);
  };
  if (!batched) return add_scan_as_loop(scope, std::move(step), scan, trip);

  // In opset 8 everything has a batch axis in front, which an outer scan steps along.
  const Scan batch{0,
                   {{}, "", "", step.inputs.size()},
                   {{}, "", "", graph.outputs.size()},
                   std::vector<TensorInfo>(graph.outputs.size(), {.has_rank = false})};
  const std::string name = step.name;
  add_scan_as_loop(scope, std::move(step), batch, [&](Scope& entry, const Slots& inputs) {
    Slots outputs = entry.draft().add_slots(graph.outputs.size());
    add_scan_as_loop(entry, {.name = name, .inputs = inputs, .outputs = outputs}, scan, trip);
    return outputs;
  });
}

}  // namespace

const std::map<std::string_view, AddControlFlow>& control_flow_operators() {
  static const std::map<std::string_view, AddControlFlow> operators{
      {"If", add_if}, {"Loop", add_loop}, {"Scan", add_scan}};
  return operators;
}

}  // namespace tenon::onnx
