// Shares tasks among the host's workers.
#pragma once

#include <algorithm>
#include <atomic>

#include <tenon/plugin.h>

namespace tenon::gpu {

// Calls task(i), which must not throw, once for each i in [0, count). Allocates nothing.
template <class Task>
void parallel_for(const TenonHost& host, int64_t count, int64_t most_workers, const Task& task) {
  std::atomic<int64_t> next = 0;
  auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) task(i);
  };
  const auto workers = std::min<int64_t>({host.thread_count, count, most_workers});
  if (workers <= 1) return work();
  host.run_workers(
      host.context, static_cast<int32_t>(workers),
      [](void* data, int32_t) { (*static_cast<decltype(work)*>(data))(); }, &work);
}

}  // namespace tenon::gpu
