// What all of an opened backend's programs share.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "plugins/gpu_common/buffer_pool.hpp"
#include "plugins/gpu_common/kernel_cache.hpp"
#include "plugins/gpu_common/options.hpp"

namespace tenon::gpu {

// For each depth and column of the matrix instruction's B: 4 * the thread that holds the element,
// plus its place among that thread's.
using MatrixOrder = std::array<std::array<uint8_t, 8>, 16>;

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
  std::optional<MatrixOrder> matrix_order;  // if products of halves may use the matrix loop
};

}  // namespace tenon::gpu
