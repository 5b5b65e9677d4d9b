#include "frontends/nnapi/memory.hpp"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>

#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

bool is_within(size_t offset, size_t length, size_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace

Memory::Memory(size_t size, int protection, int file, size_t offset)
    : size_(size), protection_(protection) {
  struct stat status{};
  if (size == 0 || fstat(file, &status) != 0) throw Error("memory needs an open file and a size");
  // Touching a page past the end would be a signal.
  require(!S_ISREG(status.st_mode) || is_within(offset, size, status.st_size),
          "the memory reaches past the end of its file");
  void* start = mmap(nullptr, size, protection, MAP_SHARED, file, static_cast<off_t>(offset));
  if (start == MAP_FAILED) {
    throw Failure(Status::kUnmappable,
                  "the file cannot be mapped: " + std::generic_category().message(errno));
  }
  storage_ = {start, [size](void* mapped) { munmap(mapped, size); }};
}

Memory::Memory(const OperandType& type)
    : size_(0), protection_(PROT_READ | PROT_WRITE), type_(type) {
  require(type.is_fully_known(), "memory needs all of its dimensions", Status::kOperationFailed);
  size_ = type.bytes();
  storage_ = std::make_shared<int32_t[]>(size_ / sizeof(int32_t) + 1);
}

std::span<std::byte> Memory::region(size_t offset, size_t length, Access access) const {
  require(is_within(offset, length, size_), "a region reaches past the end of its memory");
  require((protection_ & (access == Access::kRead ? PROT_READ : PROT_WRITE)) != 0,
          "the memory's protection forbids this use");
  return {static_cast<std::byte*>(storage_.get()) + offset, length};
}

void Memory::copy_from(const Memory& source) const {
  require(size_ == source.size_, "a copy needs memories of the same size");
  if (type_ && source.type_) OperandType(*type_).merge(*source.type_);
  std::memmove(region(0, size_, Access::kWrite).data(),
               source.region(0, size_, Access::kRead).data(), size_);
}

void MemoryDescription::require_unfinished() const {
  require_state(!is_finished_, "the memory's description is finished already");
}

void MemoryDescription::add_role(const OperandType& type, float frequency) {
  require_unfinished();
  require(frequency > 0 && frequency <= 1, "a role's frequency must be above 0 and at most 1");
  OperandType merged = type;
  merged.merge(dimensions_);
  if (type_) merged.merge(*type_);
  type_ = merged;
}

void MemoryDescription::set_dimensions(const Shape& sizes) {
  require_unfinished();
  if (type_) type_->merge(sizes);
  dimensions_ = sizes;
}

void MemoryDescription::finish() {
  require_unfinished();
  require(type_.has_value(), "the memory has no role");
  is_finished_ = true;
}

const OperandType& MemoryDescription::type() const {
  if (!is_finished_ || !type_) throw Failure(Status::kBadState, "the description is not finished");
  return *type_;
}

}  // namespace tenon::nnapi
