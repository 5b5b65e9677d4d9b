#include "core/runtime/routine.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <ranges>
#include <set>
#include <utility>

namespace tenon {
namespace {

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(std::string(rule));
}

void check_nesting(int depth) {
  if (depth > kMaxNesting) {
    throw Error(fmt::format("branches and loops are nested more than {} deep", kMaxNesting));
  }
}

const Function& present(const Function* function) {
  if (function == nullptr) throw Error("a function of the model is missing");
  return *function;
}

// Checks that each slot exists, and is written once and before it is read.
class SlotChecker {
 public:
  explicit SlotChecker(const Function& function)
      : names_(&function.slot_names), written_(names_->size()) {}

  void read(const std::vector<Slot>& slots) const {
    for (const Slot slot : slots) {
      if (exists(slot) && !written_[slot]) fail(slot, "is used before anything computes it");
    }
  }
  void write(const std::vector<Slot>& slots) {
    for (const Slot slot : slots) {
      if (!exists(slot)) continue;
      if (written_[slot]) fail(slot, "is written twice");
      written_[slot] = true;
    }
  }

 private:
  bool exists(Slot slot) const {
    if (slot < TENON_ABSENT || slot >= std::ssize(*names_)) {
      throw Error(fmt::format("there is no tensor {} among {}", slot, names_->size()));
    }
    return slot != TENON_ABSENT;
  }
  [[noreturn]] void fail(Slot slot, std::string_view fault) const {
    throw Error(fmt::format("tensor {} ('{}') {}", slot, (*names_)[slot], fault));
  }

  const std::vector<std::string>* names_;
  std::vector<bool> written_;
};

void check_branch(const Step& step, const Function& branch) {
  require(step.inputs.size() == branch.inputs.size() + 1,
          "its inputs must be a condition and one value for each input of a branch");
  require(step.outputs.size() <= branch.outputs.size(), "it has more outputs than a branch gives");
}

void check_loop(const Step& step, const Loop& loop, const Function& body) {
  require(loop.carried_count >= 0 && step.inputs.size() >= kLoopControls + loop.carried_count,
          "its inputs must be a trip limit, a condition and the carried values");
  require(body.inputs.size() == step.inputs.size(), "its body must have as many inputs as it has");
  const size_t results = loop.carried_count + loop.scanned.size();
  require(body.outputs.size() == kLoopBodyConditions + results,
          "its body must give a condition, the carried values and the scanned values");
  require(step.outputs.size() <= results, "it has more outputs than its body gives");
}

void check_action(const Step& step) {
  if (const auto* branch = std::get_if<Branch>(&step.action)) {
    check_branch(step, present(branch->if_true.get()));
    check_branch(step, present(branch->if_false.get()));
  } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
    check_loop(step, *loop, present(loop->body.get()));
  } else {
    require(std::get<Lowering>(step.action) != nullptr, "it has no lowering");
  }
}

// One for every step, without callees. An unnamed operator is numbered among the operators.
std::vector<Instruction> checked_instructions(const Function& function,
                                              const std::vector<Slot>& outputs,
                                              const std::string& scope) {
  SlotChecker slots(function);
  require(std::ranges::count(function.inputs, TENON_ABSENT) == 0, "a function's input is absent");
  slots.write(function.inputs);
  std::vector<Instruction> instructions;
  instructions.reserve(function.steps.size());
  size_t operators = 0;
  for (const Step& step : function.steps) {
    Instruction& instruction =
        instructions.emplace_back(Instruction{&step, step.name, step.outputs});
    if (step.name.empty()) {
      instruction.name = step.op.empty() ? fmt::format("{}step_{}", scope, instructions.size() - 1)
                                         : fmt::format("{}{}_{}", scope, step.op, operators);
    }
    if (!step.op.empty()) ++operators;
    try {
      slots.read(step.inputs);
      slots.write(step.outputs);
      check_action(step);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", instruction.description(), error.what()));
    }
  }
  slots.read(outputs);
  return instructions;
}

auto present_slots(const std::vector<Slot>& slots) {
  return slots | std::views::filter([](Slot slot) { return slot != TENON_ABSENT; });
}

void drop_unneeded(Routine& routine) {
  std::vector<bool> needed(routine.function->slot_names.size());
  for (const Slot slot : present_slots(routine.outputs)) needed[slot] = true;
  const auto is_idle = [](const Instruction& instruction) {
    return present_slots(instruction.outputs).empty();
  };
  for (Instruction& instruction : routine.instructions | std::views::reverse) {
    for (Slot& slot : instruction.outputs) {
      if (slot != TENON_ABSENT && !needed[slot]) slot = TENON_ABSENT;
    }
    if (is_idle(instruction)) continue;
    for (const Slot slot : present_slots(instruction.step->inputs)) needed[slot] = true;
  }
  std::erase_if(routine.instructions, is_idle);
}

