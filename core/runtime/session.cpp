// Session: checks each call and hands it to a runner.
#include "core/runtime/as_error.hpp"
#include "core/runtime/input_check.hpp"
#include "core/runtime/model_state.hpp"
#include "core/runtime/profiler.hpp"
#include "core/runtime/runner_pool.hpp"
#include "core/runtime/tracer.hpp"
#include "core/runtime/trial.hpp"

namespace tenon {

struct Session::State {
  State(std::shared_ptr<Plans> shared_plans, Model::State& model, const SessionOptions& options)
      : plans(std::move(shared_plans)),
        signatures(model.signatures),
        runners(*plans, model.initial_state ? &plans->entry_of(*model.initial_state) : nullptr) {
    plans->check_fit();
    std::vector<const Routine*> routines = model.entries;
    if (!options.outputs.empty()) {
      auto [signature, routine] = model.with_outputs(options.outputs);
      signatures[0] = std::move(signature);
      routines[0] = routine;
    }
    for (size_t i = 0; i < signatures.size(); ++i) {
      // The model could not see past a custom operator.
      infer_outputs(signatures[i], *routines[i], model.initial_state, plans->workshop());
      entries.push_back({signatures[i], &plans->entry_of(*routines[i])});
    }
  }

  const EntryPoint& entry(std::string_view name) const {
    return entries[find_signature(signatures, name)];
  }

  void run(std::string_view signature, std::span<const TensorView> inputs, Outputs outputs,
           Watcher* watcher = nullptr) {
    const EntryPoint& chosen = entry(signature);
    check_inputs(chosen.signature, inputs);
    as_error([&] { RunnerPool::Lease(runners)->run(chosen, inputs, outputs, watcher); });
  }

  // Gives what `use` makes of the first stage.
  template <class Use>
  auto prepare(std::string_view signature, std::span<const Shape> shapes, const Use& use) {
    const EntryPoint& chosen = entry(signature);
    const std::vector<TensorView> inputs = checked_placeholders(chosen.signature, shapes);
    return as_error([&] { return use(RunnerPool::Lease(runners)->prepare(chosen, inputs)); });
  }

  std::shared_ptr<Plans> plans;
  std::vector<Signature> signatures;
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
  state_->prepare("", shapes, [](const Stage&) {});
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
  state_->run(signature, inputs, Outputs(outputs));
  return outputs;
}

void Session::run(std::span<const TensorView> inputs, std::vector<Tensor>& outputs,
                  std::string_view signature) const {
  state_->run(signature, inputs, Outputs(outputs));
}

void Session::run_into(std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                       std::string_view signature) const {
  state_->run(signature, inputs, Outputs(outputs));
}

Plan Session::prepare(const std::vector<Shape>& input_shapes, std::string_view signature) const {
  return state_->prepare(signature, input_shapes, [](const Stage& first) {
    Plan plan = first.executable.explain();
    plan.complete = first.next == nullptr;
    return plan;
  });
}

std::vector<Span> Session::profile(const std::vector<TensorView>& inputs,
                                   std::string_view signature) const {
  std::vector<Tensor> outputs;
  Profiler profiler;
  state_->run(signature, inputs, Outputs(outputs), &profiler);
  return std::move(profiler).finish();
}

void Session::trace(const std::vector<TensorView>& inputs, const Tracer::Visit& visit,
                    std::string_view signature) const {
  std::vector<Tensor> outputs;
  Tracer tracer(state_->plans->model().weights, visit);
  state_->run(signature, inputs, Outputs(outputs), &tracer);
}

void Session::reset_state() const { RunnerPool::Lease(state_->runners)->reset_state(); }

void Session::release_memory() const {
  as_error([&] { state_->runners.release_idle_memory(); });
  state_->plans->release_unused();
  trim_heap();
}

}  // namespace tenon
