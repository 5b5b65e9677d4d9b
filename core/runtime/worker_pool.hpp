// The worker threads, which every Runtime of the process shares so that their number stays bounded.
//
// Each worker has a mailbox of one cache line. A caller posts to the free ones, does its own share,
// and takes back each post that has not been picked up, so it never waits for a thread to wake.
// Workers start when first needed, poll for a short while after each job, and then sleep.
#pragma once

#include <cstdint>

#include "core/runtime/cpu_limits.hpp"

namespace tenon {

inline constexpr int kMaxThreads = 1024;

using Job = void (*)(void* data, int32_t worker);

// TenonHost::run_workers. Workers take on the caller's floating-point mode. New ones run on `cpus`,
// even if the caller has since been pinned to one of them. The pool stops growing when it and the
// caller have a CPU each, since threads that share one only delay each other.
void run_workers(int count, const Cpus& cpus, Job job, void* data);

}  // namespace tenon
