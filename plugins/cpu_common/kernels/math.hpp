// Elementary functions of float32 lanes, for a vector or a Bundle. NaN stays NaN, and results below
// the normal range are 0.
#pragma once

#include "plugins/cpu_common/kernels/bundle.hpp"

namespace tenon::cpu::TENON_ISA {

inline F abs(F x) { return F(I(x) & INT32_MAX); }
inline I is_nan(F x) { return I(abs(x)) > I(splat(kInfinity)); }
inline F with_sign_of(F magnitude, F x) { return F(I(magnitude) | (I(x) & INT32_MIN)); }

// first + x * (second + x * (...))
template <class T, class... Rest>
T polynomial(const T& x, float first, float second, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return fused(x, second, first);
  } else {
    return fused(polynomial(x, second, rest...), x, first);
  }
}

// Added to a number in [-127, 128], it rounds it and leaves a biased exponent in the low bits.
inline constexpr float kExponentShift = 0x1.8p23F + 127;
inline F power_of_two(F shifted) { return F(U(shifted) << 23); }

// x = n ln 2 + rest, for x in [-88, 89].
template <class T>
struct Reduced {
  T shifted;  // n + kExponentShift
  T rest;

  explicit Reduced(const T& x)
      : shifted(fused(x, 1.44269504F, kExponentShift)),
        // ln 2 in two parts, the first short enough that its product with n is exact.
        rest(lanewise(
            [](F whole, F s) {
              const F n = s - kExponentShift;
              return fma(n, splat(2.12194440e-4F), fma(n, splat(-0.693359375F), whole));
            },
            x, shifted)) {}

  // A minimax fit, within 1e-7.
  T exp_of_rest() const {
    return polynomial(rest, 1.0F, 0.999999702F, 0.499991477F, 0.166676372F, 0.0418979973F,
                      0.0082903197F);
  }
};

// Within 6 ULP.
template <class T>
T exp(const T& x) {
  const Reduced e(
      lanewise([](F v) { return clamp(v > 80 ? v - 16 : v, splat(-88.0F), splat(88.0F)); }, x));
  return lanewise(
      [](F v, F shifted, F rest) {
        return power_of_two(shifted) * rest * (v > 80 ? splat(8886110.5F) : splat(1.0F));
      },
      x, e.shifted, e.exp_of_rest());
}

// 2^x for x up to 127, within 3 ULP. It is cheaper than exp() where the caller can scale x for
// free.
template <class T>
T exp2(const T& x) {
  const T bounded = lanewise([](F v) { return greater(splat(-127.0F), v); }, x);
  const T shifted = lanewise([](F v) { return v + kExponentShift; }, bounded);
  const T rest = lanewise([](F v, F s) { return v - (s - kExponentShift); }, bounded, shifted);
  return lanewise([](F s, F factor) { return power_of_two(s) * factor; }, shifted,
                  polynomial(rest, 1.0F, 0.693147004F, 0.240222424F, 0.0555073395F, 0.00967152044F,
                             0.00132647459F));
}

// Within 8 ULP, for x up to 88.
template <class T>
T expm1(const T& x) {
  const Reduced e(lanewise([](F v) { return greater(splat(-88.0F), v); }, x));
  return lanewise(
      [](F shifted, F r, F series) {
        const F power = power_of_two(shifted);
        return fma(power, fma(r * r, series, r), power - 1);
      },
      e.shifted, e.rest, polynomial(e.rest, 1 / 2.0F, 1 / 6.0F, 1 / 24.0F, 1 / 120.0F, 1 / 720.0F));
}

// factor / (1 + exp(-x)), within 6 ULP. Far below 0 the divisor must overflow, or a huge factor
// would survive it.
template <class T, class Factor = float>
T sigmoid(const T& x, const Factor& factor = 1) {
  const Reduced e(lanewise([](F v) { return clamp(-v, splat(-88.0F), splat(89.0F)); }, x));
  return lanewise(
      [](F f, F shifted, F rest) { return f / fma(power_of_two(shifted), rest, splat(1.0F)); },
      factor, e.shifted, e.exp_of_rest());
}

// Within 8 ULP.
template <class T>
T tanh(const T& x) {
  return lanewise([](F v, F e) { return with_sign_of(abs(e) / (e + 2), v); }, x,
                  expm1(lanewise([](F v) { return -2 * abs(v); }, x)));
}

// The normal distribution's tail beyond x, for x in [0, 6], within 3e-7 and within 0.06%. The
// polynomial is a minimax fit of its logarithm.
template <class T>
T normal_tail(const T& x) {
  return exp2(polynomial(x, -1.0F, -1.15112519F, -0.459012687F, -0.0531039163F, 0.00790594704F,
                         -0.000727042614F, 2.98227478e-05F));
}

// Within 16 ULP.
template <class T>
T erf(const T& x) {
  const T tail =
      normal_tail(lanewise([](F v) { return lesser(splat(6.0F), abs(v) * 1.41421356F); }, x));
  const T series = polynomial(lanewise([](F v) { return v * v; }, x), 1.0F, -1 / 3.0F, 1 / 10.0F,
                              -1 / 42.0F, 1 / 216.0F, -1 / 1320.0F);
  return lanewise(
      [](F v, F near, F far) {
        return abs(v) < 0.5F ? v * 1.12837917F * near : with_sign_of(1 - 2 * far, v);
      },
      x, series, tail);
}

// These two are within 4e-7 * |x|.
template <class T>
T gelu(const T& x) {
  const T size = lanewise([](F v) { return lesser(abs(v), splat(6.0F)); }, x);
  return lanewise([](F v, F s, F tail) { return fma(-s, tail, greater(F{}, v)); }, x, size,
                  normal_tail(size));
}

template <class T>
T gelu_tanh(const T& x) {
  return sigmoid(lanewise([](F v) { return v * polynomial(v * v, 1.59576912F, 0.0713548163F); }, x),
                 x);
}

}  // namespace tenon::cpu::TENON_ISA
