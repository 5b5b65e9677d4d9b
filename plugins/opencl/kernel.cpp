#include "plugins/opencl/kernel.hpp"

#include "plugins/opencl/dialect.hpp"

namespace tenon::opencl {
namespace {

// Some drivers print their compiler's warnings.
constexpr const char* kOptions = "-cl-std=CL1.2 -w";

cl_int build(const Context& context, cl_program program) {
  return api().clBuildProgram(program, 1, &context.device, kOptions, nullptr, nullptr);
}

std::string build_log(const Context& context, cl_program program) {
  size_t size = 0;
  api().clGetProgramBuildInfo(program, context.device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::vector<char> log(size + 1);
  api().clGetProgramBuildInfo(program, context.device, CL_PROGRAM_BUILD_LOG, size, log.data(),
                              nullptr);
  return log.data();
}

Owned<cl_program> from_source(const Context& context, const std::string& name, const char* text) {
  Owned<cl_program> program = create("load a kernel", api().clCreateProgramWithSource,
                                     context.handle.get(), 1, &text, nullptr);
  const cl_int status = build(context, program.get());
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    throw std::runtime_error("OpenCL cannot compile " + name + ": " +
                             build_log(context, program.get()));
  }
  check(status, "compile a kernel");
  return program;
}

// Null if the driver does not accept it.
Owned<cl_program> from_binary(const Context& context, std::span<const std::byte> binary) {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(api().clCreateProgramWithBinary(
      context.handle.get(), 1, &context.device, &size, &bytes, nullptr, nullptr));
  if (program && build(context, program.get()) != CL_SUCCESS) program.reset();
  return program;
}

std::vector<std::byte> binary_of(cl_program program) {
  size_t size = 0;
  check(api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "save a kernel");
  std::vector<std::byte> binary(size);
  std::byte* bytes = binary.data();
  check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr),
        "save a kernel");
  return binary;
}

}  // namespace

Kernel::Kernel(const Context& context, const plugin::DiskCache& cache,
               const gpu::KernelSource& source)
    : entry_(source.name + kEntrySuffix), threads_(source.threads) {
  const std::string text = opencl_c(source);
  const std::string key = context.traits.identity + "\n" + kOptions + "\n" + text;
  if (const auto binary = cache.load(key)) program_ = from_binary(context, *binary);
  if (program_) return;
  program_ = from_source(context, source.name, text.c_str());
  cache.store(key, binary_of(program_.get()));
}

Owned<cl_kernel> Kernel::instantiate() const {
  return create("prepare a kernel", api().clCreateKernel, program_.get(), entry_.c_str());
}

}  // namespace tenon::opencl
