#include "plugins/opencl/api.hpp"

#include <fmt/core.h>
#include <stdexcept>

namespace tenon::opencl {
namespace {

const char* meaning(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is lost, or out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is larger than the device allows";
    default: return "the driver reports a fault";
  }
}

}  // namespace

const Api& api() {
  static Api functions;  // not const, so that tests can inject faults
  return functions;
}

void check(cl_int status, const char* action) {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("OpenCL cannot {}: {} (error {})", action, meaning(status), status));
}

}  // namespace tenon::opencl
