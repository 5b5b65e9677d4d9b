// The primitives of cpu_common/kernels/twin.hpp on NEON, and with dotprod and i8mm if the build
// enables them.
#pragma once

#include <arm_neon.h>
#include <cstdint>

#define TENON_REGISTER "+w"
#define TENON_LANE_PRODUCTS

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = 4;
inline constexpr bool kHasPairProducts = false;
// 24 sums, 6 rows of inputs and 2 vectors of weights are all the registers.
inline constexpr int kFloatTileRows[5] = {8, 8, 8, 6, 6};
inline constexpr float kMultipliesPerCycle = 2;

using F = float __attribute__((vector_size(16)));
using I = int32_t __attribute__((vector_size(16)));
using U = uint32_t __attribute__((vector_size(16)));
using W = int16_t __attribute__((vector_size(16)));
using B = int8_t __attribute__((vector_size(16)));

inline F fma(F a, F b, F c) { return vfmaq_f32(c, a, b); }
inline F lesser(F a, F b) { return a < b ? a : b; }
inline F greater(F a, F b) { return a > b ? a : b; }
inline F by_sign(F x, F if_set, F if_clear) { return I(x) < 0 ? if_set : if_clear; }
inline F sqrt(F x) { return vsqrtq_f32(x); }
inline F floor(F x) { return vrndmq_f32(x); }
inline F round(F x) { return vrndnq_f32(x); }
inline I to_int(F x) {
  return vbslq_s32(vcltq_f32(x, vdupq_n_f32(0x1p31F)), vcvtnq_s32_f32(x), vdupq_n_s32(INT32_MIN));
}

// NEON's own minimum and maximum either keep a NaN or drop it, whichever operand it is.
inline F clamp(F x, F low, F high) { return vminq_f32(vmaxq_f32(x, low), high); }
inline F confine(F x, F low, F high) { return vmaxnmq_f32(vminq_f32(x, high), low); }
inline I to_int_within(F x, F low, F high) { return vcvtnq_s32_f32(confine(x, low, high)); }

inline uint32x2_t load_four_bytes(const void* from) {
  uint32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return vcreate_u32(bytes);
}
inline I load(const int16_t* from) { return vmovl_s16(vld1_s16(from)); }
inline I load(const uint8_t* from) {
  return I(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(load_four_bytes(from))))));
}
inline I load(const int8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(load_four_bytes(from)))));
}
inline W load_words(const uint8_t* from) { return W(vmovl_u8(vld1_u8(from))); }
inline F load_first(const float* from, int count) {
  const auto lane = [&](int i) {
    int32_t bits = 0;
    if (i < count) __builtin_memcpy(&bits, from + i, sizeof bits);
    return bits;
  };
  return F(I{lane(0), lane(1), lane(2), 0});
}
inline F look_up(const float* table, I index) {
  return F{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

inline B shuffle_bytes(const uint8_t* row, B index) {
  return B(vqtbl1q_u8(vld1q_u8(row), uint8x16_t(index) & 0x8F));
}
inline uint32_t nonzero_lanes(I x) { return vaddvq_u32(vtstq_s32(x, x) & U{1, 2, 4, 8}); }

inline W pack_words(I a, I b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
inline void store_halves(int16_t* first, int16_t* second, W words) {
  vst1_s16(first, vget_low_s16(words));
  vst1_s16(second, vget_high_s16(words));
}
inline void store_halves(uint8_t* first, uint8_t* second, W words) {
  const uint32x2_t bytes = vreinterpret_u32_s8(vmovn_s16(words));
  const uint32_t halves[2] = {bytes[0], bytes[1]};
  __builtin_memcpy(first, &halves[0], sizeof *halves);
  __builtin_memcpy(second, &halves[1], sizeof *halves);
}

// With the intrinsics for products by lane, GCC 12 needs more registers than a tile leaves.
template <int kLane>
F fma_by_lane(F sum, F inputs, F weights) {
  asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(inputs), "i"(kLane));
  return sum;
}

// Every lane's first word, and then every lane's second. A tile's rows share this of their weights.
inline W unzip_words(I x) { return __builtin_shufflevector(W(x), W(x), 0, 2, 4, 6, 1, 3, 5, 7); }
inline I dot_words(I sum, I inputs, I weights) {
  const W x = unzip_words(inputs);
  const W w = unzip_words(weights);
  return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(x), vget_low_s16(w)), x, w);
}
template <int kLane>
I dot_words_by_lane(I sum, I inputs, I weights) {
  const W w = unzip_words(weights);
  sum = vmlal_laneq_s16(sum, vget_low_s16(w), W(inputs), 2 * kLane);
  return vmlal_high_laneq_s16(sum, w, W(inputs), 2 * kLane + 1);
}
W dot_byte_pairs(I inputs, I weights);

#ifdef __ARM_FEATURE_DOTPROD
inline constexpr bool kHasByteDot = true;
inline constexpr int kCodeTileRows[5] = {8, 8, 8, 6, 6};
#else
inline constexpr bool kHasByteDot = false;
inline constexpr int kCodeTileRows[5] = {8, 8, 8, 6, 4};
#endif

#if defined(__ARM_FEATURE_MATMUL_INT8)
inline I dot_bytes(I sum, I inputs, I weights) {
  return vusdotq_s32(sum, uint8x16_t(inputs), B(weights));
}
template <int kLane>
I dot_bytes_by_lane(I sum, I inputs, I weights) {
  asm("sudot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(weights), "w"(inputs), "i"(kLane));
  return sum;
}
#elif defined(__ARM_FEATURE_DOTPROD)
// These take unsigned weights; see KernelSet::byte_weight_zero.
inline I dot_bytes(I sum, I inputs, I weights) {
  return I(vdotq_u32(U(sum), uint8x16_t(inputs), uint8x16_t(weights)));
}
template <int kLane>
I dot_bytes_by_lane(I sum, I inputs, I weights) {
  asm("udot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(weights), "w"(inputs), "i"(kLane));
  return sum;
}
#else
I dot_bytes(I sum, I inputs, I weights);
template <int kLane>
I dot_bytes_by_lane(I sum, I inputs, I weights);
#endif

}  // namespace tenon::cpu::TENON_ISA