void sink_constants(Routine& routine) {
  std::vector<Instruction> unordered = std::exchange(routine.instructions, {});
  std::vector<Instruction*> deferred(routine.function->slot_names.size());  // by output
  const auto supply = [&](const std::vector<Slot>& slots) {
    for (const Slot slot : present_slots(slots)) {
      Instruction* constant = deferred[slot];
      if (constant == nullptr) continue;
      for (const Slot output : present_slots(constant->outputs)) deferred[output] = nullptr;
      routine.instructions.push_back(std::move(*constant));
    }
  };
  for (Instruction& instruction : unordered) {
    if (instruction.step->inputs.empty()) {
      for (const Slot output : present_slots(instruction.outputs)) deferred[output] = &instruction;
    } else {
      supply(instruction.step->inputs);
      routine.instructions.push_back(std::move(instruction));
    }
  }
  supply(routine.outputs);
}

void trace_lifetimes(Routine& routine) {
  std::vector<size_t> lifetime_of(routine.function->slot_names.size());
  const auto write = [&](const std::vector<Slot>& slots, size_t available_from) {
    for (const Slot slot : present_slots(slots)) {
      lifetime_of[slot] = routine.lifetimes.size();
      routine.lifetimes.push_back({slot, available_from, available_from});
    }
  };
  const auto read = [&](const std::vector<Slot>& slots, size_t index) {
    for (const Slot slot : present_slots(slots)) {
      routine.lifetimes[lifetime_of[slot]].last_read = index;
    }
  };
  write(routine.function->inputs, 0);
  for (size_t i = 0; i < routine.instructions.size(); ++i) {
    read(routine.instructions[i].step->inputs, i);
    write(routine.instructions[i].outputs, i + 1);
  }
  read(routine.outputs, routine.instructions.size());
}

// Functions may be shared, so a small recipe can stand for a vast or very deep graph.
void check_size(Routine& routine) {
  for (const Instruction& instruction : routine.instructions) {
    int64_t largest_callee = 0;
    for (const Routine* callee : instruction.callees) {
      largest_callee = std::max(largest_callee, callee->inlined_steps);
      routine.nesting = std::max(routine.nesting, callee->nesting + 1);
    }
    routine.inlined_steps += 1 + largest_callee;
    if (routine.inlined_steps > kMaxInlinedSteps) {
      throw Error(fmt::format("with its subgraphs in place, the model has more than {} nodes",
                              kMaxInlinedSteps));
    }
  }
  check_nesting(routine.nesting);
}

}  // namespace

std::string Instruction::description() const {
  return step->op.empty() ? fmt::format("node '{}'", name)
                          : fmt::format("node '{}' ({})", name, step->op);
}

std::vector<Slot> Routine::live_slots(size_t written_before, size_t read_from) const {
  std::vector<Slot> slots;
  for (const Lifetime& lifetime : lifetimes) {
    if (lifetime.available_from > written_before) break;
    if (lifetime.last_read >= read_from) slots.push_back(lifetime.slot);
  }
  return slots;
}

const Routine& Routines::add(const Function* function) {
  return add(function, present(function).outputs);
}

const Routine& Routines::add(const Function* function, const std::vector<Slot>& outputs) {
  return add(present(function), outputs, "", 1);
}

const Routine& Routines::add(const Function& function, const std::vector<Slot>& outputs,
                             const std::string& scope, int depth) {
  auto key = std::pair(&function, outputs);
  if (const auto known = routines_.find(key); known != routines_.end()) return known->second;
  check_nesting(depth);

  Routine routine{&function, outputs, checked_instructions(function, outputs, scope)};
  for (Instruction& instruction : routine.instructions) {
    instruction.callees = add_callees(instruction, depth + 1);
  }
  drop_unneeded(routine);
  sink_constants(routine);
  trace_lifetimes(routine);
  check_size(routine);
  return routines_.emplace(std::move(key), std::move(routine)).first->second;
}

std::vector<const Routine*> Routines::add_callees(const Instruction& instruction, int depth) {
  const auto add_callee = [&](const Function& function, std::string_view role) {
    return &add(function, function.outputs, fmt::format("{}/{}/", instruction.name, role), depth);
  };
  if (const auto* branch = std::get_if<Branch>(&instruction.step->action)) {
    return {add_callee(*branch->if_true, "then"), add_callee(*branch->if_false, "else")};
  }
  if (const auto* loop = std::get_if<Loop>(&instruction.step->action)) {
    return {add_callee(*loop->body, "body")};
  }
  return {};
}

std::vector<std::string> Routines::node_names() const {
  std::vector<std::string> names;
  for (const auto& [key, routine] : routines_) {
    for (const Instruction& instruction : routine.instructions) {
      if (!instruction.step->inputs.empty()) names.push_back(instruction.name);
    }
  }
  return names;
}

std::map<std::string, int64_t> Routines::operator_counts() const {
  std::set<const Function*> functions;
  for (const auto& [key, routine] : routines_) functions.insert(routine.function);
  std::map<std::string, int64_t> counts;
  for (const Function* function : functions) {
    for (const Step& step : function->steps) {
      if (!step.op.empty()) ++counts[step.op];
    }
  }
  return counts;
}

}  // namespace tenon
