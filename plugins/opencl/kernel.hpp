// A compiled OpenCL program of one kernel.
#pragma once

#include <tenon/plugin.hpp>

#include "plugins/opencl/context.hpp"

namespace tenon::opencl {

class Kernel : public gpu::Kernel {
 public:
  Kernel(const Context& context, const plugin::DiskCache& cache, const gpu::KernelSource& source);

  // A kernel object holds its arguments, so each dispatch needs its own.
  Owned<cl_kernel> instantiate() const;
  size_t threads() const { return threads_; }

 private:
  std::string entry_;
  size_t threads_;
  Owned<cl_program> program_;
};

}  // namespace tenon::opencl
