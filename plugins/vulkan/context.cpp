#include "plugins/vulkan/context.hpp"

#include <tenon/plugin.hpp>

#include "plugins/gpu_common/device_choice.hpp"

namespace tenon::vulkan {
namespace {

Owned<VkInstance> make_instance() {
  gpu::require_unforked();
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Tenon",
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = api().vkCreateInstance(&info, nullptr, &instance);
  plugin::require(result != VK_ERROR_INCOMPATIBLE_DRIVER, gpu::kNoDevice);
  check(result, "start");
  return own(instance, [](VkInstance made) { api().vkDestroyInstance(made, nullptr); });
}

}  // namespace

Context::Context(std::string_view choice)
    : instance_(make_instance()),
      adapter_(Adapter::choose(instance_.get(), choice)),
      device_(adapter_.open()) {
  api().vkGetDeviceQueue(device(), adapter_.queue_family, 0, &queue_);
}

void Context::submit(VkCommandBuffer commands, VkFence fence) const {
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  check(api().vkQueueSubmit(queue_, 1, &info, fence), "start a run");
}

}  // namespace tenon::vulkan
