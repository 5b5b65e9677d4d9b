#include "core/runtime/datum.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>

#include "core/graph/device.hpp"

namespace tenon {
namespace {

struct alignas(TENON_ALIGNMENT) Line {
  std::array<std::byte, TENON_ALIGNMENT> bytes;
};

void append_bytes(const void* bytes, size_t size, Key& key) {
  const size_t start = key.size();
  key.resize(start + (size + sizeof(int64_t) - 1) / sizeof(int64_t));
  if (size != 0) std::memcpy(&key[start], bytes, size);
}

void append_quantization(const Quantization& q, Key& key) {
  key.insert(key.end(), {std::ssize(q.scales), q.axis, q.block_size});
  append_bytes(q.scales.data(), std::span(q.scales).size_bytes(), key);
  append_bytes(q.zero_points.data(), std::span(q.zero_points).size_bytes(), key);
}

// Each value's first word says how to read those that follow, so unlike values give unlike keys.
enum Tag : int64_t { kAbsentTag = -1, kListTag = -2, kConstantTag = -3 };

void append_tensor(const Datum& tensor, Key& key) {
  const Quantization* quantization = tensor.encoding.quantization.get();
  key.push_back(int64_t{tensor.encoding.type} << 16 | tensor.rank << 8 | (tensor.is_read ? 2 : 0) |
                (quantization != nullptr ? 1 : 0));
  for (const int64_t size : tensor.shape()) key.push_back(size);
  if (quantization != nullptr) append_quantization(*quantization, key);
  if (tensor.is_read) append_bytes(tensor.data.get(), tensor.bytes(), key);
}

}  // namespace

Datum Datum::tensor(Encoding encoding, std::span<const int64_t> shape) {
  if (shape.size() > TENON_MAX_RANK) {
    throw Error(fmt::format("shape {} has more than {} axes", to_string(shape), +TENON_MAX_RANK));
  }
  Datum datum{.kind = Kind::kTensor,
              .rank = static_cast<uint8_t>(shape.size()),
              .encoding = std::move(encoding)};
  std::ranges::copy(shape, datum.dims.begin());
  return datum;
}

Datum Datum::list(std::shared_ptr<const Datum[]> items, size_t count) {
  return {.kind = Kind::kList, .item_count = count, .data = std::move(items)};
}

std::string Datum::description() const {
  if (is_tensor()) return fmt::format("{} {}", type_name(encoding.type), to_string(shape()));
  return kind == Kind::kList ? "a list" : "absent";
}

std::shared_ptr<void> allocate_elements(size_t bytes, std::pmr::memory_resource& memory) {
  return std::allocate_shared_for_overwrite<Line[]>(std::pmr::polymorphic_allocator<Line>(&memory),
                                                    bytes / sizeof(Line) + 1);
}

void copy_elements(Datum& tensor, std::pmr::memory_resource& memory) {
  const size_t bytes = tensor.bytes();
  std::shared_ptr<void> copy = allocate_elements(bytes, memory);
  if (tensor.device != nullptr) {
    tensor.device->download(const_cast<void*>(tensor.data.get()), copy.get(), bytes);
  } else if (bytes != 0) {
    std::memcpy(copy.get(), tensor.data.get(), bytes);
  }
  tensor.device = nullptr;
  tensor.data = std::move(copy);
}

void append_key(std::span<const Datum> values, Key& key) {
  for (const Datum& value : values) {
    if (value.constant) {
      key.insert(key.end(), {kConstantTag, static_cast<int64_t>(value.constant->id())});
    } else if (value.is_tensor()) {
      append_tensor(value, key);
    } else if (value.kind == Datum::Kind::kList) {
      key.insert(key.end(), {kListTag, std::ssize(value.items())});
      append_key(value.items(), key);
    } else {
      key.push_back(kAbsentTag);
    }
  }
}

}  // namespace tenon
