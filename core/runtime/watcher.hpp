// What a profile or a trace hooks into one run.
#pragma once

#include <span>

#include "core/runtime/executable.hpp"

namespace tenon {

class Watcher {
 public:
  // The executable is about to run, and its inputs' ports hold their elements.
  virtual void begin_stage(const Executable& /*executable*/, std::span<const Elements> /*ports*/) {}
  // Must run the program.
  virtual void run(const Program& program, TenonInstance* instance, TenonRun run) {
    program.run(instance, run);
  }

 protected:
  ~Watcher() = default;
};

}  // namespace tenon
