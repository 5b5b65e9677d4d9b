#include "core/runtime/pages.hpp"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tenon/tensor.hpp>

namespace tenon {
namespace {

constexpr size_t kSmallestMapping = size_t{64} << 10;

std::byte* allocate_from_heap(size_t bytes) {
  void* block = std::aligned_alloc(TENON_ALIGNMENT, round_up(bytes + 1, TENON_ALIGNMENT));
  if (block != nullptr) std::memset(block, 0, bytes);
  return static_cast<std::byte*>(block);
}

std::byte* map(size_t bytes, int flags) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte*>(start);
}

// Maps a huge page more than is needed, and trims both ends to start on a boundary.
std::byte* map_huge(size_t bytes) {
  if (bytes > PTRDIFF_MAX) return nullptr;
  const size_t kept = round_up(bytes, sysconf(_SC_PAGESIZE));
  std::byte* mapping = map(kept + kHugePageBytes, 0);
  if (mapping == nullptr) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  if (lead != 0) munmap(mapping, lead);
  munmap(mapping + lead + kept, kHugePageBytes - lead);
  madvise(mapping + lead, kept, MADV_HUGEPAGE);
  return mapping + lead;
}

std::byte* allocate(size_t bytes) {
  if (bytes < kSmallestMapping) return allocate_from_heap(bytes);
  // One call that populates is much cheaper than a fault for each small page.
  return bytes < kHugePageBytes ? map(bytes, MAP_POPULATE) : map_huge(bytes);
}

}  // namespace

Pages::Pages(size_t bytes) : size_(bytes), data_(allocate(bytes)) {
  if (data_ == nullptr) throw Error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
}

Pages::~Pages() {
  if (size_ < kSmallestMapping) {
    std::free(data_);
  } else {
    munmap(data_, size_);
  }
}

void trim_heap() { malloc_trim(0); }

}  // namespace tenon
