// Hashes of the graph's parts, for finding equal ones.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "core/graph/graph.hpp"

namespace tenon::graph {

inline uint64_t hash_with(uint64_t seed, uint64_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15;
  return mixed ^ (mixed >> 29);
}

inline uint64_t hash_of(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

inline uint64_t hash_of(const Operation& operation) {
  const std::array clamp{operation.clamp.min, operation.clamp.max};
  return hash_with(hash_with(hash_of(operation.attributes.bytes()), operation.op),
                   hash_of(std::as_bytes(std::span(clamp))));
}

// Scales may be as many as weights, so only the first takes part.
inline uint64_t hash_of(const Form& form) {
  uint64_t hash = form.type() + 1;
  for (const int64_t size : form.shape) hash = hash_with(hash, size);
  if (const auto& q = form.encoding.quantization) {
    hash = hash_with(hash_with(hash, std::hash<float>{}(q->scales[0])), q->zero_points[0]);
  }
  return hash;
}

}  // namespace tenon::graph
