// Argument checks for lowerings, whose numbers come from files.
#pragma once

#include <array>
#include <fmt/core.h>

#include <tenon/tensor.hpp>

namespace tenon::compose {

// The most pieces or steps that one operator is unrolled into.
inline constexpr int64_t kMaxPieces = int64_t{1} << 16;
// The most entries of a table that a lowering computes.
inline constexpr int64_t kMaxTableSize = int64_t{1} << 26;

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) fail(message, std::forward<Args>(args)...);
}

// These throw on a negative size or an overflow.
inline int64_t size_product(int64_t a, int64_t b) { return element_count(std::array{a, b}); }
inline int64_t size_between(const Shape& shape, size_t first_axis, size_t end_axis) {
  return element_count(std::span(shape).subspan(first_axis, end_axis - first_axis));
}

inline int64_t exact_quotient(int64_t size, int64_t parts) {
  require(parts > 0 && size % parts == 0, "a size of {} does not divide by {}", size, parts);
  return size / parts;
}

// For a size that is not negative, and a positive divisor.
inline int64_t ceil_div(int64_t size, int64_t divisor) {
  return size / divisor + (size % divisor != 0 ? 1 : 0);
}

inline void require_rank(const Shape& shape, size_t rank, std::string_view what) {
  if (shape.size() != rank) fail("{} must have rank {}, but is {}", what, rank, to_string(shape));
}

}  // namespace tenon::compose
