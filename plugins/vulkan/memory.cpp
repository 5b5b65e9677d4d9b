#include "plugins/vulkan/memory.hpp"

#include <algorithm>

#include "plugins/gpu_common/view.hpp"

namespace tenon::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kOnDevice = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

constexpr size_t kBlockBytes = 16 << 20;
constexpr size_t kStagingBytes = 2 << 20;

std::unique_ptr<const Allocation> make(const Context& context, size_t bytes,
                                       std::initializer_list<VkMemoryPropertyFlags> kinds) {
  return std::make_unique<Allocation>(context, bytes, kinds);
}

// Drivers list memory types with the best first.
VkResult allocate_kind(const Context& context, const VkMemoryRequirements& needs,
                       VkMemoryPropertyFlags kind, VkDeviceMemory& memory) {
  const VkPhysicalDeviceMemoryProperties& offered = context.adapter().memory;
  for (uint32_t i = 0; i < offered.memoryTypeCount; ++i) {
    const VkMemoryType& type = offered.memoryTypes[i];
    if ((needs.memoryTypeBits >> i & 1) == 0 || (type.propertyFlags & kind) != kind) continue;
    if (needs.size > offered.memoryHeaps[type.heapIndex].size) continue;
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, i};
    return api().vkAllocateMemory(context.device(), &info, nullptr, &memory);
  }
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

}  // namespace

Allocation::Allocation(const Context& context, size_t bytes,
                       std::initializer_list<VkMemoryPropertyFlags> kinds)
    : buffer(context.create(
          "allocate memory", api().vkCreateBuffer, api().vkDestroyBuffer,
          {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
           .size = bytes,
           .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                    VK_BUFFER_USAGE_TRANSFER_DST_BIT})) {
  VkMemoryRequirements needs;
  api().vkGetBufferMemoryRequirements(context.device(), buffer.get(), &needs);
  VkDeviceMemory handle = VK_NULL_HANDLE;
  VkResult result = VK_SUCCESS;
  const auto* kind = std::ranges::find_if(kinds, [&](VkMemoryPropertyFlags one) {
    result = allocate_kind(context, needs, one, handle);
    return result == VK_SUCCESS;
  });
  check(result, "allocate memory");
  memory = context.own(handle, api().vkFreeMemory);
  check(api().vkBindBufferMemory(context.device(), buffer.get(), handle, 0), "allocate memory");
  if ((*kind & kMapped) == 0) return;
  void* address = nullptr;
  check(api().vkMapMemory(context.device(), handle, 0, VK_WHOLE_SIZE, 0, &address), "map memory");
  mapped = static_cast<std::byte*>(address);
}

std::unique_ptr<Buffer> Allocator::allocate(gpu::Role role, size_t bytes) const {
  auto buffer = std::make_unique<Buffer>();
  if (role == gpu::Role::kOutput) {
    buffer->storage = make(context_, bytes, {kCached, kMapped});
  } else if (role == gpu::Role::kInput) {
    // Writing straight to the device beats a copy in the command buffer, even across a bus.
    buffer->storage = make(context_, bytes, {kOnDevice | kMapped, kOnDevice});
    if (buffer->storage->mapped == nullptr) {
      buffer->staging = make(context_, bytes, {kCached, kMapped});
    }
  } else {
    buffer->storage = make(context_, bytes, {kOnDevice});
  }
  return buffer;
}

std::unique_ptr<Buffer> Allocator::place_constant(size_t bytes) {
  if (bytes > kBlockBytes / 4) return allocate(gpu::Role::kConstant, bytes);
  if (!block_ || block_used_ + bytes > kBlockBytes) {
    block_ = make(context_, kBlockBytes, {kOnDevice});
    block_used_ = 0;
  }
  auto buffer = std::make_unique<Buffer>();
  buffer->storage = block_;
  buffer->offset = block_used_;
  block_used_ += gpu::round_up(bytes, gpu::kRangeAlignment);
  return buffer;
}

std::unique_ptr<Buffer> Allocator::constant(std::span<const std::byte> contents) {
  const std::scoped_lock lock(mutex_);
  if (!staging_) staging_ = make(context_, kStagingBytes, {kMapped});
  std::unique_ptr<Buffer> buffer = place_constant(contents.size());
  for (size_t done = 0; done < contents.size(); done += kStagingBytes) {
    const size_t bytes = std::min(kStagingBytes, contents.size() - done);
    std::copy_n(contents.data() + done, bytes, staging_->mapped);
    commands_.begin();
    commands_.copy(staging_->buffer.get(), buffer->storage->buffer.get(), buffer->offset + done,
                   bytes);
    commands_.barrier(kCopyWrites, kConstantReads);
    commands_.end();
    commands_.execute();
  }
  return buffer;
}

}  // namespace tenon::vulkan
