// All that one run at a time needs. A session keeps as many as it has had concurrent runs.
#pragma once

#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "core/runtime/outputs.hpp"
#include "core/runtime/stage_runner.hpp"

namespace tenon {

struct EntryPoint {
  const Signature& signature;
  Site* site = nullptr;
};

// Inputs must have passed check_inputs().
class Runner {
 public:
  // `initial_state` is null if the model has no state.
  Runner(Plans& plans, Site* initial_state);

  // As Session::run. A failure leaves the state as it was. `watcher` may be null.
  void run(const EntryPoint& entry, std::span<const TensorView> inputs, Outputs outputs,
           Watcher* watcher);
  // Reads only the inputs' shapes. The first stage is valid until the next call.
  const Stage& prepare(const EntryPoint& entry, std::span<const TensorView> inputs);
  void reset_state() { state_.reset(); }
  void release_memory();

 private:
  void push_arguments(const Signature& signature, std::span<const TensorView> inputs);
  void protect_inputs(std::span<const Tensor> outputs, size_t input_count);
  const Stage& run_to_last_stage(Site& start, size_t base);
  void call(Site& start, size_t base);
  void keep_state(size_t base);

  Site* initial_state_;
  std::pmr::unsynchronized_pool_resource memory_;
  StageRunner stages_;
  // A routine's arguments are the top of the stack, and its results replace them.
  std::vector<Datum> stack_;
  std::optional<std::vector<Datum>> state_;
  Watcher* watcher_ = nullptr;
};

}  // namespace tenon
