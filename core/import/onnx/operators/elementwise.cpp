// Operators that work on each element alone.
#include <cmath>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <TenonUnaryKind kKind>
Values unary_op(Builder& b, const Call& c) {
  return {b.unary(kKind, c[0])};
}

template <TenonBinaryKind kKind>
Values binary_op(Builder& b, const Call& c) {
  return {b.binary(kKind, c[0], c[1])};
}

template <TenonBinaryKind kKind>
Values swapped_op(Builder& b, const Call& c) {
  return {b.binary(kKind, c[1], c[0])};
}

template <TenonBinaryKind kKind>
Values variadic_op(Builder& b, const Call& c) {
  const Values& inputs = c.inputs();
  Value y = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) y = b.binary(kKind, y, inputs[i]);
  return {y};
}

Values mean(Builder& b, const Call& c) {
  return {div(b, variadic_op<TENON_BINARY_ADD>(b, c)[0], static_cast<double>(c.inputs().size()))};
}

Values power(Builder& b, const Call& c) {
  const Type base = b.type(c[0]);
  const Type working = !is_float(base) && is_float(b.type(c[1])) ? TENON_FLOAT64 : base;
  const Value y = b.binary(TENON_BINARY_POW, b.convert(c[0], working), b.convert(c[1], working));
  return {b.convert(y, base)};
}

Values modulo(Builder& b, const Call& c) {
  return {b.binary(c->flag("fmod") ? TENON_BINARY_TRUNC_MOD : TENON_BINARY_FLOOR_MOD, c[0], c[1])};
}

Values bit_shift(Builder& b, const Call& c) {
  const auto kind = c->choice<TenonBinaryKind>(
      "direction", {{"LEFT", TENON_BINARY_SHIFT_LEFT}, {"RIGHT", TENON_BINARY_SHIFT_RIGHT}});
  return {b.binary(kind, c[0], c[1])};
}

Values where(Builder& b, const Call& c) { return {b.select(c[0], c[1], c[2])}; }

Values cast(Builder& b, const Call& c) { return {b.convert(c[0], c->type("to"))}; }

Values cast_like(Builder& b, const Call& c) { return {b.convert(c[0], b.type(c[1]))}; }

Values bit_cast(Builder& b, const Call& c) {
  const Type from = b.type(c[0]);
  const Type to = c->type("to");
  require(bit_width(from) == bit_width(to), "{} and {} differ in width", type_name(from),
          type_name(to));
  // Converting keeps each bool 0 or 1.
  return {to == TENON_BOOL ? b.convert(c[0], to) : b.reinterpret(c[0], to)};
}

Values is_nan(Builder& b, const Call& c) { return {b.binary(TENON_BINARY_NOT_EQUAL, c[0], c[0])}; }

Values is_infinite(Builder& b, const Call& c) {
  const bool positive = c->flag("detect_positive", true);
  const bool negative = c->flag("detect_negative", true);
  if (positive && negative) return {equal(b, b.unary(TENON_UNARY_ABS, c[0]), kInfinity)};
  if (positive || negative) return {equal(b, c[0], positive ? kInfinity : -kInfinity)};
  return {fill(b, b.shape(c[0]), 0, TENON_BOOL)};
}

Values relu(Builder& b, const Call& c) { return {b.clamp(c[0], {.min = 0})}; }

Values clip(Builder& b, const Call& c) {
  const Value x = c[0];
  const auto is_fixed = [&](Value bound) { return !bound || b.is_constant(bound); };
  const Value low = c.optional(1);
  const Value high = c.optional(2);
  // A Clamp holds float32 bounds.
  if (is_float(b.type(x)) && (b.type(x) != TENON_FLOAT64 || c.opset() < 11) && is_fixed(low) &&
      is_fixed(high)) {
    const auto bottom = static_cast<float>(c.read_real(1, c->real("min", -kInfinity)));
    const auto top = static_cast<float>(c.read_real(2, c->real("max", kInfinity)));
    return {b.clamp(x, {std::min(bottom, top), top})};
  }
  const Value raised = low ? max(b, x, b.reshape(low, {})) : x;
  return {high ? min(b, raised, b.reshape(high, {})) : raised};
}

Values leaky_relu(Builder& b, const Call& c) {
  return {b.unary({TENON_UNARY_LEAKY_RELU, c->real("alpha", 0.01F), 0}, c[0])};
}

Values thresholded_relu(Builder& b, const Call& c) {
  return {select(b, less(b, c->real("alpha", 1), c[0]), c[0], 0)};
}

Values elu(Builder& b, const Call& c) {
  return {b.unary({TENON_UNARY_ELU, c->real("alpha", 1), 0}, c[0])};
}

Values selu(Builder& b, const Call& c) {
  const Value y = b.unary({TENON_UNARY_ELU, c->real("alpha", 1.67326319F), 0}, c[0]);
  return {mul(b, y, c->real("gamma", 1.05070102F))};
}

Values hard_sigmoid(Builder& b, const Call& c) {
  return {b.unary({TENON_UNARY_HARD_SIGMOID, c->real("alpha", 0.2F), c->real("beta", 0.5F)}, c[0])};
}

