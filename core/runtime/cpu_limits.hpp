// How much of the machine this process may use.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <sched.h>

namespace tenon {

struct Cpus {
  std::array<cpu_set_t, 8> mask{};  // 8,192 CPUs, the most that Linux can be built for
  int count = 1;
};

// The calling thread's affinity.
Cpus allowed_cpus();

// The tightest CPU quota on the process's control group (v1 or v2) and its ancestors, in CPUs.
// `root` is the folder that holds proc/ and sys/.
std::optional<double> cpu_quota(const std::filesystem::path& root);

// At least 1. A fraction of a CPU is left unused, since a throttled worker stalls the others. So
// is a little core, one with less than half the capacity of the biggest that is allowed.
int default_thread_count(const std::filesystem::path& root = "/");

}  // namespace tenon
