// The part of OpenCL 1.2 that Tenon calls, with errors as exceptions and handles that have owners.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <memory>
#include <type_traits>

#include "plugins/gpu_common/loader.hpp"

namespace tenon::opencl {

struct Api {
  gpu::Loader loader{"libOpenCL.so.1"};

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define TENON_FUNCTION(name) decltype(&::name) name = loader.find<decltype(&::name)>(#name)
  TENON_FUNCTION(clBuildProgram);
  TENON_FUNCTION(clCreateBuffer);
  TENON_FUNCTION(clCreateCommandQueue);
  TENON_FUNCTION(clCreateContext);
  TENON_FUNCTION(clCreateKernel);
  TENON_FUNCTION(clCreateProgramWithBinary);
  TENON_FUNCTION(clCreateProgramWithSource);
  TENON_FUNCTION(clEnqueueMapBuffer);
  TENON_FUNCTION(clEnqueueNDRangeKernel);
  TENON_FUNCTION(clEnqueueReadBuffer);
  TENON_FUNCTION(clEnqueueUnmapMemObject);
  TENON_FUNCTION(clEnqueueWriteBuffer);
  TENON_FUNCTION(clFinish);
  TENON_FUNCTION(clGetDeviceIDs);
  TENON_FUNCTION(clGetDeviceInfo);
  TENON_FUNCTION(clGetEventProfilingInfo);
  TENON_FUNCTION(clGetPlatformIDs);
  TENON_FUNCTION(clGetProgramBuildInfo);
  TENON_FUNCTION(clGetProgramInfo);
  TENON_FUNCTION(clReleaseCommandQueue);
  TENON_FUNCTION(clReleaseContext);
  TENON_FUNCTION(clReleaseEvent);
  TENON_FUNCTION(clReleaseKernel);
  TENON_FUNCTION(clReleaseMemObject);
  TENON_FUNCTION(clReleaseProgram);
  TENON_FUNCTION(clSetKernelArg);
#undef TENON_FUNCTION
};

// Throws a Refusal if there is no loader.
const Api& api();

// `action` completes "OpenCL cannot ...".
void check(cl_int status, const char* action);

struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    if (!gpu::is_forked()) release(handle);
  }

  static void release(cl_command_queue queue) { api().clReleaseCommandQueue(queue); }
  static void release(cl_context context) { api().clReleaseContext(context); }
  static void release(cl_event event) { api().clReleaseEvent(event); }
  static void release(cl_kernel kernel) { api().clReleaseKernel(kernel); }
  static void release(cl_mem memory) { api().clReleaseMemObject(memory); }
  static void release(cl_program program) { api().clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls a function whose last parameter receives its status.
template <class Handle, class... Parameters, class... Arguments>
Owned<Handle> create(const char* action, Handle (*function)(Parameters...),
                     Arguments... arguments) {
  gpu::require_unforked();
  cl_int status = CL_SUCCESS;
  Owned<Handle> handle(function(arguments..., &status));
  check(status, action);
  return handle;
}

}  // namespace tenon::opencl
