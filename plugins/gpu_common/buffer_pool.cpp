#include "plugins/gpu_common/buffer_pool.hpp"

#include <algorithm>
#include <bit>

namespace tenon::gpu {

std::shared_ptr<Buffer> BufferPool::get(const void* owner, Role role, size_t bytes) {
  constexpr size_t kSmallest = size_t{1} << 16;
  if (bytes == 0) return nullptr;
  const size_t size =
      std::min(std::bit_ceil(std::max(bytes, kSmallest)), device_.traits().max_buffer_bytes);

  const std::scoped_lock lock(mutex_);
  std::erase_if(buffers_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Buffer>& slot = buffers_[{owner, role, size}];
  std::shared_ptr<Buffer> buffer = slot.lock();
  if (!buffer) slot = buffer = device_.allocate(role, size);
  return buffer;
}

}  // namespace tenon::gpu
