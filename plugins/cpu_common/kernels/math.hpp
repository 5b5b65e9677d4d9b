// Elementary functions of float32 lanes. NaN stays NaN, and results below the normal range are 0.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

inline F abs(F x) { return F(I(x) & INT32_MAX); }
inline I is_nan(F x) { return I(abs(x)) > I(splat(kInfinity)); }
inline F with_sign_of(F magnitude, F x) { return F(I(magnitude) | (I(x) & INT32_MIN)); }

// first + x * (second + x * (...))
template <class... Rest>
F polynomial(F x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return fma(polynomial(x, rest...), x, splat(first));
  }
}

// exp(x) = power * (1 + fraction), with `power` a power of two, for x in [-88, 88].
struct Exponential {
  F power;
  F fraction;

  explicit Exponential(F x) {
    constexpr float kShift = 0x1.8p23F + 127;  // leaves the biased exponent in the low bits
    const F shifted = fma(x, splat(1.44269504F), splat(kShift));
    const F n = shifted - kShift;
    // ln 2 in two parts, the first short enough that its product with n is exact.
    const F r = fma(n, splat(2.12194440e-4F), fma(n, splat(-0.693359375F), x));
    power = F(U(shifted) << 23);
    fraction = fma(r * r, polynomial(r, 1 / 2.0F, 1 / 6.0F, 1 / 24.0F, 1 / 120.0F, 1 / 720.0F), r);
  }
};

// Within 6 ULP, for x up to 88.
inline F bounded_exp(F x) {
  const Exponential e(greater(splat(-88.0F), x));
  return e.power * (1 + e.fraction);
}

// Within 6 ULP.
inline F exp(F x) {
  const I large = x > 80;
  return bounded_exp(large ? lesser(splat(88.0F), x - 16) : x) *
         (large ? splat(8886110.5F) : splat(1.0F));
}

// Within 8 ULP, for x up to 88.
inline F expm1(F x) {
  const Exponential e(greater(splat(-88.0F), x));
  return fma(e.power, e.fraction, e.power - 1);
}

// Within 6 ULP.
inline F sigmoid(F x) {
  const F e = bounded_exp(-abs(x));
  return by_sign(x, e, splat(1.0F)) / (1 + e);
}

// Within 8 ULP.
inline F tanh(F x) {
  const F e = expm1(-2 * abs(x));
  return with_sign_of(abs(e) / (e + 2), x);
}

// For x >= 0, with an absolute error: formula 7.1.26 of Abramowitz and Stegun.
inline F erfc(F x) {
  const F t = 1 / fma(x, splat(0.3275911F), splat(1.0F));
  return t * bounded_exp(-x * x) *
         polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
}

// Within 16 ULP.
inline F erf(F x) {
  const F series =
      x * 1.12837917F *
      polynomial(x * x, 1.0F, -1 / 3.0F, 1 / 10.0F, -1 / 42.0F, 1 / 216.0F, -1 / 1320.0F);
  return abs(x) < 0.5F ? series : with_sign_of(1 - erfc(abs(x)), x);
}

// These two are within 4e-7 * |x|.
inline F gelu(F x) {
  const F tail = 0.5F * erfc(abs(x) * 0.707106781F);
  return x * by_sign(x, tail, 1 - tail);
}

inline F gelu_tanh(F x) { return x * sigmoid(x * polynomial(x * x, 1.59576912F, 0.0713548163F)); }

}  // namespace tenon::cpu::TENON_ISA
