// Elementwise operations, products, and those that combine the elements along an axis.
#include <tenon/compose.hpp>

#include "frontends/nnapi/operations/lowerings.hpp"

namespace tenon::nnapi::lowerings {
namespace {

// An optional scalar that defaults to the last axis.
int64_t axis_at(const Call& op, size_t index) {
  return index < op.input_count() ? op.integer(index) : -1;
}

}  // namespace

Values as_builtin(Builder& /*b*/, Call& op) { return op.builtin(op.inputs(0, op.input_count())); }

// The last input is an activation.
Values fused(Builder& /*b*/, Call& op) {
  const size_t last = op.input_count() - 1;
  return op.builtin(op.inputs(0, last), {.activation = op.activation(last)});
}

// Integers round down, and the API leaves their quotient by zero open but lets it be no failure.
Values divide(Builder& b, Call& op) {
  if (op.kind(0) != Kind::kInts) return fused(b, op);
  const Value divisor = compose::select(b, compose::equal(b, op.input(1), 0.0), 1.0, op.input(1));
  return {b.binary(TENON_BINARY_FLOOR_DIV, op.input(0), divisor,
                   {.clamp = tflite::clamp_of(op.activation(2))})};
}

// False is less than true.
Values compare(Builder& b, Call& op) {
  if (op.kind(0) != Kind::kBools) return as_builtin(b, op);
  return op.builtin({b.convert(op.input(0), TENON_UINT8), b.convert(op.input(1), TENON_UINT8)});
}

// A cast to uint8 saturates.
Values cast(Builder& b, Call& op) {
  Value x = op.input(0);
  if (op.kind(0) == op.output().kind) return {b.reinterpret(x, op.output().encoding)};
  if (op.output().kind == Kind::kUint8Codes && !b.encoding(x).quantization) {
    x = b.clamp(x, {0, 255});
  }
  return op.builtin({x});
}

Values elu(Builder& b, Call& op) {
  return {b.unary({TENON_UNARY_ELU, op.number(1), 0}, op.input(0))};
}

Values batch_matmul(Builder& /*b*/, Call& op) {
  return op.builtin(op.inputs(0, 2), {.transpose_a = op.flag(2), .transpose_b = op.flag(3)});
}

Values reduce(Builder& /*b*/, Call& op) {
  return op.builtin(op.inputs(0, 2), {.keep_dims = op.integer(2) > 0});
}

Values softmax(Builder& b, Call& op) {
  return {b.softmax(op.input(0), axis_at(op, 2), {op.number(1), 0}, op.result())};
}

Values log_softmax(Builder& b, Call& op) {
  return {b.softmax(op.input(0), op.integer(2), {op.number(1), 1})};
}

Values l2_normalize(Builder& b, Call& op) {
  constexpr float kEpsilon = 1e-6F;
  return {compose::l2_normalize(b, op.input(0), {axis_at(op, 1)}, kEpsilon, op.result())};
}

Values local_response_normalize(Builder& b, Call& op) {
  const int64_t radius = op.integer(1);
  return {compose::local_response_normalize(
      b, op.input(0), {radius, radius, op.number(2), op.number(3), op.number(4), axis_at(op, 5)})};
}

}  // namespace tenon::nnapi::lowerings
