#include "plugins/vulkan/api.hpp"

#include <fmt/core.h>
#include <stdexcept>

namespace tenon::vulkan {
namespace {

const char* meaning(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_DEVICE_LOST: return "the device is lost";
    default: return "the driver reports a fault";
  }
}

}  // namespace

const Api& api() {
  static Api functions;  // not const, so that tests can inject faults
  return functions;
}

void check(VkResult result, const char* action) {
  if (result == VK_SUCCESS) return;
  throw std::runtime_error(fmt::format("Vulkan cannot {}: {} (error {})", action, meaning(result),
                                       static_cast<int>(result)));
}

}  // namespace tenon::vulkan
