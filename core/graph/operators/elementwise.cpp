// UNARY, BINARY, SELECT and CONVERT.
#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

bool is_exact_on_integers(TenonUnaryKind kind) {
  return kind <= TENON_UNARY_SQUARE || kind == TENON_UNARY_NOT;
}

bool is_rounding(TenonUnaryKind kind) {
  return kind >= TENON_UNARY_FLOOR && kind <= TENON_UNARY_ROUND;
}

bool is_bitwise(TenonBinaryKind kind) {
  return kind >= TENON_BINARY_AND && kind <= TENON_BINARY_SHIFT_RIGHT;
}

bool accepts(TenonBinaryKind kind, const Encoding& encoding) {
  if (encoding.type == TENON_BOOL) {
    return (kind >= TENON_BINARY_AND && kind <= TENON_BINARY_XOR) || kind >= TENON_BINARY_EQUAL;
  }
  const bool is_real = is_float(encoding.type) || !is_plain(encoding);
  return is_real ? !is_bitwise(kind) : kind != TENON_BINARY_ATAN2;
}

Shape common_shape(const GraphTensor& a, const GraphTensor& b) {
  std::optional<Shape> shape = broadcast_shape(a.shape, b.shape);
  require(shape.has_value(), "{} and {} do not broadcast", a, b);
  return std::move(*shape);
}

Value raised(Builder& builder, Value x, size_t rank) {
  const Shape& shape = builder.shape(x);
  return shape.size() == rank ? x : builder.reshape(x, with_rank(shape, rank));
}

// Moves 8-bit codes to the type of the other signedness, which loses nothing.
Value with_code_type(Builder& builder, Value x, Type type) {
  if (builder.type(x) == type) return x;
  const Quantization& q = *builder.encoding(x).quantization;
  const int32_t shift = lowest_code(type) - lowest_code(builder.type(x));
  return builder.convert(x, {type, q.scales[0], q.zero_points[0] + shift});
}

// The type in which to combine two plain tensors.
Type common_type(TenonBinaryKind kind, const GraphTensor& a, const GraphTensor& b) {
  if (a.type() == b.type()) return a.type();
  if (is_float(a.type()) && is_float(b.type())) {
    return a.type() == TENON_FLOAT64 || b.type() == TENON_FLOAT64 ? TENON_FLOAT64 : TENON_FLOAT32;
  }
  require(kind == TENON_BINARY_POW, "{} and {} must have one type", a, b);
  return is_float(b.type()) ? TENON_FLOAT64 : a.type();
}

}  // namespace

Value Builder::unary(const TenonUnary& op, Value x, const Result& result) {
  const GraphTensor& in = state_->tensor(x);
  const Storage storage(result, in);
  const bool is_plain_integer = is_plain(in.encoding) && !is_float(in.type());
  if (op.kind == TENON_UNARY_NOT ? !is_plain_integer : in.type() == TENON_BOOL) {
    fail("{} cannot take {}", display_name(operation(TENON_OP_UNARY, op)), in);
  }
  if (is_plain_integer && is_rounding(op.kind)) return unary(TENON_UNARY_IDENTITY, x, result);
  if (op.kind == TENON_UNARY_IDENTITY &&
      (storage.clamp == Clamp{} || storage.encoding != in.encoding)) {
    return store(*state_, x, storage.encoding, storage.clamp);
  }

  const Operation mapping = operation(TENON_OP_UNARY, op, storage.clamp);
  if (is_activation_codes(in.encoding) && is_activation_codes(storage.encoding)) {
    return emit(*state_, mapping, {x}, {storage.encoding, in.shape});
  }
  x = is_plain_integer && !is_exact_on_integers(op.kind) ? convert(x, TENON_FLOAT64)
                                                         : real(*state_, x);
  return convert(emit(*state_, mapping, {x}, {type(x), in.shape}), storage.encoding);
}

Value Builder::binary(TenonBinaryKind kind, Value a, Value b, const Result& result) {
  const GraphTensor& left = state_->tensor(a);
  const GraphTensor& right = state_->tensor(b);
  Storage storage(result, left);
  const bool compares = kind >= TENON_BINARY_EQUAL;
  if (compares) storage.encoding = result.encoding.value_or(TENON_BOOL);
  const Operation combining = operation(TENON_OP_BINARY, TenonBinary{kind}, storage.clamp);
  if (!accepts(kind, left.encoding) || !accepts(kind, right.encoding)) {
    fail("{} cannot take {} and {}", display_name(combining), left, right);
  }
  Form output{storage.encoding, common_shape(left, right)};

  if (is_activation_codes(left.encoding) && is_activation_codes(right.encoding) &&
      bit_width(left.type()) == bit_width(right.type()) &&
      (compares || is_activation_codes(storage.encoding))) {
    const Type codes = left.constant ? right.type() : left.type();
    a = with_code_type(*this, a, codes);
    b = with_code_type(*this, b, codes);
  } else {
    a = real(*state_, a);
    b = real(*state_, b);
    output.encoding = common_type(kind, state_->tensor(a), state_->tensor(b));
    a = convert(a, output.encoding);
    b = convert(b, output.encoding);
  }
  if (compares) output.encoding = TENON_BOOL;
  a = raised(*this, a, output.shape.size());
  b = raised(*this, b, output.shape.size());
  return convert(emit(*state_, combining, {a, b}, std::move(output)), storage.encoding);
}

Value Builder::select(Value condition, Value a, Value b) {
  const GraphTensor& choice = state_->tensor(condition);
  require(choice.type() == TENON_BOOL, "the condition {} must be bool", choice);
  if (encoding(a) != encoding(b) || is_per_axis(encoding(a))) {
    a = real(*state_, a);
    b = real(*state_, b);
  }
  require(type(a) == type(b), "{} and {} must have one type", state_->tensor(a), state_->tensor(b));
  const GraphTensor either{{encoding(a), common_shape(state_->tensor(a), state_->tensor(b))}};
  Form output{either.encoding, common_shape(choice, either)};
  const size_t rank = output.shape.size();
  return emit(*state_, {TENON_OP_SELECT},
              {raised(*this, condition, rank), raised(*this, a, rank), raised(*this, b, rank)},
              std::move(output));
}

Value Builder::convert(Value x, const Encoding& encoding) { return store(*state_, x, encoding); }

}  // namespace tenon
