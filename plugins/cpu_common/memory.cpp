#include "plugins/cpu_common/memory.hpp"

#include <algorithm>
#include <map>

namespace tenon::cpu {
namespace {

size_t padded(size_t bytes) {
  return round_up(static_cast<int64_t>(bytes + kSlack), TENON_ALIGNMENT);
}

// First fit, so that the same low addresses are used again while they are still in cache.
class Heap {
 public:
  size_t take(size_t bytes) {
    size_t offset = 0;
    for (const auto& [begin, end] : taken_) {
      if (begin - offset >= bytes) break;
      offset = end;
    }
    taken_[offset] = offset + bytes;
    peak_ = std::max(peak_, offset + bytes);
    return offset;
  }
  void give_back(size_t offset) { taken_.erase(offset); }
  size_t peak() const { return peak_; }

 private:
  std::map<size_t, size_t> taken_;
  size_t peak_ = 0;
};

}  // namespace

MemoryPlan plan_memory(const Pipeline& pipeline, const Dataflow& flow, const Schedule& schedule) {
  const size_t stage_count = pipeline.stages.size();
  std::vector<std::vector<size_t>> born(stage_count);
  std::vector<std::vector<size_t>> dying(stage_count);
  for (size_t buffer = 0; buffer < pipeline.buffers.size(); ++buffer) {
    const Lifetime& lifetime = flow.lifetimes[buffer];
    if (pipeline.buffers[buffer].kind != Buffer::Kind::kInternal || lifetime.last < 0) continue;
    born[lifetime.first].push_back(buffer);
    if (schedule.ring_rows[buffer] == 0) dying[lifetime.last].push_back(buffer);
  }

  MemoryPlan plan{std::vector<size_t>(pipeline.buffers.size())};
  Heap heap;
  for (const Group& group : schedule.groups) {
    size_t used = 0;
    for (int32_t stage = group.first_stage; stage <= group.last_stage; ++stage) {
      used = std::max(used, pipeline.stages[stage].scratch_bytes);
    }
    for (int32_t stage = group.first_stage; stage <= group.last_stage; ++stage) {
      for (const size_t buffer : born[stage]) {
        const size_t bytes = pipeline.buffers[buffer].bytes;
        const int64_t rows = schedule.ring_rows[buffer];
        plan.offsets[buffer] =
            rows == 0
                ? heap.take(padded(bytes))
                : std::exchange(used, used + padded(bytes / flow.lifetimes[buffer].rows * rows));
      }
    }
    for (int32_t stage = group.first_stage; stage <= group.last_stage; ++stage) {
      for (const size_t buffer : dying[stage]) heap.give_back(plan.offsets[buffer]);
    }
    plan.worker_bytes = std::max(plan.worker_bytes, used);
  }
  plan.shared_bytes = heap.peak();
  return plan;
}

}  // namespace tenon::cpu
