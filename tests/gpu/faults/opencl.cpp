#include "plugins/opencl/api.hpp"
#include "tests/gpu/faults/faults.hpp"

namespace tenon::test {
namespace {

using opencl::Api;

const Api& real() {
  static const Api functions;
  return functions;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                     cl_int* status) {
  if (!has_fault("memory")) return real().clCreateBuffer(context, flags, bytes, host, status);
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int finish(cl_command_queue queue) {
  const cl_int status = real().clFinish(queue);
  return has_fault("lost") ? CL_OUT_OF_RESOURCES : status;
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void* value,
                       size_t* size) {
  const cl_int status = real().clGetDeviceInfo(device, name, room, value, size);
  if (value == nullptr) return status;
  if (name == CL_DRIVER_VERSION && has_fault("driver")) *static_cast<char*>(value) = '!';
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && has_fault("discrete")) {
    *static_cast<cl_bool*>(value) = CL_FALSE;
  }
  return status;
}

[[gnu::constructor]] void install() {
  auto& api = const_cast<Api&>(opencl::api());
  api.clCreateBuffer = create_buffer;
  api.clFinish = finish;
  api.clGetDeviceInfo = get_device_info;
}

}  // namespace
}  // namespace tenon::test
