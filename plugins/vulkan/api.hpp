// The part of Vulkan 1.1 that Tenon calls, with errors as exceptions and handles that have owners.
#pragma once

#define VK_NO_PROTOTYPES

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>
#include <vulkan/vulkan_core.h>

#include "plugins/gpu_common/loader.hpp"

namespace tenon::vulkan {

struct Api {
  gpu::Loader loader{"libvulkan.so.1"};

#define TENON_FUNCTION(name) PFN_##name name = loader.find<PFN_##name>(#name)
  TENON_FUNCTION(vkAllocateCommandBuffers);
  TENON_FUNCTION(vkAllocateDescriptorSets);
  TENON_FUNCTION(vkAllocateMemory);
  TENON_FUNCTION(vkBeginCommandBuffer);
  TENON_FUNCTION(vkBindBufferMemory);
  TENON_FUNCTION(vkCmdBindDescriptorSets);
  TENON_FUNCTION(vkCmdBindPipeline);
  TENON_FUNCTION(vkCmdCopyBuffer);
  TENON_FUNCTION(vkCmdDispatch);
  TENON_FUNCTION(vkCmdPipelineBarrier);
  TENON_FUNCTION(vkCmdPushConstants);
  TENON_FUNCTION(vkCmdResetQueryPool);
  TENON_FUNCTION(vkCmdWriteTimestamp);
  TENON_FUNCTION(vkCreateBuffer);
  TENON_FUNCTION(vkCreateBufferView);
  TENON_FUNCTION(vkCreateCommandPool);
  TENON_FUNCTION(vkCreateComputePipelines);
  TENON_FUNCTION(vkCreateDescriptorPool);
  TENON_FUNCTION(vkCreateDescriptorSetLayout);
  TENON_FUNCTION(vkCreateDevice);
  TENON_FUNCTION(vkCreateFence);
  TENON_FUNCTION(vkCreateInstance);
  TENON_FUNCTION(vkCreatePipelineCache);
  TENON_FUNCTION(vkCreatePipelineLayout);
  TENON_FUNCTION(vkCreateQueryPool);
  TENON_FUNCTION(vkCreateShaderModule);
  TENON_FUNCTION(vkDestroyBuffer);
  TENON_FUNCTION(vkDestroyBufferView);
  TENON_FUNCTION(vkDestroyCommandPool);
  TENON_FUNCTION(vkDestroyDescriptorPool);
  TENON_FUNCTION(vkDestroyDescriptorSetLayout);
  TENON_FUNCTION(vkDestroyDevice);
  TENON_FUNCTION(vkDestroyFence);
  TENON_FUNCTION(vkDestroyInstance);
  TENON_FUNCTION(vkDestroyPipeline);
  TENON_FUNCTION(vkDestroyPipelineCache);
  TENON_FUNCTION(vkDestroyPipelineLayout);
  TENON_FUNCTION(vkDestroyQueryPool);
  TENON_FUNCTION(vkDestroyShaderModule);
  TENON_FUNCTION(vkEndCommandBuffer);
  TENON_FUNCTION(vkEnumerateDeviceExtensionProperties);
  TENON_FUNCTION(vkEnumeratePhysicalDevices);
  TENON_FUNCTION(vkFreeMemory);
  TENON_FUNCTION(vkGetBufferMemoryRequirements);
  TENON_FUNCTION(vkGetDeviceQueue);
  TENON_FUNCTION(vkGetFenceStatus);
  TENON_FUNCTION(vkGetInstanceProcAddr);
  TENON_FUNCTION(vkGetPhysicalDeviceFeatures2);
  TENON_FUNCTION(vkGetPhysicalDeviceMemoryProperties);
  TENON_FUNCTION(vkGetPhysicalDeviceProperties);
  TENON_FUNCTION(vkGetPhysicalDeviceProperties2);
  TENON_FUNCTION(vkGetPhysicalDeviceQueueFamilyProperties);
  TENON_FUNCTION(vkGetPipelineCacheData);
  TENON_FUNCTION(vkGetQueryPoolResults);
  TENON_FUNCTION(vkMapMemory);
  TENON_FUNCTION(vkQueueSubmit);
  TENON_FUNCTION(vkResetCommandPool);
  TENON_FUNCTION(vkResetFences);
  TENON_FUNCTION(vkUpdateDescriptorSets);
  TENON_FUNCTION(vkWaitForFences);
#undef TENON_FUNCTION
};

// Throws a Refusal if there is no loader.
const Api& api();

// `action` completes "Vulkan cannot ...".
void check(VkResult result, const char* action);

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

template <class Handle, class Destroy>
Owned<Handle> own(Handle handle, Destroy destroy) {
  return {handle, [destroy](Handle owned) {
            if (!gpu::is_forked()) destroy(owned);
          }};
}

// The list that `query(&count, items)` gives. It is empty if the query fails.
template <class Item, class Query>
std::vector<Item> enumerate(const Query& query, const Item& blank = {}) {
  uint32_t count = 0;
  query(&count, static_cast<Item*>(nullptr));
  std::vector<Item> items(count, blank);
  query(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace tenon::vulkan
