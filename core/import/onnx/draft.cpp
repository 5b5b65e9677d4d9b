#include "core/import/onnx/draft.hpp"

#include "core/compose/checks.hpp"

namespace tenon::onnx {
namespace {

// Keeps the given order, except that a step moves up to just before the first that needs it.
std::vector<Step> in_dependency_order(std::vector<Step> steps,
                                      const std::vector<std::string>& names) {
  constexpr size_t kNone = SIZE_MAX;
  std::vector<size_t> producers(names.size(), kNone);
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const Slot output : steps[step].outputs) {
      if (output != TENON_ABSENT) producers[output] = step;
    }
  }
  enum class Progress : uint8_t { kUnseen, kWaiting, kPlaced };
  struct Visit {
    size_t step;
    size_t next_input = 0;
  };
  std::vector<Progress> progress(steps.size());
  std::vector<Visit> path;
  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  for (size_t root = 0; root < steps.size(); ++root) {
    if (progress[root] == Progress::kUnseen) path.push_back({root});
    while (!path.empty()) {
      Visit& visit = path.back();
      Step& step = steps[visit.step];
      progress[visit.step] = Progress::kWaiting;
      if (visit.next_input == step.inputs.size()) {
        progress[visit.step] = Progress::kPlaced;
        ordered.push_back(std::move(step));
        path.pop_back();
        continue;
      }
      const Slot input = step.inputs[visit.next_input++];
      const size_t producer = input == TENON_ABSENT ? kNone : producers[input];
      if (producer == kNone || progress[producer] == Progress::kPlaced) continue;
      compose::require(progress[producer] == Progress::kUnseen,
                       "the graph has a cycle: tensor '{}' depends on itself", names[input]);
      path.push_back({producer});
    }
  }
  return ordered;
}

}  // namespace

void Budget::spend(size_t bytes) {
  constexpr size_t kRecordBytes = 32;
  spent_ += kRecordBytes + bytes;
  compose::require(spent_ <= limit_, "the model's functions expand to more than {} bytes", limit_);
}

Slot Draft::add_slot(std::string name) {
  budget_->spend(name.size());
  compose::require(function_.slot_names.size() < INT32_MAX, "the graph has too many tensors");
  function_.slot_names.push_back(std::move(name));
  return static_cast<Slot>(function_.slot_names.size() - 1);
}

Slots Draft::add_slots(size_t count) {
  Slots slots(count);
  for (Slot& slot : slots) slot = add_slot();
  return slots;
}

void Draft::add_step(Step step) {
  budget_->spend(step.name.size() + (step.inputs.size() + step.outputs.size()) * sizeof(Slot));
  function_.steps.push_back(std::move(step));
}

Slots Draft::add_glue(Slots inputs, size_t output_count, Lowering lowering) {
  Slots outputs = add_slots(output_count);
  add_step({.inputs = std::move(inputs), .outputs = outputs, .action = std::move(lowering)});
  return outputs;
}

Slot Draft::capture(Slot outer, std::string name) {
  const auto [entry, is_new] = inner_of_.try_emplace(outer);
  if (is_new) {
    entry->second = add_slot(std::move(name));
    captured_outer_.push_back(outer);
    captured_inner_.push_back(entry->second);
  }
  return entry->second;
}

std::shared_ptr<const Function> Draft::finish(Slots inputs, Slots outputs) {
  function_.inputs = std::move(inputs);
  function_.inputs.insert(function_.inputs.end(), captured_inner_.begin(), captured_inner_.end());
  function_.outputs = std::move(outputs);
  function_.steps = in_dependency_order(std::move(function_.steps), function_.slot_names);
  return std::make_shared<const Function>(std::move(function_));
}

}  // namespace tenon::onnx
