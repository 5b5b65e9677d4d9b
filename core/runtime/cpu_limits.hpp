// How much of the machine this process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace tenon {

// The CPUs in the calling thread's affinity mask.
int allowed_cpu_count();

// The tightest CPU quota on the process's control group (v1 or v2) and its ancestors, in CPUs.
// `root` is the folder that holds proc/ and sys/.
std::optional<double> cpu_quota(const std::filesystem::path& root);

// At least 1. A fraction of a CPU is left unused, since a throttled worker stalls the others.
int default_thread_count(const std::filesystem::path& root = "/");

}  // namespace tenon
