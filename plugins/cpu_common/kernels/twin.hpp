// The primitives that an instruction set supplies, written as plain loops over TENON_TWIN_LANES
// lanes. They are the specification, and let tests run any set's kernels on any machine.
#pragma once

#include <cstdint>

#define TENON_KERNEL  // inlining 16 scalar lanes everywhere would only slow the build

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = TENON_TWIN_LANES;
inline constexpr bool kHasByteDot = TENON_TWIN_BYTE_DOT;
// The rows of a matrix kernel's tile, by its vectors; 0 if there is no such tile.
inline constexpr int kFloatTileRows[5] = {TENON_TWIN_TILES};
inline constexpr int kCodeTileRows[5] = {TENON_TWIN_TILES};
// Vector multiplies a cycle on a typical core; they only guide the choice of algorithm.
inline constexpr float kMultipliesPerCycle = 1.5F;

using F = float __attribute__((vector_size(kLanes * 4)));
using I = int32_t __attribute__((vector_size(kLanes * 4)));
using U = uint32_t __attribute__((vector_size(kLanes * 4)));
using W = int16_t __attribute__((vector_size(kLanes * 4)));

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
// These two round ties to even.
inline F round(F x) {
  return by_lane<F>([&](int i) { return __builtin_rintf(x[i]); });
}
inline I to_int(F x) {
  return by_lane<I>([&](int i) { return static_cast<int32_t>(__builtin_lrintf(x[i])); });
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

// For int16 and uint8. Every lane is within the type's range.
template <class Code>
void store_pair(Code* first, Code* second, I a, I b) {
  for (int i = 0; i < kLanes; ++i) {
    first[i] = static_cast<Code>(a[i]);
    second[i] = static_cast<Code>(b[i]);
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
// Needed only if kHasByteDot.
inline I dot_bytes(I sum, I inputs, I weights) {
  return dot<uint8_t, int8_t>(sum, inputs, weights);
}

}  // namespace tenon::cpu::TENON_ISA
