// Facts about element types, for hosts and plugins alike. Header-only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <tenon/plugin.h>

namespace tenon {

using Type = TenonType;

// As numpy and ml_dtypes spell it.
constexpr std::string_view type_name(Type type) {
  constexpr std::array<std::string_view, 15> kNames{
      "float32", "float16", "bfloat16", "float64", "int4",   "int8",   "int16", "int32",
      "int64",   "uint4",   "uint8",    "uint16",  "uint32", "uint64", "bool"};
  return kNames.at(type);
}

constexpr int bit_width(Type type) {
  constexpr std::array kBits{32, 16, 16, 64, 4, 8, 16, 32, 64, 4, 8, 16, 32, 64, 8};
  return kBits.at(type);
}

constexpr bool is_float(Type type) { return type <= TENON_FLOAT64; }
constexpr bool is_signed_integer(Type type) { return type >= TENON_INT4 && type <= TENON_INT64; }
constexpr bool is_integer(Type type) { return type >= TENON_INT4 && type <= TENON_UINT64; }

constexpr size_t byte_count(Type type, int64_t elements) {
  return (static_cast<size_t>(elements) * bit_width(type) + 7) / 8;
}

// The range of an integer type, as far as int32 holds it.
constexpr int32_t highest_code(Type type) {
  const int bits = bit_width(type) - (is_signed_integer(type) ? 1 : 0);
  return bits >= 31 ? INT32_MAX : (1 << bits) - 1;
}
constexpr int32_t lowest_code(Type type) {
  return is_signed_integer(type) ? -highest_code(type) - 1 : 0;
}

// The Type of a C++ element type.
template <class T>
inline constexpr Type kTypeOf = T::kType;
template <>
inline constexpr Type kTypeOf<float> = TENON_FLOAT32;
template <>
inline constexpr Type kTypeOf<double> = TENON_FLOAT64;
template <>
inline constexpr Type kTypeOf<int8_t> = TENON_INT8;
template <>
inline constexpr Type kTypeOf<int16_t> = TENON_INT16;
template <>
inline constexpr Type kTypeOf<int32_t> = TENON_INT32;
template <>
inline constexpr Type kTypeOf<int64_t> = TENON_INT64;
template <>
inline constexpr Type kTypeOf<uint8_t> = TENON_UINT8;
template <>
inline constexpr Type kTypeOf<uint16_t> = TENON_UINT16;
template <>
inline constexpr Type kTypeOf<uint32_t> = TENON_UINT32;
template <>
inline constexpr Type kTypeOf<uint64_t> = TENON_UINT64;
template <>
inline constexpr Type kTypeOf<bool> = TENON_BOOL;

}  // namespace tenon
