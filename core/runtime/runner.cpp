#include "core/runtime/runner.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>

#include "core/runtime/input_check.hpp"
#include "core/runtime/loop_frame.hpp"

namespace tenon {
namespace {

// Tensors above the largest block that the library pools (4 MiB) come from the heap each time.
constexpr std::pmr::pool_options kPoolOptions{.max_blocks_per_chunk = 16,
                                              .largest_required_pool_block = SIZE_MAX / 2};

bool overlaps(const void* data, size_t bytes, const Tensor& tensor) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  const auto other = reinterpret_cast<uintptr_t>(tensor.data());
  return other != 0 && other < begin + bytes && begin < other + tensor.bytes();
}

bool overlaps_any(const void* data, size_t bytes, std::span<const Tensor> tensors) {
  return std::ranges::any_of(tensors,
                             [&](const Tensor& one) { return overlaps(data, bytes, one); });
}

bool is_aligned(const void* data, Type type) {
  return reinterpret_cast<uintptr_t>(data) % byte_count(type, 1) == 0;
}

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

// Leaves a tensor for each result, and keeps those that can be written in place.
void fit_outputs(const Signature& signature, const Stage& stage, std::vector<Tensor>& outputs) {
  outputs.resize(signature.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Datum& result = stage.results[i].datum;
    if (!result.is_tensor()) {
      throw Error(fmt::format("output '{}' must be a tensor, but is {}", signature.outputs[i].name,
                              result.description()));
    }
    Tensor& output = outputs[i];
    const Type type = result.encoding.type;
    if (output.data() == nullptr || output.type() != type || !is_aligned(output.data(), type) ||
        !std::ranges::equal(output.shape(), result.shape()) ||
        overlaps_any(output.data(), result.bytes(), std::span(outputs).first(i))) {
      output = Tensor(type, Shape(result.shape().begin(), result.shape().end()));
    }
  }
}

}  // namespace

Runner::Runner(Plans& plans, Site* initial_state)
    : initial_state_(initial_state), memory_(kPoolOptions), stages_(plans, memory_) {}

void Runner::run(const EntryPoint& entry, std::span<const TensorView> inputs,
                 std::vector<Tensor>& outputs, Profiler* profiler) {
  push_arguments(entry.signature, inputs);
  protect_inputs(inputs, outputs);
  profiler_ = profiler;
  const Stage* last = blaming_overrides(entry.signature, inputs,
                                        [&] { return &run_to_last_stage(*entry.site, 0); });
  fit_outputs(entry.signature, *last, outputs);
  stages_.run(stack_, 0, outputs, profiler);

  // What is not in place yet is an input, a constant, a repeat or an earlier stage's result.
  for (size_t i = 0; i < outputs.size(); ++i) {
    const void* elements = stack_[i].data.get();
    if (elements != outputs[i].data() && outputs[i].bytes() != 0) {
      std::memcpy(outputs[i].data(), elements, outputs[i].bytes());
    }
  }
  if (initial_state_ != nullptr) keep_state(outputs.size());
  stack_.clear();
}

Plan Runner::prepare(const EntryPoint& entry, std::span<const TensorView> inputs) {
  push_arguments(entry.signature, inputs);
  const Stage* first = blaming_overrides(entry.signature, inputs,
                                         [&] { return &stages_.select(*entry.site, stack_); });
  return {first->executable.explain(), first->executable.arena_bytes(), first->next == nullptr};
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
  profiler_ = nullptr;
  if (initial_state_ != nullptr && !state_) {
    call(*initial_state_, 0);
    keep_state(0);
    stack_.clear();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    stack_.push_back(Datum::tensor(signature.inputs[i].encoding, inputs[i].shape));
    stack_.back().data = borrow(inputs[i].data);
  }
  if (state_) stack_.insert(stack_.end(), state_->begin(), state_->end());
}

// An input may be the last run's output, which this run overwrites or frees.
void Runner::protect_inputs(std::span<const TensorView> inputs, std::span<const Tensor> outputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const void* data = inputs[i].data;
    const size_t bytes = stack_[i].bytes();
    if (data == nullptr && bytes != 0) throw Error(fmt::format("input {} has no data", i));
    if (bytes == 0 || !is_aligned(data, inputs[i].type) || overlaps_any(data, bytes, outputs)) {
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
    stages_.run(stack_, base, {}, profiler_);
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
  stages_.run(stack_, base, {}, profiler_);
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
