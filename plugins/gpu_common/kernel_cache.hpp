// The kernels that a device has compiled, which every shape and model uses again.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <tenon/plugin.h>

#include "plugins/gpu_common/launch.hpp"

namespace tenon::gpu {

class KernelCache {
 public:
  explicit KernelCache(Device& device) : device_(device) {}

  // One for each launch. Compiles those that are new, on the host's workers.
  std::vector<const Kernel*> get(const TenonHost& host, std::span<const Launch> launches);

 private:
  Device& device_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<Kernel>> kernels_;  // by signature
};

}  // namespace tenon::gpu
