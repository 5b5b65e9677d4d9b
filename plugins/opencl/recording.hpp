// A run on OpenCL: kernels with their arguments already set, on a queue of their own.
#pragma once

#include "plugins/opencl/context.hpp"

namespace tenon::opencl {

class Recording : public gpu::Recording {
 public:
  Recording(const Context& context, const gpu::Commands& commands);

  void run() override;
  std::vector<double> seconds() const override;

 private:
  struct Launch {
    Owned<cl_kernel> kernel;
    size_t group_size = 0;
    size_t total_threads = 0;
    Owned<cl_event> event;  // of the last run, if timed
  };

  static Launch prepare(const gpu::Dispatch& dispatch);
  cl_int enqueue();

  Owned<cl_command_queue> queue_;
  gpu::Range input_;
  gpu::Range output_;
  bool timed_;
  std::vector<Launch> launches_;
};

}  // namespace tenon::opencl
