#include "core/runtime/model_state.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unordered_map>

#include "core/runtime/plans.hpp"
#include "core/runtime/trial.hpp"

namespace tenon {
namespace {

void check_declaration(const TensorInfo& input) {
  if (input.shape.size() > TENON_MAX_RANK ||
      std::ranges::any_of(input.shape, [](int64_t size) { return size < kFreeDimension; })) {
    throw Error(fmt::format("input '{}' must have at most {} axes and no negative size", input.name,
                            +TENON_MAX_RANK));
  }
}

}  // namespace

Model::State::State(Recipe source) : recipe(std::move(source)) {
  if (recipe.entries.empty()) throw Error("the model has no graph to run");
  if (recipe.initial_state) {
    initial_state = &routines_.add(recipe.initial_state.get());
    if (!recipe.initial_state->inputs.empty()) throw Error("the initial state cannot take inputs");
  }
  for (const Entry& entry : recipe.entries) add_entry(entry);
  operator_counts = routines_.operator_counts();
}

void Model::State::add_entry(const Entry& entry) {
  const Routine& routine = routines_.add(entry.function.get());
  const size_t states = initial_state == nullptr ? 0 : initial_state->outputs.size();
  if (entry.function->inputs.size() != entry.inputs.size() + states ||
      entry.function->outputs.size() != entry.outputs.size() + states) {
    throw Error(
        fmt::format("signature '{}' has {} inputs, {} outputs and {} states, but its function "
                    "takes {} and gives {}",
                    entry.name, entry.inputs.size(), entry.outputs.size(), states,
                    entry.function->inputs.size(), entry.function->outputs.size()));
  }
  std::ranges::for_each(entry.inputs, check_declaration);
  entries.push_back(&routine);
  signatures.push_back({entry.name, entry.inputs, entry.outputs});
  infer_outputs(signatures.back(), routine, initial_state, {weights.constants});
}

Model::State::Callable Model::State::with_outputs(const std::vector<std::string>& names) {
  const Function& function = *entries[0]->function;
  const Signature& usual = signatures[0];

  // A name may have several slots, if its tensor is written again. The last one counts.
  std::unordered_map<std::string_view, Slot> slot_of;
  const auto learn = [&](const std::vector<Slot>& slots) {
    for (const Slot slot : slots) {
      if (slot != TENON_ABSENT) slot_of[function.slot_names[slot]] = slot;
    }
  };
  learn(function.inputs);
  for (const Step& step : function.steps) learn(step.outputs);
  slot_of.erase("");

  Callable callable{{usual.name, usual.inputs, {}}};
  std::vector<Slot> slots;
  for (const std::string& name : names) {
    const auto declared = std::ranges::find(usual.outputs, name, &TensorInfo::name);
    if (declared != usual.outputs.end()) {
      callable.signature.outputs.push_back(*declared);
      slots.push_back(function.outputs[declared - usual.outputs.begin()]);
    } else if (slot_of.contains(name)) {
      callable.signature.outputs.push_back({.name = name, .has_rank = false});
      slots.push_back(slot_of[name]);
    } else {
      throw Error(fmt::format("the model has no tensor named '{}'", name));
    }
  }
  const auto next_states = function.outputs.begin() + std::ssize(usual.outputs);
  slots.insert(slots.end(), next_states, function.outputs.end());

  const std::lock_guard lock(mutex_);
  callable.routine = &routines_.add(&function, slots);
  infer_outputs(callable.signature, *callable.routine, initial_state, {weights.constants});
  return callable;
}

std::vector<std::string> Model::State::node_names() {
  const std::lock_guard lock(mutex_);
  return routines_.node_names();
}

std::shared_ptr<Plans> Model::State::plans_on(
    const std::shared_ptr<const Runtime::State>& runtime) {
  const std::lock_guard lock(mutex_);
  std::erase_if(plans_, [](const auto& item) { return item.second.expired(); });
  std::weak_ptr<Plans>& known = plans_[runtime.get()];
  std::shared_ptr<Plans> plans = known.lock();
  if (!plans) known = plans = std::make_shared<Plans>(shared_from_this(), runtime);
  return plans;
}

}  // namespace tenon
