// The butterflies of a radix-2 fast Fourier transform, on one signal in each lane.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

// `points` holds a vector of real parts and one of imaginary parts for each of `count` points, a
// power of two. The results replace them, in bit-reversed order. `roots` holds the first count / 2
// powers of the root of unity, as (real, imaginary).
TENON_KERNEL inline void fourier(float* points, const float* roots, int32_t count) {
  auto* x = reinterpret_cast<F(*)[2]>(points);
  for (int64_t half = count / 2, root_step = 2; half > 0; half /= 2, root_step *= 2) {
    for (int64_t first = 0; first < count; first += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        F(&a)[2] = x[first + k];
        F(&b)[2] = x[first + half + k];
        const F sum[2] = {a[0] + b[0], a[1] + b[1]};
        const F difference[2] = {a[0] - b[0], a[1] - b[1]};
        const F real = splat(roots[k * root_step]);
        const F imaginary = splat(roots[k * root_step + 1]);
        a[0] = sum[0];
        a[1] = sum[1];
        b[0] = fma(difference[0], real, difference[1] * -imaginary);
        b[1] = fma(difference[1], real, difference[0] * imaginary);
      }
    }
  }
}

}  // namespace tenon::cpu::TENON_ISA
