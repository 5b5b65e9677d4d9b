#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tenon::tflite {

// A custom operator's options, stored as a FlexBuffers map. Throws if they are not one, and for a
// number that is missing and has no fallback.
class FlexMap {
 public:
  explicit FlexMap(std::span<const std::byte> bytes);

  float real(const char* key) const;
  // From 0 to the largest int32.
  int32_t count(const char* key, std::optional<int32_t> fallback = {}) const;

 private:
  std::optional<double> number(const char* key) const;

  std::vector<uint8_t> bytes_;  // an aligned copy, with a zero after it to end any key
};

}  // namespace tenon::tflite
