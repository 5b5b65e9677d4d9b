// Session: checks each call and hands it to a runner.
#include <fmt/core.h>

#include "core/runtime/as_error.hpp"
#include "core/runtime/input_check.hpp"
#include "core/runtime/model_state.hpp"
#include "core/runtime/profiler.hpp"
#include "core/runtime/runner_pool.hpp"

namespace tenon {

struct Session::State {
  State(std::shared_ptr<Plans> shared_plans, Model::State& model, const SessionOptions& options)
      : plans(std::move(shared_plans)),
        runners(*plans, model.initial_state ? &plans->entry_of(*model.initial_state) : nullptr) {
    for (size_t i = 0; i < model.signatures.size(); ++i) {
      entries.push_back({model.signatures[i], &plans->entry_of(*model.entries[i])});
    }
    if (!options.outputs.empty()) {
      auto [signature, routine] = model.with_outputs(options.outputs);
      entries[0] = {std::move(signature), &plans->entry_of(*routine)};
    }
  }

  const EntryPoint& entry(std::string_view name) const {
    if (name.empty()) return entries[0];
    for (const EntryPoint& entry : entries) {
      if (entry.signature.name == name) return entry;
    }
    std::string known;
    for (const EntryPoint& entry : entries) {
      known += fmt::format("{}'{}'", known.empty() ? "" : ", ", entry.signature.name);
    }
    throw Error(fmt::format("the model has no signature '{}'; it has {}", name, known));
  }

  void run(std::string_view signature, std::span<const TensorView> inputs,
           std::vector<Tensor>& outputs, Profiler* profiler) {
    const EntryPoint& chosen = entry(signature);
    check_inputs(chosen.signature, inputs);
    as_error([&] { RunnerPool::Lease(runners)->run(chosen, inputs, outputs, profiler); });
  }

  std::shared_ptr<Plans> plans;
  std::vector<EntryPoint> entries;
  RunnerPool runners;
};

Session::Session(const Runtime& runtime, const Model& model, const SessionOptions& options)
    : state_(as_error([&] {
        return std::make_shared<State>(model.state_->plans_on(runtime.state_), *model.state_,
                                       options);
      })) {
  if (!has_fixed_shapes(inputs())) return;
  std::vector<Shape> shapes;
  for (const TensorInfo& input : inputs()) shapes.push_back(input.shape);
  prepare(shapes);
}

const std::vector<TensorInfo>& Session::inputs(std::string_view signature) const {
  return state_->entry(signature).signature.inputs;
}

const std::vector<TensorInfo>& Session::outputs(std::string_view signature) const {
  return state_->entry(signature).signature.outputs;
}

std::vector<Tensor> Session::run(const std::vector<TensorView>& inputs,
                                 std::string_view signature) const {
  std::vector<Tensor> outputs;
  state_->run(signature, inputs, outputs, nullptr);
  return outputs;
}

void Session::run(std::span<const TensorView> inputs, std::vector<Tensor>& outputs,
                  std::string_view signature) const {
  state_->run(signature, inputs, outputs, nullptr);
}

Plan Session::prepare(const std::vector<Shape>& input_shapes, std::string_view signature) const {
  const EntryPoint& entry = state_->entry(signature);
  check_input_count(entry.signature, input_shapes.size());
  std::vector<TensorView> inputs(input_shapes.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = {entry.signature.inputs[i].encoding.type, input_shapes[i]};
  }
  check_inputs(entry.signature, inputs);
  return as_error([&] { return RunnerPool::Lease(state_->runners)->prepare(entry, inputs); });
}

std::vector<Span> Session::profile(const std::vector<TensorView>& inputs,
                                   std::string_view signature) const {
  std::vector<Tensor> outputs;
  Profiler profiler;
  state_->run(signature, inputs, outputs, &profiler);
  return std::move(profiler).finish();
}

void Session::reset_state() const { RunnerPool::Lease(state_->runners)->reset_state(); }

void Session::release_memory() const {
  as_error([&] { state_->runners.release_idle_memory(); });
  state_->plans->release_unused();
  trim_heap();
}

}  // namespace tenon
