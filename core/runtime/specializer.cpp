#include "core/runtime/specializer.hpp"

#include <algorithm>
#include <fmt/core.h>

#include "core/graph/builder_state.hpp"
#include "core/runtime/as_error.hpp"

namespace tenon {
namespace {

constexpr size_t kInputsDescribed = 8;

// A routine being followed, with the value of each of its slots.
struct Frame : Place {
  explicit Frame(Place place) : Place(place), values(routine->function->slot_names.size()) {}

  bool at_end() const { return index == routine->instructions.size(); }
  const Instruction& instruction() const { return routine->instructions[index]; }
  const std::string& name_of(Slot slot) const { return routine->function->slot_names[slot]; }

  Values get(std::span<const Slot> slots) const {
    Values found;
    found.reserve(slots.size());
    for (const Slot slot : slots) found.push_back(slot == TENON_ABSENT ? Value{} : values[slot]);
    return found;
  }

  Values values;
};

class Specializer {
 public:
  Specializer(const Position& start, std::span<const Datum> live, const Workshop& workshop)
      : state_(workshop.constants) {
    state_.custom_shapes = workshop.custom_shapes;
    const Datum* next = live.data();
    for (const Place& place : start) {
      Frame& frame = frames_.emplace_back(place);
      for (const Slot slot : live_slots(frame, &place != &start.back())) {
        frame.values[slot] = admit(*next++, frame.name_of(slot));
      }
    }
  }

  Specialization run() && {
    while (advance()) {
    }
    result_.graph = std::move(state_.graph);
    return std::move(result_);
  }

 private:
  // An instruction that is under way has taken its inputs already.
  static std::vector<Slot> live_slots(const Frame& frame, bool under_way) {
    return frame.routine->live_slots(frame.index, frame.index + (under_way ? 1 : 0));
  }

  Value admit(const Datum& datum, std::string_view name) {
    if (datum.kind == Datum::Kind::kAbsent) return {};
    if (datum.kind == Datum::Kind::kList) {
      Values items;
      for (const Datum& item : datum.items()) items.push_back(admit(item, name));
      return builder_.list(std::move(items));
    }
    Shape shape(datum.shape().begin(), datum.shape().end());
    if (!datum.constant && !datum.is_read) {
      return state_.add_input(name, datum.encoding, std::move(shape));
    }
    const Value constant = datum.constant
                               ? state_.add_constant(datum.constant)
                               : state_.add_literal({datum.encoding, shape}, datum.data.get());
    state_.set_name(constant, name);
    return constant;
  }

  // Returns false once the graph has ended.
  bool advance() {
    if (frames_.back().at_end()) return leave_routine();
    const Instruction& instruction = frames_.back().instruction();
    const Values inputs = frames_.back().get(instruction.step->inputs);
    if (std::holds_alternative<Loop>(instruction.step->action)) {
      end_at_loop(instruction, inputs);
      return false;
    }
    state_.begin_step(instruction.name);
    try {
      if (const auto* lowering = std::get_if<Lowering>(&instruction.step->action)) {
        complete_instruction((*lowering)(builder_, inputs));
      } else {
        enter_branch(instruction, inputs);
      }
      return true;
    } catch (const DataDependence& dependence) {
      state_.abandon_step();
      end_at_read(dependence.values);
      return false;
    } catch (const std::exception& error) {
      throw Error(
          fmt::format("{}: {}{}", instruction.description(), cause_of(error), describe(inputs)));
    }
  }

  void complete_instruction(const Values& results) {
    Frame& frame = frames_.back();
    const std::vector<Slot>& slots = frame.instruction().outputs;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (slots[i] == TENON_ABSENT) continue;
      if (i >= results.size()) {
        throw Error(fmt::format("it gives {} outputs, so there is none for '{}'", results.size(),
                                frame.name_of(slots[i])));
      }
      frame.values[slots[i]] = results[i];
      state_.set_name(results[i], frame.name_of(slots[i]));
    }
    ++frame.index;
  }

  void enter_branch(const Instruction& branch, const Values& inputs) {
    if (element_count(builder_.shape(inputs[0])) != 1) {
      throw Error("the condition must have one element");
    }
    const bool holds = builder_.read_reals(inputs[0])[0] != 0;
    Frame& callee = frames_.emplace_back(Place{branch.callees[holds ? 0 : 1], 0});
    const std::vector<Slot>& parameters = callee.routine->function->inputs;
    for (size_t i = 0; i < parameters.size(); ++i) callee.values[parameters[i]] = inputs[i + 1];
  }

  bool leave_routine() {
    const Values results = frames_.back().get(frames_.back().routine->outputs);
    frames_.pop_back();
    if (frames_.empty()) {
      give(results);
      return false;
    }
    complete_instruction(results);
    return true;
  }

  void end_at_loop(const Instruction& loop, const Values& inputs) {
    suspend(true);
    give(inputs);
    result_.loop = &loop;
    ++result_.next.back().index;
  }

  void end_at_read(const Values& values) {
    read_ = values;
    suspend(false);
    // Otherwise the next stage would stop at the same place, for ever.
    if (!gives_read_value_) {
      throw Error(frames_.back().instruction().description() +
                  " reads a value that it was not given");
    }
  }

  void suspend(bool under_way) {
    for (const Frame& frame : frames_) {
      give(frame.get(live_slots(frame, under_way || &frame != &frames_.back())));
      result_.next.push_back(frame);
    }
  }

  void give(const Values& values) {
    for (const Value value : values) result_.results.push_back(bind(value));
  }

  Binding bind(Value value) {
    Binding binding;
    if (!value) return binding;
    if (builder_.is_list(value)) {
      binding.datum.kind = Datum::Kind::kList;
      for (const Value item : builder_.items(value)) binding.items.push_back(bind(item));
      return binding;
    }
    binding.datum = Datum::tensor(builder_.encoding(value), builder_.shape(value));
    binding.datum.is_read = std::ranges::count(read_, value) != 0;
    gives_read_value_ |= binding.datum.is_read;
    binding.output = state_.graph.outputs.size();
    state_.add_output(value);
    return binding;
  }

  std::string describe(const Values& inputs) const {
    std::string text;
    for (size_t i = 0; i < inputs.size() && i < kInputsDescribed; ++i) {
      if (!inputs[i] || builder_.is_list(inputs[i])) continue;
      const graph::GraphTensor& tensor = state_.tensor(inputs[i]);
      text += fmt::format("\n  input {}: '{}' {} {}", i, tensor.name, type_name(tensor.type()),
                          to_string(tensor.shape));
    }
    return text;
  }

  Builder::State state_;
  Builder builder_{state_};
  std::vector<Frame> frames_;
  Values read_;
  bool gives_read_value_ = false;
  Specialization result_;
};

}  // namespace

Specialization specialize(const Position& start, std::span<const Datum> live,
                          const Workshop& workshop) {
  return Specializer(start, live, workshop).run();
}

}  // namespace tenon
