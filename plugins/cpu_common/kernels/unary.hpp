// The kUnary step. It works through memory, so that its long formulas are compiled once for all
// kernels and tiles.
#pragma once

#include "plugins/cpu_common/kernels/math.hpp"

namespace tenon::cpu::TENON_ISA {

TENON_KERNEL [[gnu::noinline]] inline void apply_unary(const Step& step, Bundle* x, int count) {
  const auto bundles = [&](const auto& function) {
#pragma GCC unroll 1
    for (int i = 0; i < count; ++i) x[i] = function(x[i]);
  };
  const auto each = [&](const auto& function) {
    bundles([&](const Bundle& v) { return lanewise(function, v); });
  };
  switch (step.function) {
    case TENON_UNARY_ABS: return each([](F v) { return abs(v); });
    case TENON_UNARY_NEG: return each([](F v) { return -v; });
    case TENON_UNARY_FLOOR: return each([](F v) { return floor(v); });
    case TENON_UNARY_CEIL: return each([](F v) { return -floor(-v); });
    case TENON_UNARY_ROUND: return each([](F v) { return round(v); });
    case TENON_UNARY_SQUARE: return each([](F v) { return v * v; });
    case TENON_UNARY_SQRT: return each([](F v) { return sqrt(v); });
    case TENON_UNARY_RSQRT: return each([](F v) { return 1 / sqrt(v); });
    case TENON_UNARY_RECIPROCAL: return each([](F v) { return 1 / v; });
    case TENON_UNARY_HARD_SIGMOID:
      return each([&](F v) { return clamp(v * step.a + step.b, F{}, splat(1.0F)); });
    case TENON_UNARY_EXP: return bundles([](const Bundle& v) { return exp(v); });
    case TENON_UNARY_SIGMOID: return bundles([](const Bundle& v) { return sigmoid(v); });
    case TENON_UNARY_SILU: return bundles([](const Bundle& v) { return sigmoid(v, v); });
    case TENON_UNARY_TANH: return bundles([](const Bundle& v) { return tanh(v); });
    case TENON_UNARY_ERF: return bundles([](const Bundle& v) { return erf(v); });
    case TENON_UNARY_GELU: return bundles([](const Bundle& v) { return gelu(v); });
    case TENON_UNARY_GELU_TANH: return bundles([](const Bundle& v) { return gelu_tanh(v); });
    case TENON_UNARY_ELU:
      return bundles([&](const Bundle& v) {
        return lanewise([&](F same, F e) { return same < 0 ? step.a * e : same; }, v,
                        expm1(lanewise([](F same) { return lesser(same, F{}); }, v)));
      });
    default:
      return scalar_unary(step, reinterpret_cast<float*>(x), count * kBundleVectors * kLanes);
  }
}

}  // namespace tenon::cpu::TENON_ISA
