// The primitives of cpu_common/kernels/twin.hpp on SSE4.1.
#pragma once

#include <cstdint>
#include <smmintrin.h>

#define TENON_REGISTER "+x"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kLanes = 4;
inline constexpr bool kHasByteDot = false;
inline constexpr bool kHasPairProducts = true;
inline constexpr int kFloatTileRows[5] = {4, 8, 4, 3, 0};
inline constexpr int kCodeTileRows[5] = {4, 8, 4, 3, 0};
inline constexpr float kMultipliesPerCycle = 1;

using F = float __attribute__((vector_size(16)));
using I = int32_t __attribute__((vector_size(16)));
using U = uint32_t __attribute__((vector_size(16)));
using W = int16_t __attribute__((vector_size(16)));
using B = int8_t __attribute__((vector_size(16)));

inline F fma(F a, F b, F c) { return a * b + c; }
inline F lesser(F a, F b) { return _mm_min_ps(a, b); }
inline F greater(F a, F b) { return _mm_max_ps(a, b); }
inline F by_sign(F x, F if_set, F if_clear) { return _mm_blendv_ps(if_clear, if_set, x); }
inline F sqrt(F x) { return _mm_sqrt_ps(x); }
inline F floor(F x) { return _mm_floor_ps(x); }
inline F round(F x) { return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
inline I to_int(F x) { return I(_mm_cvtps_epi32(x)); }

inline I load(const int16_t* from) { return I(_mm_cvtepi16_epi32(_mm_loadu_si64(from))); }
inline I load(const uint8_t* from) { return I(_mm_cvtepu8_epi32(_mm_loadu_si32(from))); }
inline I load(const int8_t* from) { return I(_mm_cvtepi8_epi32(_mm_loadu_si32(from))); }
inline W load_words(const uint8_t* from) { return W(_mm_cvtepu8_epi16(_mm_loadu_si64(from))); }
inline F load_first(const float* from, int count) {
  const auto lane = [&](int i) {
    return i < count ? _mm_loadu_si32(from + i) : _mm_setzero_si128();
  };
  return F(_mm_unpacklo_epi64(_mm_unpacklo_epi32(lane(0), lane(1)), lane(2)));
}
inline F look_up(const float* table, I index) {
  return F{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

inline B shuffle_bytes(const uint8_t* row, B index) {
  return B(
      _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row)), __m128i(index)));
}
inline uint32_t nonzero_lanes(I x) { return _mm_movemask_ps(__m128(x == 0)) ^ 0xF; }

inline W dot_byte_pairs(I inputs, I weights) {
  return W(_mm_maddubs_epi16(__m128i(inputs), __m128i(weights)));
}

inline W pack_words(I a, I b) { return W(_mm_packs_epi32(__m128i(a), __m128i(b))); }
inline void store_halves(int16_t* first, int16_t* second, W words) {
  _mm_storeu_si64(first, __m128i(words));
  _mm_storeu_si64(second, _mm_unpackhi_epi64(__m128i(words), __m128i(words)));
}
inline void store_halves(uint8_t* first, uint8_t* second, W words) {
  const __m128i bytes = _mm_packus_epi16(__m128i(words), __m128i(words));
  _mm_storeu_si32(first, bytes);
  _mm_storeu_si32(second, _mm_srli_epi64(bytes, 32));
}

inline I dot_words(I sum, I inputs, I weights) {
  return I(_mm_add_epi32(__m128i(sum), _mm_madd_epi16(__m128i(inputs), __m128i(weights))));
}
I dot_bytes(I sum, I inputs, I weights);

}  // namespace tenon::cpu::TENON_ISA
