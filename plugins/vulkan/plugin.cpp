// The vulkan plugin: gpu_common on a Vulkan device.
#include "plugins/gpu_common/backend.hpp"
#include "plugins/vulkan/kernel.hpp"
#include "plugins/vulkan/recording.hpp"

namespace tenon::vulkan {
namespace {

class Device : public gpu::Device {
 public:
  Device(const TenonHost& host, std::string_view choice)
      : cache_(host), context_(choice), allocator_(context_) {}

  const gpu::DeviceTraits& traits() const override { return context_.adapter().traits; }
  std::unique_ptr<gpu::Kernel> compile(const gpu::KernelSource& source) override {
    return std::make_unique<Kernel>(context_, cache_, source);
  }
  std::unique_ptr<gpu::Buffer> allocate(gpu::Role role, size_t bytes) override {
    return allocator_.allocate(role, bytes);
  }
  std::unique_ptr<gpu::Buffer> constant(std::span<const std::byte> contents) override {
    return allocator_.constant(contents);
  }
  std::unique_ptr<gpu::Recording> record(gpu::Commands commands) override {
    return std::make_unique<Recording>(context_, allocator_, std::move(commands));
  }

 private:
  plugin::DiskCache cache_;
  Context context_;
  Allocator allocator_;
};

std::unique_ptr<gpu::Device> open_device(const TenonHost& host, std::string_view choice) {
  return std::make_unique<Device>(host, choice);
}

}  // namespace
}  // namespace tenon::vulkan

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  using Backend = tenon::gpu::BackendOn<tenon::vulkan::open_device>;
  return tenon::plugin::table<Backend>("vulkan", host_abi_version);
}