Values hard_swish(Builder& b, const Call& c) {
  return {b.unary({TENON_UNARY_HARD_SWISH, 1.0F / 6, 0.5F}, c[0])};
}

Values softsign(Builder& b, const Call& c) {
  return {div(b, c[0], add(b, b.unary(TENON_UNARY_ABS, c[0]), 1))};
}

Values mish(Builder& b, const Call& c) {
  return {mul(b, c[0], b.unary(TENON_UNARY_TANH, b.unary(TENON_UNARY_SOFTPLUS, c[0])))};
}

Values shrink(Builder& b, const Call& c) {
  const float bound = c->real("lambd", 0.5F);
  const float bias = c->real("bias", 0);
  return {in_float(b, c[0], {}, [&](Value x) {
    const Value above = select(b, less(b, bound, x), sub(b, x, bias), 0);
    return select(b, less(b, x, -bound), add(b, x, bias), above);
  })};
}

// Near zero, exp(x) - 1 and log(1 + x) lose their digits, and forms in tanh(x / 2) do not.
Value is_small(Builder& b, Value x) { return less(b, b.unary(TENON_UNARY_ABS, x), 0.5); }

Value exp_minus_one(Builder& b, Value x) {
  const Value t = b.unary(TENON_UNARY_TANH, mul(b, x, 0.5));
  return select(b, is_small(b, x), div(b, mul(b, t, 2), sub(b, 1, t)),
                sub(b, b.unary(TENON_UNARY_EXP, x), 1));
}

Values expm1(Builder& b, const Call& c) { return {exp_minus_one(b, c[0])}; }

Values log1p(Builder& b, const Call& c) {
  const Value x = c[0];
  const Value small = mul(b, b.unary(TENON_UNARY_ATANH, div(b, x, add(b, x, 2))), 2);
  return {select(b, is_small(b, x), small, b.unary(TENON_UNARY_LOG, add(b, x, 1)))};
}

Values celu(Builder& b, const Call& c) {
  const float alpha = c->real("alpha", 1);
  return {select(b, less(b, c[0], 0), mul(b, exp_minus_one(b, div(b, c[0], alpha)), alpha), c[0])};
}

// x * sigmoid(alpha * x)
Value scaled_silu(Builder& b, Value x, float alpha) {
  if (alpha == 1) return b.unary(TENON_UNARY_SILU, x);
  return mul(b, x, b.unary(TENON_UNARY_SIGMOID, mul(b, x, alpha)));
}

Values swish(Builder& b, const Call& c) { return {scaled_silu(b, c[0], c->real("alpha", 1))}; }

Values quick_gelu(Builder& b, const Call& c) {
  return {scaled_silu(b, c[0], c->real("alpha", 1.702F))};
}

Values gelu(Builder& b, const Call& c) {
  const auto kind = c->choice<TenonUnaryKind>(
      "approximate", {{"none", TENON_UNARY_GELU}, {"tanh", TENON_UNARY_GELU_TANH}});
  return {b.unary(kind, c[0])};
}

template <TenonUnaryKind kKind>
Values biased_op(Builder& b, const Call& c) {
  return {b.unary(kKind, c.optional(1) ? add(b, c[0], c[1]) : c[0])};
}

template <Lower kGate>
Values gated_op(Builder& b, const Call& c) {
  return {mul(b, kGate(b, c)[0], c[1])};
}

Values dropout(Builder& b, const Call& c) {
  require(c.read_integer(2, 0) == 0 || c.read_real(1, 0.5) == 0,
          "dropping elements at random, for training, is not supported");
  if (!c.wants(1)) return {c[0]};
  return {c[0], fill(b, b.shape(c[0]), 1, c.opset() < 10 ? b.type(c[0]) : TENON_BOOL)};
}

