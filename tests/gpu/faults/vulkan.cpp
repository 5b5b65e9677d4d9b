#include "plugins/vulkan/api.hpp"
#include "tests/gpu/faults/faults.hpp"

namespace tenon::test {
namespace {

using vulkan::Api;

const Api& real() {
  static const Api functions;
  return functions;
}

// A device with one type of memory for everything shows it as two: its own, and the host's.
bool splits_memory = false;

void get_memory_properties(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* memory) {
  real().vkGetPhysicalDeviceMemoryProperties(device, memory);
  splits_memory = has_fault("discrete") && memory->memoryTypeCount == 1;
  if (!splits_memory) return;
  memory->memoryTypeCount = 2;
  memory->memoryTypes[1] = memory->memoryTypes[0];
  memory->memoryTypes[0].propertyFlags &= VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  memory->memoryTypes[1].propertyFlags &= ~VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
}

void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  real().vkGetBufferMemoryRequirements(device, buffer, needs);
  if (splits_memory) needs->memoryTypeBits = 3;
}

VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo* info,
                         const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  if (has_fault("memory")) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkMemoryAllocateInfo changed = *info;
  if (splits_memory) changed.memoryTypeIndex = 0;
  return real().vkAllocateMemory(device, &changed, callbacks, memory);
}

VkResult queue_submit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  return has_fault("lost") ? VK_ERROR_DEVICE_LOST : real().vkQueueSubmit(queue, count, work, fence);
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  real().vkGetPhysicalDeviceProperties(device, properties);
  if (has_fault("driver")) ++properties->driverVersion;
  if (has_fault("discrete")) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

[[gnu::constructor]] void install() {
  auto& api = const_cast<Api&>(vulkan::api());
  api.vkGetPhysicalDeviceMemoryProperties = get_memory_properties;
  api.vkGetBufferMemoryRequirements = get_requirements;
  api.vkAllocateMemory = allocate_memory;
  api.vkQueueSubmit = queue_submit;
  api.vkGetPhysicalDeviceProperties = get_properties;
}

}  // namespace
}  // namespace tenon::test
