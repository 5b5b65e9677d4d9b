#include "plugins/opencl/recording.hpp"

#include "plugins/opencl/buffer.hpp"
#include "plugins/opencl/kernel.hpp"

namespace tenon::opencl {
namespace {

cl_mem handle_of(const gpu::Range& range) {
  return static_cast<const Buffer*>(range.buffer)->handle();
}

cl_ulong nanoseconds_at(cl_event event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check(api().clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr), "time a kernel");
  return time;
}

}  // namespace

Recording::Recording(const Context& context, const gpu::Commands& commands)
    : queue_(context.make_queue(commands.timed ? CL_QUEUE_PROFILING_ENABLE : 0)),
      input_(commands.input),
      output_(commands.output),
      timed_(commands.timed) {
  for (const gpu::Dispatch& dispatch : commands.dispatches) launches_.push_back(prepare(dispatch));
}

Recording::Launch Recording::prepare(const gpu::Dispatch& dispatch) {
  const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
  Launch launch{kernel.instantiate(), kernel.threads(), kernel.threads() * dispatch.groups};
  cl_uint position = 0;
  const auto pass = [&](const void* argument, size_t bytes) {
    check(api().clSetKernelArg(launch.kernel.get(), position++, bytes, argument),
          "set a kernel's arguments");
  };
  std::vector<uint32_t> words = dispatch.parameters;
  for (const gpu::Range& range : dispatch.ranges) {
    cl_mem memory = handle_of(range);
    pass(&memory, sizeof(cl_mem));
    words.push_back(range.offset / gpu::kRangeAlignment);
  }
  pass(words.data(), words.size() * sizeof(uint32_t));
  return launch;
}

cl_int Recording::enqueue() {
  const Api& cl = api();
  if (input_.buffer != nullptr) {
    const cl_int status =
        cl.clEnqueueWriteBuffer(queue_.get(), handle_of(input_), CL_FALSE, 0, input_.bytes,
                                input_.buffer->host(), 0, nullptr, nullptr);
    if (status != CL_SUCCESS) return status;
  }
  for (Launch& launch : launches_) {
    cl_event event = nullptr;
    const cl_int status = cl.clEnqueueNDRangeKernel(queue_.get(), launch.kernel.get(), 1, nullptr,
                                                    &launch.total_threads, &launch.group_size, 0,
                                                    nullptr, timed_ ? &event : nullptr);
    if (status != CL_SUCCESS) return status;
    launch.event.reset(event);
  }
  if (output_.buffer == nullptr) return CL_SUCCESS;
  return cl.clEnqueueReadBuffer(queue_.get(), handle_of(output_), CL_FALSE, 0, output_.bytes,
                                output_.buffer->host(), 0, nullptr, nullptr);
}

void Recording::run() {
  gpu::require_unforked();
  // What was queued before a failure must end before its buffers can go.
  const cl_int queued = enqueue();
  const cl_int finished = api().clFinish(queue_.get());
  check(queued, "start a run");
  check(finished, "finish a run");
}

std::vector<double> Recording::seconds() const {
  std::vector<double> times;
  times.reserve(launches_.size());
  for (const Launch& launch : launches_) {
    const cl_ulong elapsed = nanoseconds_at(launch.event.get(), CL_PROFILING_COMMAND_END) -
                             nanoseconds_at(launch.event.get(), CL_PROFILING_COMMAND_START);
    times.push_back(1e-9 * static_cast<double>(elapsed));
  }
  return times;
}

}  // namespace tenon::opencl
