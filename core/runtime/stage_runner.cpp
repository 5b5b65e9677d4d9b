#include "core/runtime/stage_runner.hpp"

#include "core/runtime/watcher.hpp"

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
      const Port port = static_cast<Port>(ports_.size());
      if (value.device == nullptr || value.device == current_->stage->executable.device_of(port)) {
        ports_.push_back({value.data, value.device});
      } else {
        Datum fetched = value;
        copy_elements(fetched, *memory_);
        ports_.push_back({fetched.data});
      }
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
    result.data = ports_[port].data;
    result.device = ports_[port].device;
  }
  return result;
}

void StageRunner::run(std::vector<Datum>& stack, size_t base, Watcher* watcher) {
  ports_.clear();
  take_inputs(std::span(stack).subspan(base));
  run_on_ports(stack, base, watcher);
}

void StageRunner::run_last(std::vector<Datum>& stack, std::span<const Tensor> outputs,
                           Watcher* watcher) {
  const Stage& stage = *current_->stage;
  const Executable& executable = stage.executable;
  ports_.clear();
  take_inputs(stack);
  ports_.resize(executable.port_bytes().size());
  // State comes last and goes first, so that it stays on its device even if it is an output too.
  for (size_t i = stage.results.size(); i-- > 0;) {
    const Port port = stage.port_of(stage.results[i]);
    if (port < std::ssize(executable.graph().inputs) || ports_[port].data) continue;
    const Device* device = executable.device_of(port);
    if (i >= outputs.size()) {
      if (device != nullptr)
        ports_[port] = {state_buffers_.take(*device, executable.port_bytes()[port]), device};
    } else if (outputs[i].device() == nullptr || outputs[i].device() == device) {
      ports_[port] = {borrow(outputs[i].data()), outputs[i].device()};
    }
  }
  run_on_ports(stack, 0, watcher);
}

// Allocates each output that has no place yet.
void StageRunner::run_on_ports(std::vector<Datum>& stack, size_t base, Watcher* watcher) {
  const Stage& stage = *current_->stage;
  const std::vector<size_t>& port_bytes = stage.executable.port_bytes();
  ports_.resize(port_bytes.size());
  for (size_t port = stage.executable.graph().inputs.size(); port < ports_.size(); ++port) {
    if (!ports_[port].data) ports_[port].data = allocate_elements(port_bytes[port], *memory_);
  }

  if (watcher != nullptr) watcher->begin_stage(stage.executable, ports_);
  current_->instance->run(ports_, watcher);

  stack.resize(base);
  for (const Binding& result : stage.results) stack.push_back(result_of(result));
  ports_.clear();
}

void StageRunner::clear() {
  current_ = nullptr;
  ports_.clear();
  state_buffers_.clear();
  ready_.clear();
  arena_.reset();
}

}  // namespace tenon
