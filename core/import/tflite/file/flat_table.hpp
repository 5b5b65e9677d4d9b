// FlatBuffers tables without generated code. A field is named by its position in its table, and
// FlatBuffers' Verifier passes each thing just before it is read.
#pragma once

#include <bit>
#include <cstring>
#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>
#include <span>
#include <string>
#include <vector>

#include "core/import/tflite/budget.hpp"

namespace tenon::tflite {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

class FlatTable;

class FlatBuffer {
 public:
  FlatBuffer(std::span<const std::byte> file, Budget& budget);

  FlatTable root();
  // Any part of the file, which may go on after the flatbuffer.
  std::span<const std::byte> range(uint64_t offset, uint64_t size) const;

 private:
  friend class FlatTable;

  std::span<const std::byte> file_;
  Budget& budget_;
  flatbuffers::Verifier verifier_;
};

// An absent table reads as one whose fields are all absent, and an absent vector as an empty one.
class FlatTable {
 public:
  explicit operator bool() const { return table_ != nullptr; }
  bool has(int field) const;
  bool has_any_from(int field) const;

  template <class T>
  T scalar(int field, T fallback = {}) const {
    if (const uint8_t* address = field_address(field, sizeof(T))) {
      std::memcpy(&fallback, address, sizeof(T));
    }
    return fallback;
  }

  template <class T>
  std::vector<T> vector(int field) const {
    const std::span<const std::byte> stored = bytes(field, sizeof(T));
    buffer_->budget_.spend(stored.size());
    std::vector<T> elements(stored.size() / sizeof(T));
    if (!stored.empty()) std::memcpy(elements.data(), stored.data(), stored.size());
    return elements;
  }

  // A vector's elements, in place.
  std::span<const std::byte> bytes(int field, size_t element_size = 1) const;
  // A vector of int32.
  Shape shape(int field) const;
  std::string string(int field) const;
  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;

 private:
  friend class FlatBuffer;

  // The table that the offset at `reference` leads to, or an absent one if that is null.
  FlatTable(FlatBuffer& buffer, const uint8_t* reference);

  const uint8_t* field_address(int field, size_t size) const;
  const uint8_t* follow(const uint8_t* reference) const;

  FlatBuffer* buffer_;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace tenon::tflite
