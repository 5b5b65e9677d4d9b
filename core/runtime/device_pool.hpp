// Device buffers for a session's state, which is written anew on every run.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/graph/device.hpp"

namespace tenon {

// For one thread at a time. Once the sizes repeat, it allocates nothing.
class DevicePool {
 public:
  // The buffer is free again when the result and its copies are gone.
  std::shared_ptr<void> take(const Device& device, size_t bytes) {
    const auto is_free = [](const Buffer& buffer) { return buffer.handle.use_count() == 1; };
    const auto fit = std::ranges::find_if(buffers_, [&](const Buffer& buffer) {
      return is_free(buffer) && buffer.device == &device && buffer.bytes == bytes;
    });
    if (fit != buffers_.end()) return fit->handle;
    std::erase_if(buffers_, is_free);
    return buffers_.emplace_back(Buffer{&device, bytes, device.allocate(bytes)}).handle;
  }

  void clear() { buffers_.clear(); }

 private:
  struct Buffer {
    const Device* device;
    size_t bytes;
    std::shared_ptr<void> handle;
  };

  std::vector<Buffer> buffers_;
};

}  // namespace tenon