constexpr Operator kOperators[] = {
    {"Abs", 6, 1, unary_op<TENON_UNARY_ABS>},
    {"Acos", 7, 1, unary_op<TENON_UNARY_ACOS>},
    {"Acosh", 9, 1, unary_op<TENON_UNARY_ACOSH>},
    {"Add", 7, 2, binary_op<TENON_BINARY_ADD>},
    {"And", 7, 2, binary_op<TENON_BINARY_AND>},
    {"Asin", 7, 1, unary_op<TENON_UNARY_ASIN>},
    {"Asinh", 9, 1, unary_op<TENON_UNARY_ASINH>},
    {"Atan", 7, 1, unary_op<TENON_UNARY_ATAN>},
    {"Atanh", 9, 1, unary_op<TENON_UNARY_ATANH>},
    {"BitCast", 26, 1, bit_cast, "to"},
    {"BitShift", 11, 2, bit_shift, "direction"},
    {"BitwiseAnd", 18, 2, binary_op<TENON_BINARY_AND>},
    {"BitwiseNot", 18, 1, unary_op<TENON_UNARY_NOT>},
    {"BitwiseOr", 18, 2, binary_op<TENON_BINARY_OR>},
    {"BitwiseXor", 18, 2, binary_op<TENON_BINARY_XOR>},
    {"Cast", 6, 1, cast, "to saturate round_mode"},
    {"CastLike", 15, 2, cast_like, "saturate round_mode"},
    {"Ceil", 6, 1, unary_op<TENON_UNARY_CEIL>},
    {"Celu", 12, 1, widened<celu>, "alpha"},
    {"Clip", 6, 3, clip, "min max"},
    {"Cos", 7, 1, unary_op<TENON_UNARY_COS>},
    {"Cosh", 9, 1, unary_op<TENON_UNARY_COSH>},
    {"Div", 7, 2, binary_op<TENON_BINARY_DIV>},
    {"Dropout", 7, 3, dropout, "ratio seed"},
    {"Elu", 6, 1, elu, "alpha"},
    {"Equal", 7, 2, binary_op<TENON_BINARY_EQUAL>},
    {"Erf", 9, 1, unary_op<TENON_UNARY_ERF>},
    {"Exp", 6, 1, unary_op<TENON_UNARY_EXP>},
    {"Expm1", 29, 1, widened<expm1>},
    {"Floor", 6, 1, unary_op<TENON_UNARY_FLOOR>},
    {"GeGLU", 29, 2, widened<gated_op<gelu>>, "approximate"},
    {"Gelu", 20, 1, gelu, "approximate"},
    {"Greater", 7, 2, swapped_op<TENON_BINARY_LESS>},
    {"GreaterOrEqual", 12, 2, swapped_op<TENON_BINARY_LESS_EQUAL>},
    {"HardSigmoid", 6, 1, hard_sigmoid, "alpha beta"},
    {"HardSwish", 14, 1, hard_swish},
    {"IsInf", 10, 1, is_infinite, "detect_negative detect_positive"},
    {"IsNaN", 9, 1, is_nan},
    {"LeakyRelu", 6, 1, leaky_relu, "alpha"},
    {"Less", 7, 2, binary_op<TENON_BINARY_LESS>},
    {"LessOrEqual", 12, 2, binary_op<TENON_BINARY_LESS_EQUAL>},
    {"Log", 6, 1, unary_op<TENON_UNARY_LOG>},
    {"Log1p", 29, 1, widened<log1p>},
    {"Max", 6, kVariadic, variadic_op<TENON_BINARY_MAX>},
    {"Mean", 6, kVariadic, widened<mean>},
    {"Min", 6, kVariadic, variadic_op<TENON_BINARY_MIN>},
    {"Mish", 18, 1, widened<mish>},
    {"Mod", 10, 2, modulo, "fmod"},
    {"Mul", 7, 2, binary_op<TENON_BINARY_MUL>},
    {"Neg", 6, 1, unary_op<TENON_UNARY_NEG>},
    {"Not", 1, 1, unary_op<TENON_UNARY_NOT>},
    {"Or", 7, 2, binary_op<TENON_BINARY_OR>},
    {"PRelu", 7, 2, binary_op<TENON_BINARY_PRELU>},
    {"Pow", 7, 2, power},
    {"Reciprocal", 6, 1, unary_op<TENON_UNARY_RECIPROCAL>},
    {"Relu", 6, 1, relu},
    {"Round", 11, 1, unary_op<TENON_UNARY_ROUND>},
    {"Selu", 6, 1, widened<selu>, "alpha gamma"},
    {"Shrink", 9, 1, shrink, "bias lambd"},
    {"Sigmoid", 6, 1, unary_op<TENON_UNARY_SIGMOID>},
    {"Sign", 9, 1, unary_op<TENON_UNARY_SIGN>},
    {"Sin", 7, 1, unary_op<TENON_UNARY_SIN>},
    {"Sinh", 9, 1, unary_op<TENON_UNARY_SINH>},
    {"Softplus", 1, 1, unary_op<TENON_UNARY_SOFTPLUS>},
    {"Softsign", 1, 1, widened<softsign>},
    {"Sqrt", 6, 1, unary_op<TENON_UNARY_SQRT>},
    {"Sub", 7, 2, binary_op<TENON_BINARY_SUB>},
    {"Sum", 6, kVariadic, variadic_op<TENON_BINARY_ADD>},
    {"SwiGLU", 28, 2, widened<gated_op<swish>>, "alpha"},
    {"Swish", 24, 1, widened<swish>, "alpha"},
    {"Tan", 7, 1, unary_op<TENON_UNARY_TAN>},
    {"Tanh", 6, 1, unary_op<TENON_UNARY_TANH>},
    {"ThresholdedRelu", 10, 1, thresholded_relu, "alpha"},
    {"Where", 9, 3, where},
    {"Xor", 7, 2, binary_op<TENON_BINARY_XOR>},
    {"com.microsoft.BiasGelu", 1, 2, widened<biased_op<TENON_UNARY_GELU>>},
    {"com.microsoft.FastGelu", 1, 2, widened<biased_op<TENON_UNARY_GELU_TANH>>},
    {"com.microsoft.Gelu", 1, 1, gelu},
    {"com.microsoft.QuickGelu", 1, 1, widened<quick_gelu>, "alpha"},
};

}  // namespace

Family elementwise_operators() { return kOperators; }

}  // namespace tenon::onnx
