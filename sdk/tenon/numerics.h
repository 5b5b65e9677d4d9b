// The formulas that make quantised results the same bytes on every CPU backend. C++20.
//
// All of it is float32 arithmetic in the order written, with no fused multiply-add: compile with
// -ffp-contract=off. "Centred" means with the zero point subtracted.
//
//   CONV, CONV_TRANSPOSE, MATMUL   requantize(exact sum of centred products + bias,
//                                             product_multiplier(x, weights, out))
//   average POOL, REDUCE mean      requantize(exact centred sum, mean_multiplier(x, out, count))
//   REDUCE sum                     the same with a count of 1
//   BINARY add, sub                add_quantized()
//   BINARY mul                     requantize(centred product, product_multiplier(a, b, out))
//   other BINARY                   quantize(binary(dequantize(a), dequantize(b)))
//   UNARY                          quantize(unary(dequantize(x)))
//   CONVERT                        quantize(), dequantize(), or between two quantisations
//                                  requantize(centred x, rescale_multiplier(x, out))
//   RESIZE                         round_into(the interpolated centred values)
//   SOFTMAX                        softmax_quantized()
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include <tenon/operators.h>

namespace tenon::numerics {

// One quantisation, with the codes that a result may take.
struct Codes {
  float scale = 1;
  int32_t zero_point = 0;
  int32_t lowest = 0;
  int32_t highest = 0;
};

// Clamps `steps` (a value in units of the scale), rounds ties to even and adds the zero point.
// NaN gives the lowest code.
inline int32_t round_into(float steps, const Codes& out) {
  const double low = static_cast<double>(out.lowest) - out.zero_point;
  const double high = static_cast<double>(out.highest) - out.zero_point;
  const double clamped = steps > low ? std::min<double>(steps, high) : low;
  return static_cast<int32_t>(std::rint(clamped) + out.zero_point);
}

inline int32_t quantize(float real, const Codes& out) { return round_into(real / out.scale, out); }

inline float dequantize(int32_t code, float scale, int32_t zero_point) {
  return static_cast<float>(int64_t{code} - zero_point) * scale;
}

// The codes left by a node's real clamp.
inline Codes clamped(const Codes& out, float real_min, float real_max) {
  return {out.scale, out.zero_point, quantize(real_min, out), quantize(real_max, out)};
}

inline int32_t requantize(int64_t sum, float multiplier, const Codes& out) {
  return round_into(static_cast<float>(sum) * multiplier, out);
}

// Keeps a ratio of scales normal and far from overflow. Past these bounds no result changes: every
// sum rounds to zero, or every sum but zero saturates.
inline float bounded_multiplier(double ratio) {
  return static_cast<float>(std::clamp(ratio, 0x1p-100, 0x1p60));
}

inline float rescale_multiplier(float in_scale, float out_scale) {
  return bounded_multiplier(static_cast<double>(in_scale) / out_scale);
}

inline float product_multiplier(float a_scale, float b_scale, float out_scale) {
  return bounded_multiplier(static_cast<double>(a_scale) * b_scale / out_scale);
}

inline float mean_multiplier(float in_scale, float out_scale, int64_t count) {
  return bounded_multiplier(static_cast<double>(in_scale) / out_scale / static_cast<double>(count));
}

// Each multiplier is rescale_multiplier(its input, out); negate b's to subtract.
inline int32_t add_quantized(int32_t centred_a, float a_multiplier, int32_t centred_b,
                             float b_multiplier, const Codes& out) {
  return round_into(
      static_cast<float>(centred_a) * a_multiplier + static_cast<float>(centred_b) * b_multiplier,
      out);
}

// UNARY on a real value. NOT has no real form and gives NaN.
inline double unary(const TenonUnary& op, double x) {
  const auto sigmoid = [x] { return 1 / (1 + std::exp(-x)); };
  const auto hard_sigmoid = [&] { return std::clamp(op.alpha * x + op.beta, 0.0, 1.0); };
  switch (op.kind) {
    case TENON_UNARY_IDENTITY: return x;
    case TENON_UNARY_ABS: return std::abs(x);
    case TENON_UNARY_NEG: return -x;
    case TENON_UNARY_SIGN: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case TENON_UNARY_FLOOR: return std::floor(x);
    case TENON_UNARY_CEIL: return std::ceil(x);
    case TENON_UNARY_ROUND: return std::rint(x);
    case TENON_UNARY_SQUARE: return x * x;
    case TENON_UNARY_SQRT: return std::sqrt(x);
    case TENON_UNARY_RSQRT: return 1 / std::sqrt(x);
    case TENON_UNARY_RECIPROCAL: return 1 / x;
    case TENON_UNARY_EXP: return std::exp(x);
    case TENON_UNARY_LOG: return std::log(x);
    case TENON_UNARY_SIGMOID: return sigmoid();
    case TENON_UNARY_TANH: return std::tanh(x);
    case TENON_UNARY_ERF: return std::erf(x);
    case TENON_UNARY_GELU: return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case TENON_UNARY_GELU_TANH:
      return 0.5 * x *
             (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case TENON_UNARY_SILU: return x * sigmoid();
    case TENON_UNARY_SOFTPLUS: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case TENON_UNARY_LEAKY_RELU: return x < 0 ? op.alpha * x : x;
    case TENON_UNARY_ELU: return x < 0 ? op.alpha * std::expm1(x) : x;
    case TENON_UNARY_HARD_SIGMOID: return hard_sigmoid();
    case TENON_UNARY_HARD_SWISH: return x * hard_sigmoid();
    case TENON_UNARY_SIN: return std::sin(x);
    case TENON_UNARY_COS: return std::cos(x);
    case TENON_UNARY_TAN: return std::tan(x);
    case TENON_UNARY_ASIN: return std::asin(x);
    case TENON_UNARY_ACOS: return std::acos(x);
    case TENON_UNARY_ATAN: return std::atan(x);
    case TENON_UNARY_SINH: return std::sinh(x);
    case TENON_UNARY_COSH: return std::cosh(x);
    case TENON_UNARY_ASINH: return std::asinh(x);
    case TENON_UNARY_ACOSH: return std::acosh(x);
    case TENON_UNARY_ATANH: return std::atanh(x);
    case TENON_UNARY_NOT: break;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

// The arithmetic kinds of BINARY on real values; the others give NaN. MIN and MAX pass NaN on.
template <class Real>
Real binary(TenonBinaryKind kind, Real a, Real b) {
  switch (kind) {
    case TENON_BINARY_ADD: return a + b;
    case TENON_BINARY_SUB: return a - b;
    case TENON_BINARY_MUL: return a * b;
    case TENON_BINARY_DIV: return a / b;
    case TENON_BINARY_MIN: return b < a || std::isnan(b) ? b : a;
    case TENON_BINARY_MAX: return b > a || std::isnan(b) ? b : a;
    case TENON_BINARY_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case TENON_BINARY_PRELU: return a < 0 ? a * b : a;
    case TENON_BINARY_POW: return static_cast<Real>(std::pow(double{a}, double{b}));
    case TENON_BINARY_FLOOR_DIV: return std::floor(a / b);
    case TENON_BINARY_FLOOR_MOD: {
      const Real rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case TENON_BINARY_TRUNC_MOD: return std::fmod(a, b);
    case TENON_BINARY_ATAN2: return static_cast<Real>(std::atan2(double{a}, double{b}));
    default: return std::numeric_limits<Real>::quiet_NaN();
  }
}

// The weight in a softmax of a code that lies `distance` below the row's best; beta is positive.
inline double softmax_weight(int32_t distance, float in_scale, float beta) {
  return std::exp(-static_cast<double>(distance) * in_scale * beta);
}

// One row. `weight(distance)` returns softmax_weight(), so that a backend may use a table.
template <class In, class Out, class Weight>
void softmax_quantized(const In* x, Out* y, int64_t count, const TenonSoftmax& op, float in_scale,
                       const Codes& out, const Weight& weight) {
  const In best = *std::max_element(x, x + count);
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += weight(best - x[i]);
  const double factor = op.logarithm != 0 ? std::log(sum) : 1 / sum;
  for (int64_t i = 0; i < count; ++i) {
    const double real = op.logarithm != 0
                            ? static_cast<double>(x[i] - best) * in_scale * op.beta - factor
                            : weight(best - x[i]) * factor;
    y[i] = static_cast<Out>(quantize(static_cast<float>(real), out));
  }
}

// The index that position `i` of a padded axis reads, where 0 is the first of `size` real
// elements; -1 for the constant.
inline int64_t pad_source(TenonPadMode mode, int64_t i, int64_t size) {
  if (i >= 0 && i < size) return i;
  const auto wrapped = [i](int64_t period) { return (i % period + period) % period; };
  switch (mode) {
    case TENON_PAD_CONSTANT: break;
    case TENON_PAD_EDGE: return i < 0 ? 0 : size - 1;
    case TENON_PAD_WRAP: return wrapped(size);
    case TENON_PAD_REFLECT:
      return size == 1 ? 0 : std::min(wrapped(2 * size - 2), 2 * size - 2 - wrapped(2 * size - 2));
    case TENON_PAD_SYMMETRIC: return std::min(wrapped(2 * size), 2 * size - 1 - wrapped(2 * size));
  }
  return -1;
}

}  // namespace tenon::numerics
