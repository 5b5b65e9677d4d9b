// Lets programs that never run at once share their working, input and output buffers.
//
// Sizes are rounded up to powers of two, so a session's device memory follows its largest shape,
// however many it has seen.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "plugins/gpu_common/device.hpp"

namespace tenon::gpu {

class BufferPool {
 public:
  explicit BufferPool(Device& device) : device_(device) {}

  // Those who name the same owner may get the same buffer. Null for no bytes.
  std::shared_ptr<Buffer> get(const void* owner, Role role, size_t bytes);

 private:
  Device& device_;
  std::mutex mutex_;
  std::map<std::tuple<const void*, Role, size_t>, std::weak_ptr<Buffer>> buffers_;
};

}  // namespace tenon::gpu
