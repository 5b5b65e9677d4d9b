// Runs single stages for one thread at a time, all on one arena.
#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "core/runtime/device_pool.hpp"
#include "core/runtime/pages.hpp"
#include "core/runtime/plans.hpp"

namespace tenon {

class StageRunner {
 public:
  // The tensors that outlive a stage are allocated in `memory`.
  StageRunner(Plans& plans, std::pmr::memory_resource& memory) : plans_(&plans), memory_(&memory) {}

  // Makes the stage for these values the current one, ready to run. Nothing is allocated if it was
  // selected recently. The reference is valid until the next call.
  const Stage& select(Site& site, std::span<const Datum> live);

  // Runs the current stage on stack[base...], and replaces those values with its results. Neither
  // is on a device.
  void run(std::vector<Datum>& stack, size_t base, Watcher* watcher);
  // The same for a run's last stage, whose values may be on a device. The first results are written
  // straight into `outputs` where that is possible. The rest are state, and stay where they are
  // made.
  void run_last(std::vector<Datum>& stack, std::span<const Tensor> outputs, Watcher* watcher);

  // Lets go of the arena and of every stage.
  void clear();

 private:
  struct Ready {
    std::shared_ptr<const Stage> stage;
    std::optional<Executable::Instance> instance;
  };

  void grow_arena(size_t bytes);
  void set_up(Ready& ready) const;
  void take_inputs(std::span<const Datum> live);
  void run_on_ports(std::vector<Datum>& stack, size_t base, Watcher* watcher);
  Datum result_of(const Binding& binding) const;

  Plans* plans_;
  std::pmr::memory_resource* memory_;
  std::optional<Pages> arena_;
  std::deque<Recent<Ready>> ready_;  // by site
  Ready* current_ = nullptr;
  Key key_;
  DevicePool state_buffers_;
  std::vector<Elements> ports_;
};

}  // namespace tenon
