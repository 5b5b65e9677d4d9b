#include "core/runtime/cpu_limits.hpp"

#include <algorithm>
#include <fstream>
#include <sched.h>
#include <string>
#include <vector>

namespace tenon {
namespace {

namespace fs = std::filesystem;

// v2 keeps "QUOTA PERIOD" in one file, with "max" for no quota. v1 has two files, and -1.
std::optional<double> quota_of_group(const fs::path& group, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

// Linux rates each core where they differ. Those that it does not rate are alike.
int count_big_cores(const Cpus& cpus, const fs::path& root) {
  std::vector<int> capacities;
  for (int cpu = 0; std::ssize(capacities) < cpus.count && cpu < 8 * int{sizeof cpus.mask}; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof cpus.mask, cpus.mask.data())) continue;
    const fs::path folder = root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu));
    if (!(std::ifstream(folder / "cpu_capacity") >> capacities.emplace_back())) return cpus.count;
  }
  std::ranges::sort(capacities);
  return static_cast<int>(std::ranges::count_if(
      capacities, [&](int capacity) { return capacity >= capacities.back() / 2; }));
}

}  // namespace

Cpus allowed_cpus() {
  Cpus cpus;
  sched_getaffinity(0, sizeof cpus.mask, cpus.mask.data());
  cpus.count = std::max(1, CPU_COUNT_S(sizeof cpus.mask, cpus.mask.data()));
  return cpus;
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container may see its own group at the mount point, under the host's name for it.
    const fs::path mount = root / "sys/fs/cgroup" / (unified ? "" : "cpu");
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const std::optional<double> quota = quota_of_group(mount / group, unified);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (group.empty()) break;
    }
  }
  return tightest;
}

int default_thread_count(const fs::path& root) {
  const double allowed = std::max(count_big_cores(allowed_cpus(), root), 1);
  return static_cast<int>(std::clamp(cpu_quota(root).value_or(allowed), 1.0, allowed));
}

}  // namespace tenon
