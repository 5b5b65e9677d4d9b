// The chosen OpenCL device, and what it can do.
#pragma once

#include <string_view>

#include "plugins/gpu_common/device.hpp"
#include "plugins/opencl/api.hpp"

namespace tenon::opencl {

struct Context {
  explicit Context(std::string_view choice);

  Owned<cl_command_queue> make_queue(cl_command_queue_properties properties = 0) const;

  cl_device_id device = nullptr;
  Owned<cl_context> handle;
  bool unified_memory = false;
  gpu::DeviceTraits traits;
};

}  // namespace tenon::opencl
