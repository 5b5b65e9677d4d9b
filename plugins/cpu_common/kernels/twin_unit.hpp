// twin.hpp, and the further primitives that an instruction set with a matrix unit supplies.
#pragma once

#include <cstddef>
#include <type_traits>

#include "plugins/cpu_common/kernels/twin.hpp"

namespace tenon::cpu::TENON_ISA {

// The unit's cycles for one vector of products; they only guide the choice of algorithm.
inline constexpr float kUnitVectorCycles = 0.1F;

// a's lanes and then b's, rounded to even.
inline W to_bfloat16(F a, F b) {
  return by_lane<W>([&](int i) {
    const uint32_t bits = i < kLanes ? U(a)[i] : U(b)[i - kLanes];
    return static_cast<int16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  });
}

// Eight tiles, each of kLanes vectors, for this thread while the object lives.
class MatrixUnit {
 public:
  template <int kTile>
  void clear() {
    for (I& row : tiles_[kTile]) row = I{};
  }

  template <int kTile>
  void load(const void* from, size_t stride) {
    for (int i = 0; i < kLanes; ++i)
      __builtin_memcpy(&tiles_[kTile][i], static_cast<const char*>(from) + i * stride, sizeof(I));
  }

  template <int kTile>
  void store(void* to, size_t stride) const {
    for (int i = 0; i < kLanes; ++i)
      __builtin_memcpy(static_cast<char*>(to) + i * stride, &tiles_[kTile][i], sizeof(I));
  }

  // Adds a matrix product of words. Each is four bytes as for dot_bytes(), or two bfloat16.
  template <class In, int kSums, int kInputs, int kWeights>
  void multiply() {
    for (int i = 0; i < kLanes; ++i) {
      I& sum = tiles_[kSums][i];
      for (int k = 0; k < kLanes; ++k) {
        const I x = I{} + tiles_[kInputs][i][k];
        const I w = tiles_[kWeights][k];
        if constexpr (std::is_same_v<In, float>) {
          sum = I(F(sum) + F(U(x) << 16) * F(U(w) << 16) + F(x & -65536) * F(w & -65536));
        } else {
          sum = dot_bytes(sum, x, w);
        }
      }
    }
  }

 private:
  I tiles_[8][kLanes];
};

}  // namespace tenon::cpu::TENON_ISA
