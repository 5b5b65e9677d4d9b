// OpenCL memory.
#pragma once

#include <memory>
#include <span>

#include "plugins/opencl/context.hpp"

namespace tenon::opencl {

// An input or output has pinned host memory to copy from or to. Where memory is unified, that is
// the buffer's own storage, and drivers skip the copy.
class Buffer : public gpu::Buffer {
 public:
  Buffer(const Context& context, gpu::Role role, size_t bytes);
  Buffer(const Context& context, std::span<const std::byte> constant);

  std::byte* host() const override { return host_.get(); }
  cl_mem handle() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> host_;
  Owned<cl_mem> memory_;
};

}  // namespace tenon::opencl
