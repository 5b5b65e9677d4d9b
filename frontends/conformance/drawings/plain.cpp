// Arithmetic on plain integers and bools, and conversions between all types.
#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

Shape any_shape(Sketch& sketch) { return sketch.shape(static_cast<int>(sketch.integer(1, 4)), 5); }

// Floats near 1, so that a long product neither vanishes nor overflows.
Value operand_of(Sketch& sketch, TenonReduceKind kind) {
  const Shape shape = any_shape(sketch);
  const bool multiplies = kind == TENON_REDUCE_PRODUCT && is_float(sketch.type);
  return multiplies ? sketch.input(shape, 0.9F, 1.1F) : sketch.input(shape);
}

}  // namespace

Values integer_unary(Sketch& sketch, TenonUnaryKind kind) {
  const Value x = any_tensor(sketch);
  const bool clamps =
      sketch.type != TENON_BOOL && (kind == TENON_UNARY_IDENTITY || sketch.chance(0.2F));
  return {sketch.builder.unary(kind, x, {{}, clamps ? Clamp{3, 100} : Clamp{}})};
}

Values integer_binary(Sketch& sketch, TenonBinaryKind kind) {
  const Shape shape = any_shape(sketch);
  const Shape other = broadcastable(sketch, shape);
  // Small values are often equal.
  const bool is_small = kind >= TENON_BINARY_EQUAL && sketch.type != TENON_BOOL && sketch.chance();
  const Value a = is_small ? sketch.input(shape, 0, 4) : sketch.input(shape);
  Value b;
  switch (kind) {
    case TENON_BINARY_DIV:
    case TENON_BINARY_FLOOR_DIV:
    case TENON_BINARY_FLOOR_MOD:
    case TENON_BINARY_TRUNC_MOD:
      b = sketch.chance() ? sketch.input(other, 1, 20) : sketch.input(other, -20, -1);
      break;
    case TENON_BINARY_POW:
    case TENON_BINARY_SHIFT_LEFT:
    case TENON_BINARY_SHIFT_RIGHT: b = sketch.input(other, 0, 8); break;
    default: b = is_small ? sketch.input(other, 0, 4) : sketch.operand(other, sketch.type);
  }
  return {sketch.builder.binary(kind, a, b)};
}

Values division_by_zero(Sketch& sketch) {
  const Shape shape = any_shape(sketch);
  const Value a = sketch.input(shape);
  return {sketch.builder.binary(TENON_BINARY_DIV, a, sketch.input(shape, 0, 1))};
}

Values plain_selection(Sketch& sketch) {
  const Shape shape = any_shape(sketch);
  const Encoding encoding = sketch.encoding();
  const Value condition = sketch.input(broadcastable(sketch, shape), TENON_BOOL);
  const Value a = sketch.input(shape, encoding);
  return {
      sketch.builder.select(condition, a, sketch.operand(broadcastable(sketch, shape), encoding))};
}

Values plain_reduction(Sketch& sketch, TenonReduceKind kind) {
  const Value x = operand_of(sketch, kind);
  const int64_t axis = sketch.integer(0, sketch.builder.rank(x) - 1);
  return {sketch.builder.reduce(kind, x, {axis}, sketch.chance())};
}

Values cumulation(Sketch& sketch, TenonReduceKind kind) {
  const Value x = operand_of(sketch, kind);
  const auto axis = static_cast<int32_t>(sketch.integer(0, sketch.builder.rank(x) - 1));
  return {sketch.builder.cumulate(x, {kind, axis, sketch.pick({0, 1}), sketch.pick({0, 1})})};
}

Values cast(Sketch& sketch) {
  const Shape shape = any_shape(sketch);
  const Type type =
      sketch.pick({TENON_FLOAT32, TENON_FLOAT32, TENON_INT32, TENON_INT32, TENON_FLOAT16,
                   TENON_BFLOAT16, TENON_FLOAT64, TENON_INT8, TENON_INT16, TENON_INT64, TENON_UINT8,
                   TENON_UINT16, TENON_UINT32, TENON_UINT64, TENON_BOOL});
  // Only between integers is a value that does not fit defined.
  const bool is_free = sketch.type == TENON_BOOL || !(is_float(type) || is_float(sketch.type));
  const bool is_signed = type <= TENON_INT64 && sketch.type <= TENON_INT64;
  const Value x = is_free ? sketch.input(shape) : sketch.input(shape, is_signed ? -100 : 0, 100);
  return {sketch.builder.convert(x, type)};
}

Values per_channel_conversion(Sketch& sketch) {
  const Shape shape = any_shape(sketch);
  Quantization scales{.axis = static_cast<int32_t>(sketch.integer(0, std::ssize(shape) - 1))};
  for (int64_t i = 0; i < shape[scales.axis]; ++i) {
    scales.scales.push_back(sketch.real(0.005F, 0.02F));
    scales.zero_points.push_back(static_cast<int32_t>(sketch.integer(0, 100)));
  }
  if (!sketch.is_quantized()) {
    return {sketch.builder.convert(sketch.input(shape), {TENON_INT8, scales})};
  }
  return {sketch.builder.convert(sketch.input(shape, {sketch.type, scales}), TENON_FLOAT32)};
}

}  // namespace tenon::conformance::drawings
