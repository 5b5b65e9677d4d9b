// What all of an opened backend's programs share.
#pragma once

#include <memory>

#include "plugins/gpu_common/buffer_pool.hpp"
#include "plugins/gpu_common/kernel_cache.hpp"
#include "plugins/gpu_common/options.hpp"

namespace tenon::gpu {

struct Context {
  Context(const TenonHost& host, Options options, std::unique_ptr<Device> opened)
      : host(host), options(std::move(options)), device(std::move(opened)) {}

  const DeviceTraits& traits() const { return device->traits(); }
  void log(TenonLogLevel level, const std::string& text) const {
    host.log(host.context, level, text.c_str());
  }

  const TenonHost& host;
  const Options options;
  const std::unique_ptr<Device> device;
  mutable KernelCache kernels{*device};
  mutable BufferPool buffers{*device};
  bool multiplies_matrices = false;  // whether products of halves use the matrix loop
};

}  // namespace tenon::gpu
