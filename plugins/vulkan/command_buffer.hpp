// A command buffer that is recorded, and then executed any number of times.
#pragma once

#include "plugins/vulkan/context.hpp"

namespace tenon::vulkan {

// One side of a barrier.
struct Scope {
  VkPipelineStageFlags stages;
  VkAccessFlags access;
};

inline constexpr Scope kCopyWrites{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
inline constexpr Scope kKernelWrites{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                     VK_ACCESS_SHADER_WRITE_BIT};
inline constexpr Scope kKernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
inline constexpr Scope kConstantReads{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT};
inline constexpr Scope kHostReads{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT};

// One thread at a time may use it.
class CommandBuffer {
 public:
  explicit CommandBuffer(const Context& context);

  VkCommandBuffer handle() const { return handle_; }

  // Drops what was recorded before.
  void begin();
  void barrier(Scope before, Scope after);
  void copy(VkBuffer from, VkBuffer to, size_t to_offset, size_t bytes);
  void end();

  // Returns once the device has finished.
  void execute();

 private:
  const Context& context_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
};

}  // namespace tenon::vulkan
