// The primitives that an instruction set supplies, written as plain loops over TENON_TWIN_LANES
// lanes. They are the specification, and let tests run any set's kernels on any machine.
//
// A set that defines TENON_LANE_PRODUCTS also has fma_by_lane<k>(sum, inputs, weights), and
// likewise dot_words_by_lane and dot_bytes_by_lane, which multiply every lane of weights by lane k
// of inputs.
#pragma once

#include <cstdint>

#define TENON_KERNEL  // inlining 16 scalar lanes everywhere would only slow the build

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = TENON_TWIN_LANES;
inline constexpr bool kHasByteDot = TENON_TWIN_BYTE_DOT;
// Whether dot_words() and dot_byte_pairs() each take one multiply.
inline constexpr bool kHasPairProducts = true;
// The rows of a matrix kernel's tile, by its vectors; 0 if there is no such tile.
inline constexpr int kFloatTileRows[5] = {TENON_TWIN_TILES};
inline constexpr int kCodeTileRows[5] = {TENON_TWIN_TILES};
// Vector multiplies a cycle on a typical core; they only guide the choice of algorithm.
inline constexpr float kMultipliesPerCycle = 1.5F;

using F = float __attribute__((vector_size(kLanes * 4)));
using I = int32_t __attribute__((vector_size(kLanes * 4)));
using U = uint32_t __attribute__((vector_size(kLanes * 4)));
using W = int16_t __attribute__((vector_size(kLanes * 4)));
using B = int8_t __attribute__((vector_size(kLanes * 4)));

template <class Vector, class Lane>
Vector by_lane(const Lane& lane) {
  Vector result;
  for (unsigned i = 0; i < sizeof result / sizeof result[0]; ++i) result[i] = lane(i);
  return result;
}

// a * b + c, fused or not.
inline F fma(F a, F b, F c) { return a * b + c; }
// These two give b if either is NaN.
inline F lesser(F a, F b) {
  return by_lane<F>([&](int i) { return a[i] < b[i] ? a[i] : b[i]; });
}
inline F greater(F a, F b) {
  return by_lane<F>([&](int i) { return a[i] > b[i] ? a[i] : b[i]; });
}
inline F by_sign(F x, F if_set, F if_clear) { return I(x) < 0 ? if_set : if_clear; }
inline F sqrt(F x) {
  return by_lane<F>([&](int i) { return __builtin_sqrtf(x[i]); });
}
inline F floor(F x) {
  return by_lane<F>([&](int i) { return __builtin_floorf(x[i]); });
}
// These two round ties to even. What int32 cannot hold, NaN too, gives its least value.
inline F round(F x) {
  return by_lane<F>([&](int i) { return __builtin_rintf(x[i]); });
}
inline I to_int(F x) {
  return by_lane<I>([&](int i) {
    return __builtin_fabsf(x[i]) < 0x1p31F ? static_cast<int32_t>(__builtin_lrintf(x[i]))
                                           : INT32_MIN;
  });
}

inline I load(const int16_t* from) {
  return by_lane<I>([&](int i) { return from[i]; });
}
inline I load(const uint8_t* from) {
  return by_lane<I>([&](int i) { return from[i]; });
}
inline I load(const int8_t* from) {
  return by_lane<I>([&](int i) { return from[i]; });
}
inline W load_words(const uint8_t* from) {
  return by_lane<W>([&](int i) { return from[i]; });
}
// The other lanes are zero, and their memory is not touched.
inline F load_first(const float* from, int count) {
  return by_lane<F>([&](int i) { return i < count ? from[i] : 0; });
}
inline F look_up(const float* table, I index) {
  return by_lane<F>([&](int i) { return table[index[i]]; });
}

// Of a row of 16 bytes; zero for a negative index.
inline B shuffle_bytes(const uint8_t* row, B index) {
  return by_lane<B>(
      [&](int i) { return static_cast<int8_t>(index[i] < 0 ? 0 : row[index[i] % 16]); });
}

// Bit i is set if lane i is not zero.
inline uint32_t nonzero_lanes(I x) {
  uint32_t bits = 0;
  for (int i = 0; i < kLanes; ++i) bits |= x[i] != 0 ? 1U << i : 0;
  return bits;
}

inline int16_t saturated(int32_t x) {
  return static_cast<int16_t>(x < INT16_MIN ? INT16_MIN : x > INT16_MAX ? INT16_MAX : x);
}

// a's lanes and then b's, saturated.
inline W pack_words(I a, I b) {
  return by_lane<W>([&](int i) { return saturated(i < kLanes ? a[i] : b[i - kLanes]); });
}

// For int16 and uint8. Every word is within the type's range.
template <class Code>
void store_halves(Code* first, Code* second, W words) {
  for (int i = 0; i < kLanes; ++i) {
    first[i] = static_cast<Code>(words[i]);
    second[i] = static_cast<Code>(words[kLanes + i]);
  }
}

// Adds the products of the inputs and weights packed in each lane. Sums wrap.
template <class Input, class Weight>
I dot(I sum, I inputs, I weights) {
  constexpr int kDepth = 4 / sizeof(Input);
  Input x[kLanes][kDepth];
  Weight w[kLanes][kDepth];
  __builtin_memcpy(x, &inputs, sizeof x);
  __builtin_memcpy(w, &weights, sizeof w);
  return by_lane<I>([&](int i) {
    auto total = static_cast<uint32_t>(sum[i]);
    for (int k = 0; k < kDepth; ++k) total += x[i][k] * w[i][k];
    return static_cast<int32_t>(total);
  });
}
inline I dot_words(I sum, I inputs, I weights) {
  return dot<int16_t, int16_t>(sum, inputs, weights);
}
// Each word is the saturated sum of two products of unsigned inputs and signed weights. Needed
// only if kHasPairProducts.
inline W dot_byte_pairs(I inputs, I weights) {
  return by_lane<W>([&](int i) {
    int32_t sum = 0;
    for (int shift = i % 2 * 16; shift < i % 2 * 16 + 16; shift += 8)
      sum += (inputs[i / 2] >> shift & 0xFF) * static_cast<int8_t>(weights[i / 2] >> shift);
    return saturated(sum);
  });
}
// Needed only if kHasByteDot.
inline I dot_bytes(I sum, I inputs, I weights) {
  return dot<uint8_t, int8_t>(sum, inputs, weights);
}

}  // namespace tenon::cpu::TENON_ISA
