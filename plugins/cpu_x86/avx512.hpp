// The primitives of cpu_common/kernels/twin.hpp on AVX-512 F, BW, DQ and VL, and with VNNI if the
// build enables it.
#pragma once

#include <cstdint>
#include <immintrin.h>

#define TENON_REGISTER "+v"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = 16;
inline constexpr bool kHasPairProducts = true;
inline constexpr int kFloatTileRows[5] = {8, 8, 8, 8, 6};
inline constexpr int kCodeTileRows[5] = {8, 8, 8, 8, 6};
inline constexpr float kMultipliesPerCycle = 1.5F;

using F = float __attribute__((vector_size(64)));
using I = int32_t __attribute__((vector_size(64)));
using U = uint32_t __attribute__((vector_size(64)));
using W = int16_t __attribute__((vector_size(64)));
using B = int8_t __attribute__((vector_size(64)));

inline F fma(F a, F b, F c) { return _mm512_fmadd_ps(a, b, c); }
inline F lesser(F a, F b) { return _mm512_min_ps(a, b); }
inline F greater(F a, F b) { return _mm512_max_ps(a, b); }
inline F by_sign(F x, F if_set, F if_clear) { return I(x) < 0 ? if_set : if_clear; }
inline F sqrt(F x) { return _mm512_sqrt_ps(x); }
inline F floor(F x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
inline F round(F x) {
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
inline I to_int(F x) { return I(_mm512_cvtps_epi32(x)); }

inline I load(const int16_t* from) { return I(_mm512_cvtepi16_epi32(_mm256_loadu_epi16(from))); }
inline I load(const uint8_t* from) { return I(_mm512_cvtepu8_epi32(_mm_loadu_epi8(from))); }
inline I load(const int8_t* from) { return I(_mm512_cvtepi8_epi32(_mm_loadu_epi8(from))); }
inline W load_words(const uint8_t* from) {
  return W(_mm512_cvtepu8_epi16(_mm256_loadu_epi8(from)));
}
inline F load_first(const float* from, int count) {
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
}
inline F look_up(const float* table, I index) {
  return _mm512_i32gather_ps(__m512i(index), table, 4);
}

inline B shuffle_bytes(const uint8_t* row, B index) {
  return B(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_epi8(row)), __m512i(index)));
}
inline uint32_t nonzero_lanes(I x) { return _mm512_test_epi32_mask(__m512i(x), __m512i(x)); }

inline W dot_byte_pairs(I inputs, I weights) {
  return W(_mm512_maddubs_epi16(__m512i(inputs), __m512i(weights)));
}

inline W pack_words(I a, I b) {
  return W(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                    _mm512_packs_epi32(__m512i(a), __m512i(b))));
}
inline void store_halves(int16_t* first, int16_t* second, W words) {
  _mm256_storeu_epi16(first, _mm512_castsi512_si256(__m512i(words)));
  _mm256_storeu_epi16(second, _mm512_extracti64x4_epi64(__m512i(words), 1));
}
inline void store_halves(uint8_t* first, uint8_t* second, W words) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(second), reinterpret_cast<__m128i*>(first),
                       _mm512_cvtepi16_epi8(__m512i(words)));
}

#ifdef __AVX512VNNI__
inline constexpr bool kHasByteDot = true;

inline I dot_words(I sum, I inputs, I weights) {
  return I(_mm512_dpwssd_epi32(__m512i(sum), __m512i(inputs), __m512i(weights)));
}
inline I dot_bytes(I sum, I inputs, I weights) {
  return I(_mm512_dpbusd_epi32(__m512i(sum), __m512i(inputs), __m512i(weights)));
}
#else
inline constexpr bool kHasByteDot = false;

inline I dot_words(I sum, I inputs, I weights) {
  return I(_mm512_add_epi32(__m512i(sum), _mm512_madd_epi16(__m512i(inputs), __m512i(weights))));
}
I dot_bytes(I sum, I inputs, I weights);
#endif

}  // namespace tenon::cpu::TENON_ISA
