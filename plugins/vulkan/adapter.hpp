// A physical device: what it is, and what it can do.
#pragma once

#include <string_view>

#include "plugins/gpu_common/device.hpp"
#include "plugins/vulkan/api.hpp"

namespace tenon::vulkan {

struct Adapter {
  // Throws a Refusal if no usable device matches.
  static Adapter choose(VkInstance instance, std::string_view choice);

  // With the features that the traits promise, and one queue.
  Owned<VkDevice> open() const;

  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  gpu::DeviceTraits traits;
};

}  // namespace tenon::vulkan
