// A pipeline with its methods chosen: launches in waves, their kernels, and each block's place.
//
// The launches of a wave do not depend on each other, so only the first of each waits.
#pragma once

#include <span>
#include <vector>

#include "plugins/gpu_common/context.hpp"
#include "plugins/gpu_common/pipeline.hpp"

namespace tenon::gpu {

class Schedule {
 public:
  struct Entry {
    size_t step = 0;
    Dispatch dispatch;            // whose ranges lack their buffers
    std::vector<int32_t> blocks;  // one for each range
  };

  // A schedule on buffers of its own.
  struct Bound {
    std::shared_ptr<Buffer> input;
    std::shared_ptr<Buffer> output;
    std::shared_ptr<Buffer> working;
    std::unique_ptr<Recording> recording;
  };

  // `choices` gives each step's method. The context and the pipeline outlive the schedule.
  Schedule(const Context& context, const Pipeline& pipeline, std::span<const size_t> choices);

  // Those bound for one owner share buffers, and so must not run at once.
  Bound bind(const void* owner, bool timed) const;

  const std::vector<Entry>& entries() const { return entries_; }
  // Within the buffer of the block's role.
  size_t offset(int32_t block) const { return offsets_[block]; }

 private:
  size_t place_in_turn(Role role);

  const Context& context_;
  const Pipeline& pipeline_;
  std::vector<Entry> entries_;
  std::vector<size_t> offsets_;
  size_t input_bytes_ = 0;
  size_t output_bytes_ = 0;
  size_t working_bytes_ = 0;
};

}  // namespace tenon::gpu
