// Runtime: what hosts can ask of the backends without a session.
#include <algorithm>
#include <fmt/core.h>

#include "core/passes/optimize.hpp"
#include "core/runtime/as_error.hpp"
#include "core/runtime/explanation.hpp"
#include "core/runtime/input_check.hpp"
#include "core/runtime/model_state.hpp"
#include "core/runtime/runtime_state.hpp"
#include "core/runtime/specializer.hpp"
#include "core/runtime/trial.hpp"

namespace tenon {
namespace {

const Backend* find_chosen(const Runtime::State& state, std::string_view name) {
  const auto found = std::ranges::find(state.chosen, name, &Backend::name);
  return found == state.chosen.end() ? nullptr : found->get();
}

Plan survey_of(const Runtime::State& runtime, Model::State& model, size_t entry,
               std::span<const TensorView> inputs) {
  const Workshop workshop{model.weights.constants, &runtime.custom_shapes};
  std::vector<Datum> arguments;
  arguments.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    arguments.push_back(Datum::tensor(model.signatures[entry].inputs[i].encoding, inputs[i].shape));
  }
  append_made_up_state(model.initial_state, workshop, arguments);
  Specialization stage = specialize({{model.entries[entry], 0}}, arguments, workshop);
  passes::optimize(stage.graph, workshop.constants);

  const graph::GraphView whole(stage.graph);
  const planner::Assignment assignment = runtime.assign(stage.graph, whole);
  const std::vector<int> backends = assignment.choose();
  Plan plan = explain(stage.graph, planner::partition(stage.graph, backends),
                      assignment.decisions(backends), runtime.chosen);
  plan.complete = stage.next.empty();
  return plan;
}

}  // namespace

std::string_view version() { return TENON_VERSION; }

Runtime::Runtime(const Config& config)
    : state_(as_error([&] { return std::make_shared<State>(config); })) {}

int Runtime::threads() const { return state_->config.threads; }

std::vector<BackendInfo> Runtime::chosen() const {
  std::vector<BackendInfo> infos(state_->chosen.size());
  std::ranges::transform(state_->chosen, infos.begin(), &Backend::info);
  return infos;
}

std::vector<BackendInfo> Runtime::backends() const {
  std::vector<BackendInfo> infos;
  for (const PluginLibrary& plugin : state_->plugins) {
    try {
      const Backend* opened = plugin.failure.empty() ? find_chosen(*state_, plugin.name) : nullptr;
      infos.push_back(opened ? opened->info()
                             : Backend(plugin, state_->config, state_->disk_cache).info());
    } catch (const Error& error) {
      infos.push_back({plugin.name, plugin.path, false, error.what()});
    }
  }
  return infos;
}

Tensor Runtime::allocate(std::string_view backend, Type type, Shape shape) const {
  const Backend* owner = find_chosen(*state_, backend);
  if (owner == nullptr)
    throw Error(fmt::format("backend '{}' is not one of those chosen", backend));
  if (owner->device() == nullptr)
    throw Error(fmt::format("backend '{}' has no memory of its own", backend));
  // The buffer goes first, while its backend is still open.
  const auto held = std::make_shared<std::pair<std::shared_ptr<State>, std::shared_ptr<void>>>(
      state_, owner->allocate(byte_count(type, element_count(shape))));
  return {type, std::move(shape), {held, held->second.get()}, owner};
}

Plan Runtime::survey(const Model& model, const std::vector<Shape>& input_shapes,
                     std::string_view signature) const {
  const size_t entry = find_signature(model.signatures(), signature);
  const std::vector<TensorView> inputs =
      checked_placeholders(model.signatures()[entry], input_shapes);
  return as_error([&] { return survey_of(*state_, *model.state_, entry, inputs); });
}

}  // namespace tenon
