// Vulkan memory, for each role that a buffer has.
#pragma once

#include <mutex>
#include <span>

#include "plugins/vulkan/command_buffer.hpp"

namespace tenon::vulkan {

// A VkBuffer with an allocation of its own.
struct Allocation {
  // In the first kind of memory that the device has, and that has room.
  Allocation(const Context& context, size_t bytes,
             std::initializer_list<VkMemoryPropertyFlags> kinds);

  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  std::byte* mapped = nullptr;  // if the kind is visible to the host
};

struct Buffer : gpu::Buffer {
  std::byte* host() const override { return staging ? staging->mapped : storage->mapped; }

  std::shared_ptr<const Allocation> storage;  // what kernels use
  size_t offset = 0;
  std::unique_ptr<const Allocation> staging;  // of an input that a run must copy to its storage
};

class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context), commands_(context) {}

  std::unique_ptr<Buffer> allocate(gpu::Role role, size_t bytes) const;
  // Small constants share blocks, since a device may allow as few as 4,096 allocations.
  std::unique_ptr<Buffer> constant(std::span<const std::byte> contents);

 private:
  std::unique_ptr<Buffer> place_constant(size_t bytes);

  const Context& context_;
  std::mutex mutex_;  // of all that follows
  CommandBuffer commands_;
  std::unique_ptr<const Allocation> staging_;
  std::shared_ptr<const Allocation> block_;
  size_t block_used_ = 0;
};

}  // namespace tenon::vulkan
