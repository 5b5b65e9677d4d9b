// Memory that the host reaches only by copying.
#pragma once

#include <cstddef>
#include <memory>

#include <tenon/tensor.hpp>

namespace tenon {

// Its methods throw Error.
class Device {
 public:
  // A handle, which the device must outlive.
  virtual std::shared_ptr<void> allocate(size_t bytes) const = 0;
  virtual void upload(void* handle, const void* from, size_t bytes) const = 0;
  virtual void download(void* handle, void* to, size_t bytes) const = 0;

 protected:
  ~Device() = default;
};

}  // namespace tenon
