// The opencl plugin: gpu_common on an OpenCL device.
#include "plugins/gpu_common/backend.hpp"
#include "plugins/opencl/buffer.hpp"
#include "plugins/opencl/kernel.hpp"
#include "plugins/opencl/recording.hpp"

namespace tenon::opencl {
namespace {

class Device : public gpu::Device {
 public:
  Device(const TenonHost& host, std::string_view choice) : cache_(host), context_(choice) {}

  const gpu::DeviceTraits& traits() const override { return context_.traits; }
  std::unique_ptr<gpu::Kernel> compile(const gpu::KernelSource& source) override {
    return std::make_unique<Kernel>(context_, cache_, source);
  }
  std::unique_ptr<gpu::Buffer> allocate(gpu::Role role, size_t bytes) override {
    return std::make_unique<Buffer>(context_, role, bytes);
  }
  std::unique_ptr<gpu::Buffer> constant(std::span<const std::byte> contents) override {
    return std::make_unique<Buffer>(context_, contents);
  }
  std::unique_ptr<gpu::Recording> record(gpu::Commands commands) override {
    return std::make_unique<Recording>(context_, commands);
  }

 private:
  plugin::DiskCache cache_;
  Context context_;
};

std::unique_ptr<gpu::Device> open_device(const TenonHost& host, std::string_view choice) {
  return std::make_unique<Device>(host, choice);
}

}  // namespace
}  // namespace tenon::opencl

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  using Backend = tenon::gpu::BackendOn<tenon::opencl::open_device>;
  return tenon::plugin::table<Backend>("opencl", host_abi_version);
}
