// A compiled partition, and one session's instance of it.
#pragma once

#include <memory>

#include "plugins/gpu_common/schedule.hpp"

namespace tenon::gpu {

class Instance;

class Program {
 public:
  // `choices` gives each step's method.
  Program(const Context& context, Pipeline pipeline, std::vector<size_t> choices)
      : host_(context.host),
        pipeline_(std::move(pipeline)),
        choices_(std::move(choices)),
        schedule_(context, pipeline_, choices_) {}

  // Nothing is stored there. Instances that the host gives the same scratch never run at once, so
  // its address tells which may share the device's buffers.
  static size_t scratch_bytes() { return 1; }
  std::unique_ptr<Instance> setup(std::byte* scratch) const;

 private:
  friend class Instance;

  const TenonHost& host_;
  Pipeline pipeline_;
  std::vector<size_t> choices_;
  Schedule schedule_;
};

class Instance {
 public:
  Instance(const Program& program, const std::byte* scratch)
      : program_(program), scratch_(scratch), bound_(program.schedule_.bind(scratch, false)) {}

  void run(const TenonRun& run);

 private:
  void run_profiled(const TenonRun& run);

  const Program& program_;
  const std::byte* scratch_;
  Schedule::Bound bound_;
  Schedule::Bound timed_;  // on the same buffers, from the first profiled run on
};

}  // namespace tenon::gpu
