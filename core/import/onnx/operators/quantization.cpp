// Converting between floats and codes.
#include "core/import/onnx/operators/quantization.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::onnx {
namespace {

bool is_single(Builder& b, Value x) { return element_count(b.shape(x)) == 1; }

// A scale or zero point, shaped to broadcast over x.
Value spread(Builder& b, Value parameter, Value x, const Scaling& scaling) {
  if (is_single(b, parameter)) return b.reshape(parameter, {});
  const int axis = Builder::checked_axis(scaling.axis, b.rank(x));
  if (scaling.block_size > 0) {
    const Value blocks = div(b, iota(b, b.dim(x, axis)), integers(b, {scaling.block_size}));
    return b.gather(parameter, blocks, axis);
  }
  if (b.rank(parameter) > 1) return parameter;
  Shape shape(b.rank(x), 1);
  shape[axis] = b.dim(x, axis);
  return b.reshape(parameter, shape);
}

Value spread_as_float(Builder& b, Value parameter, Value x, const Scaling& scaling) {
  return spread(b, b.convert(parameter, TENON_FLOAT32), x, scaling);
}

std::optional<Encoding> read_encoding(Builder& b, Value x, Type type, const Scaling& scaling) {
  const Value scale = scaling.scale;
  const Value zero_point = scaling.zero_point;
  require(is_integer(type), "quantised codes must be integers, not {}", type_name(type));
  if (!b.is_constant(scale)) return std::nullopt;
  if (zero_point && (!b.is_constant(zero_point) || is_float(b.type(zero_point))))
    return std::nullopt;
  const bool per_tensor = is_single(b, scale) && (!zero_point || is_single(b, zero_point));
  if (!per_tensor && (!b.is_constant(x) || (scaling.block_size == 0 && b.rank(scale) > 1))) {
    return std::nullopt;
  }

  Quantization parameters;
  for (const double real : b.read_reals(scale)) {
    const float narrow = parameters.scales.emplace_back(static_cast<float>(real));
    if (!std::isfinite(narrow) || narrow <= 0) return std::nullopt;
  }
  const Shape zeros = zero_point ? b.read_integers(zero_point) : Shape{0};
  parameters.zero_points.assign(zeros.begin(), zeros.end());
  if (zeros.size() == 1) parameters.zero_points.assign(parameters.scales.size(), zeros[0]);
  if (parameters.zero_points.size() != parameters.scales.size()) return std::nullopt;
  if (!per_tensor) {
    parameters.axis = Builder::checked_axis(scaling.axis, b.rank(x));
    parameters.block_size = scaling.block_size;
  }
  return Encoding(type, std::move(parameters));
}

Scaling node_scaling(const Call& c) {
  return {c[1], c.optional(2), c->integer("axis", 1), c->integer("block_size", 0),
          c.memo({0, 1, 2})};
}

Values quantize_linear(Builder& b, const Call& c) {
  const Type type = c.optional(2) ? b.type(c[2]) : c->type("output_dtype", TENON_UINT8);
  const Type scale_type = is_float(b.type(c[1])) ? b.type(c[1]) : TENON_FLOAT32;
  return {quantize(b, b.convert(c[0], c->type("precision", scale_type)), type, node_scaling(c))};
}

Values dequantize_linear(Builder& b, const Call& c) {
  return {b.convert(dequantize(b, c[0], node_scaling(c)), c->type("output_dtype", b.type(c[1])))};
}

Values dynamic_quantize_linear(Builder& b, const Call& c) {
  const auto [codes, scale, zero_point] = quantize_dynamically(b, c[0]);
  return {codes, scale, zero_point};
}

constexpr Operator kOperators[] = {
    {"DequantizeLinear", 10, 3, dequantize_linear, "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", 11, 1, dynamic_quantize_linear},
    {"QuantizeLinear", 10, 3, quantize_linear, "axis block_size output_dtype precision saturate"},
    {"com.microsoft.DequantizeLinear", 1, 3, dequantize_linear, "axis"},
    {"com.microsoft.QuantizeLinear", 1, 3, quantize_linear, "axis"},
};

}  // namespace

std::optional<Encoding> fixed_encoding(Builder& b, Value x, Type type, const Scaling& scaling) {
  if (scaling.memo == nullptr) return read_encoding(b, x, type, scaling);
  const std::lock_guard lock(scaling.memo->mutex);
  if (!scaling.memo->encoding) scaling.memo->encoding = read_encoding(b, x, type, scaling);
  return scaling.memo->encoding;
}

Value dequantize(Builder& b, Value codes, const Scaling& scaling) {
  if (const std::optional<Encoding> encoding = fixed_encoding(b, codes, b.type(codes), scaling)) {
    return b.convert(b.reinterpret(codes, *encoding), TENON_FLOAT32);
  }
  Value centred = b.convert(codes, TENON_FLOAT32);
  if (scaling.zero_point) {
    centred = sub(b, centred, spread_as_float(b, scaling.zero_point, codes, scaling));
  }
  return mul(b, centred, spread_as_float(b, scaling.scale, codes, scaling));
}

Value quantize(Builder& b, Value x, Type type, const Scaling& scaling) {
  if (b.type(x) == TENON_FLOAT32) {
    if (const std::optional<Encoding> encoding = fixed_encoding(b, x, type, scaling)) {
      return b.reinterpret(b.convert(x, *encoding), type);
    }
  }
  const Value quotients = div(b, x, spread(b, b.convert(scaling.scale, b.type(x)), x, scaling));
  Value codes = b.unary(TENON_UNARY_ROUND, b.convert(quotients, TENON_FLOAT32));
  if (scaling.zero_point) codes = add(b, codes, spread_as_float(b, scaling.zero_point, x, scaling));
  // Converting whole numbers to codes of scale 1 only saturates them.
  return b.reinterpret(b.convert(codes, {type, 1, 0}), type);
}

std::array<Value, 3> quantize_dynamically(Builder& b, Value x) {
  const Value flat = b.reshape(x, {element_count(b.shape(x))});
  const Value lowest = b.clamp(b.reduce(TENON_REDUCE_MIN, flat, {0}, false), {.max = 0});
  const Value highest = b.clamp(b.reduce(TENON_REDUCE_MAX, flat, {0}, false), {.min = 0});
  const Value width = sub(b, highest, lowest);
  // If all are zero, the scale is 1.
  const Value scale = add(b, div(b, width, UINT8_MAX), sub(b, 1, b.unary(TENON_UNARY_SIGN, width)));
  const Value zero_point = quantize(b, b.unary(TENON_UNARY_NEG, lowest), TENON_UINT8, {scale});
  return {quantize(b, x, TENON_UINT8, {scale, zero_point}), scale, zero_point};
}

Family quantizing_operators() { return kOperators; }

}  // namespace tenon::onnx
