// The two 16-bit floating-point types. Conversions do not depend on the denormal mode.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace tenon::reference {

// The nearest value, ties to even, in a 16-bit IEEE format.
template <int kFractionBits>
uint16_t short_float_bits(double value) {
  constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  constexpr int kInfinity = (2 * kBias + 1) << kFractionBits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | kInfinity | 1 << (kFractionBits - 1);
  const int exponent = std::clamp(std::ilogb(value), 1 - kBias, kBias);
  // A significand that rounds up to the next power of two carries into the exponent.
  const double significand = std::rint(std::ldexp(std::abs(value), kFractionBits - exponent));
  const double bits = ((exponent + kBias - 1) << kFractionBits) + significand;
  return sign | static_cast<int>(std::min<double>(bits, kInfinity));
}

class Float16 {
 public:
  explicit Float16(double value) : bits_(short_float_bits<10>(value)) {}

  // Free of branches, so that loops over weights vectorise.
  float value() const {
    constexpr int32_t kRebias = (127 - 15) << 23;
    const int32_t magnitude = bits_ & 0x7fff;
    const int32_t is_subnormal = -static_cast<int32_t>(magnitude < 0x0400);
    const int32_t is_special = -static_cast<int32_t>(magnitude >= 0x7c00);
    const int32_t normal = (magnitude << 13) + kRebias + (is_special & kRebias);
    const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>((bits_ & 0x8000) << 16 | (is_subnormal & subnormal) |
                                (~is_subnormal & normal));
  }

 private:
  uint16_t bits_;
};

class BFloat16 {
 public:
  explicit BFloat16(double value) : bits_(short_float_bits<7>(value)) {}

  float value() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

}  // namespace tenon::reference
