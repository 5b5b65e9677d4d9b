#include "core/import/tflite/file/flat_table.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <limits>

namespace tenon::tflite {
namespace {

using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

// Roughly what the importer keeps for a table that it has read.
constexpr uint64_t kBytesPerTable = 256;

void expect_intact(bool verified) {
  if (!verified) throw Error("the file is truncated or damaged: its flatbuffer does not verify");
}

const uint8_t* start_of(std::span<const std::byte> bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

// A vtable holds two sizes, then an entry for each field.
voffset_t vtable_entry(int field) { return (field + 2) * sizeof(voffset_t); }

}  // namespace

// The budget bounds the number of tables, so the verifier need not.
FlatBuffer::FlatBuffer(std::span<const std::byte> file, Budget& budget)
    : file_(file),
      budget_(budget),
      verifier_(start_of(file), std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                {.max_tables = std::numeric_limits<uoffset_t>::max()}) {}

FlatTable FlatBuffer::root() { return {*this, start_of(file_)}; }

std::span<const std::byte> FlatBuffer::range(uint64_t offset, uint64_t size) const {
  if (offset > file_.size() || size > file_.size() - offset) {
    throw Error(fmt::format("the file is truncated: it has {} bytes, but refers to {} at offset {}",
                            file_.size(), size, offset));
  }
  return file_.subspan(offset, size);
}

FlatTable::FlatTable(FlatBuffer& buffer, const uint8_t* reference) : buffer_(&buffer) {
  if (reference == nullptr) return;
  buffer.budget_.spend(kBytesPerTable);
  table_ = reinterpret_cast<const flatbuffers::Table*>(follow(reference));
  expect_intact(table_->VerifyTableStart(buffer.verifier_) && buffer.verifier_.EndTable());
}

bool FlatTable::has(int field) const {
  return table_ != nullptr && table_->CheckField(vtable_entry(field));
}

bool FlatTable::has_any_from(int field) const {
  if (table_ == nullptr) return false;
  const auto vtable_size = flatbuffers::ReadScalar<voffset_t>(table_->GetVTable());
  buffer_->budget_.spend(vtable_size);
  for (; vtable_entry(field) < vtable_size; ++field) {
    if (has(field)) return true;
  }
  return false;
}

const uint8_t* FlatTable::field_address(int field, size_t size) const {
  if (!has(field)) return nullptr;
  const uint8_t* address = table_->GetAddressOf(vtable_entry(field));
  expect_intact(buffer_->verifier_.VerifyFromPointer(address, size));
  return address;
}

const uint8_t* FlatTable::follow(const uint8_t* reference) const {
  const uoffset_t offset = buffer_->verifier_.VerifyOffset(reference - start_of(buffer_->file_));
  expect_intact(offset != 0);
  return reference + offset;
}

std::span<const std::byte> FlatTable::bytes(int field, size_t element_size) const {
  const uint8_t* reference = field_address(field, sizeof(uoffset_t));
  if (reference == nullptr) return {};
  const uint8_t* vector = follow(reference);
  expect_intact(buffer_->verifier_.VerifyVectorOrString(vector, element_size));
  return {reinterpret_cast<const std::byte*>(vector) + sizeof(uoffset_t),
          flatbuffers::ReadScalar<uoffset_t>(vector) * element_size};
}

Shape FlatTable::shape(int field) const {
  const std::vector<int32_t> sizes = vector<int32_t>(field);
  return {sizes.begin(), sizes.end()};
}

std::string FlatTable::string(int field) const {
  const std::vector<char> text = vector<char>(field);
  return {text.begin(), text.end()};
}

FlatTable FlatTable::table(int field) const {
  return {*buffer_, field_address(field, sizeof(uoffset_t))};
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  const std::span<const std::byte> references = bytes(field, sizeof(uoffset_t));
  std::vector<FlatTable> found;
  for (size_t at = 0; at < references.size(); at += sizeof(uoffset_t)) {
    found.push_back({*buffer_, start_of(references) + at});
  }
  return found;
}

}  // namespace tenon::tflite
