#include "plugins/vulkan/command_buffer.hpp"

#include <chrono>

namespace tenon::vulkan {
namespace {

// Waking from a sleep can cost a tenth of a millisecond, which matters only in a short run.
constexpr std::chrono::milliseconds kPollingTime{3};

VkResult wait(const Context& context, VkFence fence) {
  using Clock = std::chrono::steady_clock;
  // A software device needs the processor itself.
  if (!context.adapter().traits.software) {
    for (const auto end = Clock::now() + kPollingTime; Clock::now() < end;) {
      const VkResult status = api().vkGetFenceStatus(context.device(), fence);
      if (status != VK_NOT_READY) return status;
    }
  }
  return api().vkWaitForFences(context.device(), 1, &fence, VK_TRUE, UINT64_MAX);
}

}  // namespace

CommandBuffer::CommandBuffer(const Context& context)
    : context_(context),
      pool_(context.create("make a command pool", api().vkCreateCommandPool,
                           api().vkDestroyCommandPool,
                           {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                            .queueFamilyIndex = context.adapter().queue_family})),
      fence_(context.create("make a fence", api().vkCreateFence, api().vkDestroyFence,
                            {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO})) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .commandBufferCount = 1};
  check(api().vkAllocateCommandBuffers(context.device(), &info, &handle_), "make a command buffer");
}

void CommandBuffer::begin() {
  check(api().vkResetCommandPool(context_.device(), pool_.get(), 0), "record commands");
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(api().vkBeginCommandBuffer(handle_, &info), "record commands");
}

void CommandBuffer::barrier(Scope before, Scope after) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.access,
                               after.access};
  api().vkCmdPipelineBarrier(handle_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0,
                             nullptr);
}

void CommandBuffer::copy(VkBuffer from, VkBuffer to, size_t to_offset, size_t bytes) {
  const VkBufferCopy region{0, to_offset, bytes};
  api().vkCmdCopyBuffer(handle_, from, to, 1, &region);
}

void CommandBuffer::end() { check(api().vkEndCommandBuffer(handle_), "record commands"); }

void CommandBuffer::execute() {
  gpu::require_unforked();
  VkFence fence = fence_.get();
  check(api().vkResetFences(context_.device(), 1, &fence), "start a run");
  context_.submit(handle_, fence);
  check(wait(context_, fence), "finish a run");
}

}  // namespace tenon::vulkan
