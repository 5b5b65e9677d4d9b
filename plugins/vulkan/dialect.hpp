// Kernels in GLSL.
#pragma once

#include <string>
#include <vector>

#include "plugins/vulkan/adapter.hpp"

namespace tenon::vulkan {

// How a kernel receives its buffers and its parameters. The number of work groups follows the last
// parameter: the groups may be spread over x and y, and those past that number do nothing.
struct Interface {
  Interface(const gpu::KernelSource& source, const Adapter& adapter);

  // Of each binding in order, and then of the parameters if they are too many to push.
  std::vector<VkDescriptorType> descriptors;
  uint32_t pushed_bytes = 0;
};

std::string glsl(const gpu::KernelSource& source, const gpu::DeviceTraits& traits,
                 const Interface& interface);

}  // namespace tenon::vulkan
