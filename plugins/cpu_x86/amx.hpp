// The primitives of cpu_common/kernels/twin_unit.hpp on AMX and AVX-512 BF16.
//
// They are assembly because GCC 12's tile intrinsics are macros that take only literal numbers, and
// do not tell the compiler that they touch memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include "plugins/cpu_x86/avx512.hpp"

namespace tenon::cpu::TENON_ISA {

inline constexpr float kUnitVectorCycles = 0.1F;

inline W to_bfloat16(F a, F b) { return W(_mm512_cvtne2ps_pbh(b, a)); }

class MatrixUnit {
 public:
  // Other code on this thread may have set other shapes since the last time.
  MatrixUnit() {
    static constexpr struct alignas(64) {
      uint8_t palette[16] = {1};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } kShapes;
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
  }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  ~MatrixUnit() { asm volatile("tilerelease"); }

  template <int kTile>
  void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }

  template <int kTile>
  void load(const void* from, size_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }

  template <int kTile>
  void store(void* to, size_t stride) const {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
  }

  template <class In, int kSums, int kInputs, int kWeights>
  void multiply() {
    if constexpr (std::is_same_v<In, float>) {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kInputs), "i"(kWeights));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kInputs), "i"(kWeights));
    }
  }
};

}  // namespace tenon::cpu::TENON_ISA
