// A compute pipeline, with its layout.
#pragma once

#include <tenon/plugin.hpp>

#include "plugins/vulkan/context.hpp"
#include "plugins/vulkan/dialect.hpp"

namespace tenon::vulkan {

struct Kernel : gpu::Kernel {
  Kernel(const Context& context, const plugin::DiskCache& cache, const gpu::KernelSource& source);

  Interface interface;
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
};

}  // namespace tenon::vulkan
