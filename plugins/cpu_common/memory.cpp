#include "plugins/cpu_common/memory.hpp"

#include <algorithm>
#include <map>

namespace tenon::cpu {
namespace {

constexpr size_t kMostKeptBytes = 6 << 20;

size_t padded(size_t bytes) {
  return round_up(static_cast<int64_t>(bytes + kSlack), TENON_ALIGNMENT);
}

// First fit, so that the same low addresses are used again while they are still in cache.
//
// A core is slow to write where another has just read. Buffers of one size are cut into the same
// bands, so with several workers, up to `most_kept` bytes of blocks wait for a buffer of their
// size.
class Heap {
 public:
  explicit Heap(size_t most_kept) : room_to_keep_(most_kept) {}

  size_t take(size_t bytes) {
    if (const auto kept = kept_.extract(bytes)) {
      room_to_keep_ += bytes;
      return kept.mapped();
    }
    const auto gap = std::ranges::find_if(
        gaps_, [bytes](const auto& free) { return free.second - free.first >= bytes; });
    const auto [offset, end] = *gap;
    gaps_.erase(gap);
    if (offset + bytes < end) gaps_[offset + bytes] = end;
    peak_ = std::max(peak_, offset + bytes);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (bytes <= room_to_keep_) {
      room_to_keep_ -= bytes;
      return static_cast<void>(kept_.emplace(bytes, offset));
    }
    size_t end = offset + bytes;
    if (const auto after = gaps_.extract(end)) end = after.mapped();
    const auto next = gaps_.lower_bound(offset);
    const bool extends = next != gaps_.begin() && std::prev(next)->second == offset;
    gaps_[extends ? std::prev(next)->first : offset] = end;
  }

  size_t peak() const { return peak_; }

 private:
  std::map<size_t, size_t> gaps_{{0, SIZE_MAX}};  // begin -> end
  std::multimap<size_t, size_t> kept_;            // bytes -> offset
  size_t room_to_keep_;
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
  Heap heap(schedule.workers() > 1 ? kMostKeptBytes : 0);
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
      for (const size_t buffer : dying[stage]) {
        heap.give_back(plan.offsets[buffer], padded(pipeline.buffers[buffer].bytes));
      }
    }
    plan.worker_bytes = std::max(plan.worker_bytes, used);
  }
  plan.shared_bytes = heap.peak();
  return plan;
}

}  // namespace tenon::cpu
