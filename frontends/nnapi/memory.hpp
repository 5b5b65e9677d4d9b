#pragma once

#include <memory>
#include <optional>
#include <span>

#include "frontends/nnapi/operand_type.hpp"

namespace tenon::nnapi {

enum class Access : uint8_t { kRead, kWrite };

class Memory {
 public:
  // Maps a file. `protection` is as for mmap().
  Memory(size_t size, int protection, int file, size_t offset);
  // For one value, whose type must be fully known.
  explicit Memory(const OperandType& type);

  // Throws unless it is within the memory, which must allow that access.
  std::span<std::byte> region(size_t offset, size_t length, Access access) const;
  size_t size() const { return size_; }
  // Keeps the bytes for whoever uses them after the memory is freed.
  const std::shared_ptr<void>& storage() const { return storage_; }
  // Nothing for a file.
  const std::optional<OperandType>& type() const { return type_; }

  void copy_from(const Memory& source) const;

 private:
  std::shared_ptr<void> storage_;
  size_t size_;
  int protection_;
  std::optional<OperandType> type_;
};

// Gathers what the roles of a memory say of its type.
class MemoryDescription {
 public:
  void add_role(const OperandType& type, float frequency);
  void set_dimensions(const Shape& sizes);
  void finish();
  // Throws unless it is finished.
  const OperandType& type() const;

 private:
  void require_unfinished() const;

  std::optional<OperandType> type_;
  Shape dimensions_;  // given before any role
  bool is_finished_ = false;
};

}  // namespace tenon::nnapi
