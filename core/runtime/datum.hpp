// A value as it passes between the stages of a run. Copying one allocates nothing.
#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "core/graph/constants.hpp"

namespace tenon {

struct Datum {
  enum class Kind : uint8_t { kAbsent, kTensor, kList };

  // Throws Error if the rank is above TENON_MAX_RANK.
  static Datum tensor(Encoding encoding, std::span<const int64_t> shape);
  static Datum list(std::shared_ptr<const Datum[]> items, size_t count);

  bool is_tensor() const { return kind == Kind::kTensor; }
  std::span<const int64_t> shape() const { return {dims.data(), rank}; }
  size_t bytes() const { return byte_count(encoding.type, element_count(shape())); }
  TensorView view() const { return {encoding.type, shape(), data.get(), device}; }
  std::span<const Datum> items() const {
    return {static_cast<const Datum*>(data.get()), item_count};
  }
  // As "float32 [1, 3]" or "a list".
  std::string description() const;

  Kind kind = Kind::kAbsent;
  bool is_read = false;  // the next stage is specialised for the elements as well as the shape
  uint8_t rank = 0;
  size_t item_count = 0;
  Encoding encoding;
  std::array<int64_t, TENON_MAX_RANK> dims{};
  // A tensor's elements or a list's items. It may be null for a constant, and it owns nothing when
  // the elements are the caller's.
  std::shared_ptr<const void> data;
  const Device* device = nullptr;  // if not null, `data` is its handle
  graph::ConstantPtr constant;
};

inline std::shared_ptr<const void> borrow(const void* data) {
  return {std::shared_ptr<void>(), data};
}
inline bool is_borrowed(const std::shared_ptr<const void>& data) { return data.use_count() == 0; }

// Uninitialised, and aligned to TENON_ALIGNMENT. `memory` must outlive them.
std::shared_ptr<void> allocate_elements(size_t bytes, std::pmr::memory_resource& memory);
// Gives a tensor its own copy of its elements, in the host's memory.
void copy_elements(Datum& tensor, std::pmr::memory_resource& memory);

// All that a specialisation depends on.
using Key = std::vector<int64_t>;
void append_key(std::span<const Datum> values, Key& key);

}  // namespace tenon
