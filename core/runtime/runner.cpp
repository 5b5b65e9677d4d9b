#include "core/runtime/runner.hpp"

#include <fmt/core.h>

#include "core/runtime/input_check.hpp"
#include "core/runtime/loop_frame.hpp"

namespace tenon {
namespace {

// Tensors above the largest block that the library pools (4 MiB) come from the heap each time.
constexpr std::pmr::pool_options kPoolOptions{.max_blocks_per_chunk = 16,
                                              .largest_required_pool_block = SIZE_MAX / 2};

// If the graph does not allow a size that the caller overrode, that is the first thing to say.
template <class Planning>
const Stage* blaming_overrides(const Signature& signature, std::span<const TensorView> inputs,
                               const Planning& plan) {
  try {
    return plan();
  } catch (const Error& error) {
    throw Error(describe_overrides(signature, inputs) + error.what());
  }
}

}  // namespace

Runner::Runner(Plans& plans, Site* initial_state)
    : initial_state_(initial_state), memory_(kPoolOptions), stages_(plans, memory_) {}

void Runner::run(const EntryPoint& entry, std::span<const TensorView> inputs, Outputs outputs,
                 Watcher* watcher) {
  push_arguments(entry.signature, inputs);
  protect_inputs(outputs.tensors(), inputs.size());
  watcher_ = watcher;
  const Stage* last = blaming_overrides(entry.signature, inputs,
                                        [&] { return &run_to_last_stage(*entry.site, 0); });
  outputs.fit(entry.signature, last->results);
  const std::span<const Tensor> tensors = outputs.tensors();
  stages_.run_last(stack_, tensors, watcher);

  // What is not in place yet is an input, a constant, a repeat, an earlier stage's result, or
  // in another memory.
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Datum& result = stack_[i];
    if (result.data.get() != tensors[i].data() || result.device != tensors[i].device()) {
      tensors[i].assign(result.view());
    }
  }
  if (initial_state_ != nullptr) keep_state(tensors.size());
  stack_.clear();
}

const Stage& Runner::prepare(const EntryPoint& entry, std::span<const TensorView> inputs) {
  push_arguments(entry.signature, inputs);
  return *blaming_overrides(entry.signature, inputs,
                            [&] { return &stages_.select(*entry.site, stack_); });
}

void Runner::release_memory() {
  stack_.clear();
  stages_.clear();
  if (state_) {
    for (Datum& value : *state_) {
      if (value.is_tensor()) copy_elements(value, *std::pmr::new_delete_resource());
    }
  }
  memory_.release();
}

void Runner::push_arguments(const Signature& signature, std::span<const TensorView> inputs) {
  // A run that failed leaves these behind.
  stack_.clear();
  watcher_ = nullptr;
  if (initial_state_ != nullptr && !state_) {
    call(*initial_state_, 0);
    keep_state(0);
    stack_.clear();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    stack_.push_back(Datum::tensor(signature.inputs[i].encoding, inputs[i].shape));
    stack_.back().data = borrow(inputs[i].data);
    stack_.back().device = inputs[i].device;
  }
  if (state_) stack_.insert(stack_.end(), state_->begin(), state_->end());
}

// An input may be the last run's output, which this run overwrites or frees.
void Runner::protect_inputs(std::span<const Tensor> outputs, size_t input_count) {
  for (size_t i = 0; i < input_count; ++i) {
    const TensorView input = stack_[i].view();
    const size_t bytes = stack_[i].bytes();
    if (input.data == nullptr && bytes != 0) throw Error(fmt::format("input {} has no data", i));
    if (bytes == 0 || !is_aligned(input) || overlaps_any(input, bytes, outputs)) {
      copy_elements(stack_[i], memory_);
    }
  }
}

// Runs every stage but the last, which it selects.
const Stage& Runner::run_to_last_stage(Site& start, size_t base) {
  for (Site* site = &start;;) {
    const Stage& stage = stages_.select(*site, std::span(stack_).subspan(base));
    if (stage.next == nullptr) return stage;
    site = stage.next;
    for (Datum& value : std::span(stack_).subspan(base)) {
      if (value.device != nullptr) copy_elements(value, memory_);
    }
    stages_.run(stack_, base, watcher_);
    if (stage.loop == nullptr) continue;

    Site& body = *stage.loop_body;
    LoopFrame loop(*stage.loop, stack_, memory_);
    while (loop.begin_trip()) {
      call(body, loop.body_base());
      loop.end_trip();
    }
    loop.finish();
  }
}

void Runner::call(Site& start, size_t base) {
  run_to_last_stage(start, base);
  stages_.run(stack_, base, watcher_);
}

void Runner::keep_state(size_t base) {
  const std::span values = std::span(stack_).subspan(base);
  for (Datum& value : values) {
    if (value.kind == Datum::Kind::kList) throw Error("a model's state cannot be a list");
    // So that the first run has the same plan as the rest.
    value.constant = nullptr;
    if (value.is_tensor() && is_borrowed(value.data)) copy_elements(value, memory_);
  }
  if (!state_) state_.emplace();
  state_->assign(values.begin(), values.end());
}

}  // namespace tenon
