// Memory that borders on an unmapped page, so that a stray access is a crash.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

#include <tenon/tensor.hpp>

namespace tenon::conformance {

enum class Guard { kAfter, kBefore };

inline constexpr unsigned char kUntouched = 0xA5;

// `bytes` bytes, each kUntouched, that touch the guard page on the given side.
inline std::shared_ptr<void> guarded_bytes(size_t bytes, Guard side = Guard::kAfter) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t mapped = usable + 2 * page;
  void* mapping = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  std::byte* first = static_cast<std::byte*>(mapping) + page;
  // qemu refuses an empty range.
  if (usable != 0 && mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::memset(first, kUntouched, usable);
  return {side == Guard::kAfter ? first + usable - bytes : first,
          [mapping, mapped](void*) { munmap(mapping, mapped); }};
}

inline Tensor guarded_tensor(Type type, const Shape& shape, Guard side = Guard::kAfter) {
  return {type, shape, guarded_bytes(byte_count(type, element_count(shape)), side)};
}

inline Tensor guarded_copy(const Tensor& tensor, Guard side = Guard::kAfter) {
  Tensor copy = guarded_tensor(tensor.type(), tensor.shape(), side);
  if (tensor.bytes() != 0) std::memcpy(copy.data(), tensor.data(), tensor.bytes());
  return copy;
}

}  // namespace tenon::conformance
