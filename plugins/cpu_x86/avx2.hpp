// The primitives of cpu_common/kernels/twin.hpp on AVX2 with FMA, and with VNNI, of either
// encoding, if the build enables it.
#pragma once

#include <cstdint>
#include <immintrin.h>

#define TENON_REGISTER "+v"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = 8;
inline constexpr bool kHasPairProducts = true;
inline constexpr int kFloatTileRows[5] = {8, 8, 6, 4, 0};
inline constexpr float kMultipliesPerCycle = 2;

using F = float __attribute__((vector_size(32)));
using I = int32_t __attribute__((vector_size(32)));
using U = uint32_t __attribute__((vector_size(32)));
using W = int16_t __attribute__((vector_size(32)));
using B = int8_t __attribute__((vector_size(32)));

inline F fma(F a, F b, F c) { return _mm256_fmadd_ps(a, b, c); }
inline F lesser(F a, F b) { return _mm256_min_ps(a, b); }
inline F greater(F a, F b) { return _mm256_max_ps(a, b); }
inline F by_sign(F x, F if_set, F if_clear) { return _mm256_blendv_ps(if_clear, if_set, x); }
inline F sqrt(F x) { return _mm256_sqrt_ps(x); }
inline F floor(F x) { return _mm256_floor_ps(x); }
inline F round(F x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
inline I to_int(F x) { return I(_mm256_cvtps_epi32(x)); }

inline __m128i load_half(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
inline I load(const int16_t* from) { return I(_mm256_cvtepi16_epi32(load_half(from))); }
inline I load(const uint8_t* from) { return I(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))); }
inline I load(const int8_t* from) { return I(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }
inline W load_words(const uint8_t* from) { return W(_mm256_cvtepu8_epi16(load_half(from))); }
inline F load_first(const float* from, int count) {
  return _mm256_maskload_ps(from, __m256i(I{0, 1, 2, 3, 4, 5, 6, 7} < count));
}
inline F look_up(const float* table, I index) {
  return _mm256_i32gather_ps(table, __m256i(index), 4);
}

inline B shuffle_bytes(const uint8_t* row, B index) {
  return B(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_half(row)), __m256i(index)));
}
inline uint32_t nonzero_lanes(I x) { return _mm256_movemask_ps(__m256(x == 0)) ^ 0xFF; }

inline W dot_byte_pairs(I inputs, I weights) {
  return W(_mm256_maddubs_epi16(__m256i(inputs), __m256i(weights)));
}

inline W pack_words(I a, I b) {
  return W(_mm256_permute4x64_epi64(_mm256_packs_epi32(__m256i(a), __m256i(b)), 0xD8));
}
inline void store_halves(int16_t* first, int16_t* second, W words) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(second), reinterpret_cast<__m128i*>(first),
                       __m256i(words));
}
inline void store_halves(uint8_t* first, uint8_t* second, W words) {
  const __m256i bytes = _mm256_packus_epi16(__m256i(words), __m256i(words));
  _mm_storeu_si64(first, _mm256_castsi256_si128(bytes));
  _mm_storeu_si64(second, _mm256_extracti128_si256(bytes, 1));
}

#if defined(__AVXVNNI__) || defined(__AVX512VNNI__)
inline constexpr bool kHasByteDot = true;
inline constexpr int kCodeTileRows[5] = {8, 8, 6, 4, 0};

inline I dot_words(I sum, I inputs, I weights) {
  return I(_mm256_dpwssd_epi32(__m256i(sum), __m256i(inputs), __m256i(weights)));
}
inline I dot_bytes(I sum, I inputs, I weights) {
  return I(_mm256_dpbusd_epi32(__m256i(sum), __m256i(inputs), __m256i(weights)));
}
#else
inline constexpr bool kHasByteDot = false;
inline constexpr int kCodeTileRows[5] = {8, 8, 6, 3, 0};  // each product needs a register too

inline I dot_words(I sum, I inputs, I weights) {
  return I(_mm256_add_epi32(__m256i(sum), _mm256_madd_epi16(__m256i(inputs), __m256i(weights))));
}
I dot_bytes(I sum, I inputs, I weights);
#endif

}  // namespace tenon::cpu::TENON_ISA
