// Lays a scheduled pipeline out in scratch memory: first the whole buffers, which all workers
// share, then for each worker the stages' scratch and the rings of the group that it is running.
#pragma once

#include <vector>

#include "plugins/cpu_common/schedule.hpp"

namespace tenon::cpu {

struct MemoryPlan {
  std::vector<size_t> offsets;  // of each internal buffer, in the shared part or in a worker's
  size_t shared_bytes = 0;
  size_t worker_bytes = 0;
};

MemoryPlan plan_memory(const Pipeline& pipeline, const Dataflow& flow, const Schedule& schedule);

}  // namespace tenon::cpu
