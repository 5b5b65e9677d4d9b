#include "plugins/gpu_common/kernel_cache.hpp"

#include <exception>
#include <set>

#include "plugins/gpu_common/parallel.hpp"

namespace tenon::gpu {

std::vector<const Kernel*> KernelCache::get(const TenonHost& host,
                                            std::span<const Launch> launches) {
  using Slot = std::unique_ptr<Kernel>*;
  struct Job {
    Slot slot;
    const Launch* launch;
    std::exception_ptr failure;
  };

  const std::scoped_lock lock(mutex_);
  std::vector<Slot> slots;
  std::set<Slot> missing;
  std::vector<Job> jobs;
  for (const Launch& launch : launches) {
    Slot slot = slots.emplace_back(&kernels_[launch.signature()]);
    if (!*slot && missing.insert(slot).second) jobs.push_back({slot, &launch});
  }
  parallel_for(host, std::ssize(jobs), host.thread_count, [&](int64_t i) {
    try {
      *jobs[i].slot = device_.compile(jobs[i].launch->source());
    } catch (...) {
      jobs[i].failure = std::current_exception();
    }
  });
  for (const Job& job : jobs) {
    if (job.failure) std::rethrow_exception(job.failure);
  }

  std::vector<const Kernel*> kernels(slots.size());
  std::ranges::transform(slots, kernels.begin(), [](Slot slot) { return slot->get(); });
  return kernels;
}

}  // namespace tenon::gpu
