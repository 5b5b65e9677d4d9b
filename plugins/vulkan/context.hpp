// An opened Vulkan device, and its one queue.
#pragma once

#include <mutex>

#include "plugins/vulkan/adapter.hpp"

namespace tenon::vulkan {

class Context {
 public:
  explicit Context(std::string_view choice);

  const Adapter& adapter() const { return adapter_; }
  const VkPhysicalDeviceLimits& limits() const { return adapter_.properties.limits; }
  VkDevice device() const { return device_.get(); }

  // Calls one of the vkCreate functions, and pairs the result with its vkDestroy.
  template <class Info, class Handle>
  Owned<Handle> create(const char* action,
                       VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                        Handle*),
                       void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info) const {
    gpu::require_unforked();
    Handle handle = VK_NULL_HANDLE;
    check(make(device(), &info, nullptr, &handle), action);
    return own(handle, destroy);
  }

  template <class Handle>
  Owned<Handle> own(Handle handle,
                    void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) const {
    return vulkan::own(
        handle, [device = device(), destroy](Handle owned) { destroy(device, owned, nullptr); });
  }

  void submit(VkCommandBuffer commands, VkFence fence) const;

 private:
  Owned<VkInstance> instance_;
  Adapter adapter_;
  Owned<VkDevice> device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  mutable std::mutex queue_mutex_;
};

}  // namespace tenon::vulkan
