#include "plugins/opencl/buffer.hpp"

#include <new>

#include "plugins/gpu_common/view.hpp"

namespace tenon::opencl {
namespace {

// Drivers use host memory in place only if it is whole pages.
constexpr size_t kPageBytes = 4096;

Owned<cl_mem> allocate(const Context& context, cl_mem_flags flags, size_t bytes,
                       const std::byte* host = nullptr) {
  return create("allocate memory", api().clCreateBuffer, context.handle.get(), flags, bytes,
                const_cast<std::byte*>(host));
}

std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  constexpr std::align_val_t kAlignment{kPageBytes};
  return {new (kAlignment) std::byte[bytes](),
          [](std::byte* pages) { operator delete[](pages, kAlignment); }};
}

// OpenCL's one way to pinned memory is a buffer that stays mapped, and that no kernel uses.
class Pinned {
 public:
  Pinned(const Context& context, size_t bytes)
      : queue_(context.make_queue()), memory_(allocate(context, CL_MEM_ALLOC_HOST_PTR, bytes)) {
    cl_int status = CL_SUCCESS;
    bytes_ =
        api().clEnqueueMapBuffer(queue_.get(), memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                 0, bytes, 0, nullptr, nullptr, &status);
    check(status, "pin memory");
  }
  ~Pinned() {
    if (gpu::is_forked()) return;
    api().clEnqueueUnmapMemObject(queue_.get(), memory_.get(), bytes_, 0, nullptr, nullptr);
    api().clFinish(queue_.get());
  }

  std::byte* bytes() const { return static_cast<std::byte*>(bytes_); }

 private:
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> memory_;
  void* bytes_ = nullptr;
};

}  // namespace

Buffer::Buffer(const Context& context, gpu::Role role, size_t bytes) {
  if (role == gpu::Role::kWorking) {
    memory_ = allocate(context, CL_MEM_READ_WRITE, bytes);
  } else if (context.unified_memory) {
    bytes = gpu::round_up(bytes, kPageBytes);
    host_ = allocate_pages(bytes);
    memory_ = allocate(context, CL_MEM_USE_HOST_PTR, bytes, host_.get());
  } else {
    const auto pinned = std::make_shared<Pinned>(context, bytes);
    host_ = {pinned, pinned->bytes()};
    memory_ = allocate(context, CL_MEM_READ_WRITE, bytes);
  }
}

Buffer::Buffer(const Context& context, std::span<const std::byte> constant)
    : memory_(allocate(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, constant.size(),
                       constant.data())) {}

}  // namespace tenon::opencl
