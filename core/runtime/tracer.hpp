// Shows each node of a run on its own.
#pragma once

#include <functional>

#include "core/runtime/watcher.hpp"

namespace tenon {

// Before a stage runs, it runs the stage's nodes one by one, each as a program of its own.
class Tracer final : public Watcher {
 public:
  using Visit = std::function<void(const TracedNode&)>;

  Tracer(Weights& weights, const Visit& visit) : weights_(&weights), visit_(&visit) {}

  void begin_stage(const Executable& executable, std::span<const Elements> ports) override;

 private:
  Weights* weights_;
  const Visit* visit_;
};

}  // namespace tenon
