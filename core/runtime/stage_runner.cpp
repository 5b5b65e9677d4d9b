#include "core/runtime/stage_runner.hpp"

namespace tenon {

const Stage& StageRunner::select(Site& site, std::span<const Datum> live) {
  key_.clear();
  append_key(live, key_);
  if (site.number >= ready_.size()) ready_.resize(site.number + 1);
  Recent<Ready>& recent = ready_[site.number];
  current_ = recent.find(key_);
  if (current_ == nullptr) {
    const std::shared_ptr<const Stage> stage = plans_->stage(site, key_, live);
    current_ = &recent.add(key_, {stage}, stage->footprint);
  }
  if (!current_->instance) {
    const size_t needed = current_->stage->executable.arena_bytes();
    if (!arena_ || arena_->size() < needed) grow_arena(needed);
    set_up(*current_);
  }
  return *current_->stage;
}

void StageRunner::set_up(Ready& ready) const {
  ready.instance.emplace(ready.stage->executable, arena_->data());
}

void StageRunner::grow_arena(size_t bytes) {
  // Instances are bound to the arena, so they move with it. Headroom keeps that rare.
  if (arena_) bytes = std::max(bytes, arena_->size() + arena_->size() / 2);
  if (bytes >= kHugePageBytes / 2) bytes = round_up(bytes, kHugePageBytes);
  std::vector<Ready*> moved;
  for (Recent<Ready>& recent : ready_) {
    recent.for_each([&](Ready& ready) {
      if (ready.instance) moved.push_back(&ready);
      ready.instance.reset();
    });
  }
  arena_.emplace(bytes);
  for (Ready* ready : moved) set_up(*ready);
}

void StageRunner::take_inputs(std::span<const Datum> live) {
  for (const Datum& value : live) {
    if (!value.is_tensor()) {
      take_inputs(value.items());
    } else if (!value.constant && !value.is_read) {
      ports_.push_back(value.data);
    }
  }
}

Datum StageRunner::result_of(const Binding& binding) const {
  if (binding.datum.kind == Datum::Kind::kList) {
    const size_t count = binding.items.size();
    auto items =
        std::allocate_shared<Datum[]>(std::pmr::polymorphic_allocator<Datum>(memory_), count);
    for (size_t i = 0; i < count; ++i) items.get()[i] = result_of(binding.items[i]);
    return Datum::list(std::move(items), count);
  }
  Datum result = binding.datum;
  if (const Port port = current_->stage->port_of(binding); port != kNoPort) {
    result.data = ports_[port];
  }
  return result;
}

void StageRunner::run(std::vector<Datum>& stack, size_t base, std::span<const Tensor> destinations,
                      Profiler* profiler) {
  const Stage& stage = *current_->stage;
  const std::vector<size_t>& port_bytes = stage.executable.port_bytes();
  ports_.clear();
  take_inputs(std::span(stack).subspan(base));
  const Port first_output = static_cast<Port>(ports_.size());
  ports_.resize(port_bytes.size());
  for (size_t i = 0; i < destinations.size(); ++i) {
    const Port port = stage.port_of(stage.results[i]);
    if (port >= first_output) ports_[port] = borrow(destinations[i].data());
  }
  for (size_t port = first_output; port < ports_.size(); ++port) {
    if (!ports_[port]) ports_[port] = allocate_elements(port_bytes[port], *memory_);
  }

  current_->instance->run(ports_, profiler);

  stack.resize(base);
  for (const Binding& result : stage.results) stack.push_back(result_of(result));
  ports_.clear();
}

void StageRunner::clear() {
  current_ = nullptr;
  ports_.clear();
  ready_.clear();
  arena_.reset();
}

}  // namespace tenon
