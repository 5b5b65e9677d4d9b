#include <cmath>

#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// pow() differs from the roots only in what it makes of -0 and -infinity.
Value power(Rewriter& r, Value x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return r.unary(TENON_UNARY_SQUARE, x);
  if (exponent == 3) return r.binary(TENON_BINARY_MUL, r.unary(TENON_UNARY_SQUARE, x), x);
  if (exponent == -1) return r.unary(TENON_UNARY_RECIPROCAL, x);
  if (exponent == 0.5) return r.unary(TENON_UNARY_SQRT, x);
  if (exponent == -0.5) return r.unary(TENON_UNARY_RSQRT, x);
  return {};
}

Value scaled(Rewriter& r, Value x, double scale) {
  if (scale == 1) return x;
  const Node* sum = r.sole_producer(x, TENON_OP_REDUCE);
  if (sum == nullptr || sum->as<TenonReduce>().kind != TENON_REDUCE_SUM) return {};
  const int64_t terms = r.count(input(*sum)) / r.count(x);
  if (static_cast<float>(scale) != static_cast<float>(1 / static_cast<double>(terms))) return {};
  const TenonReduce mean{TENON_REDUCE_MEAN, sum->as<TenonReduce>().axes};
  return r.remake(*sum, {TENON_OP_REDUCE, graph::Attributes(mean)}, {input(*sum)}, r.tensor(x));
}

Value with_scalar(Rewriter& r, TenonBinaryKind kind, Value x, double c, bool scalar_first) {
  const auto bound = static_cast<float>(c);
  if (std::isnan(c)) return {};
  switch (kind) {
    case TENON_BINARY_ADD: return c == 0 ? x : Value{};
    case TENON_BINARY_MUL: return scaled(r, x, c);
    case TENON_BINARY_MIN: return r.clamp(x, {.max = bound});
    case TENON_BINARY_MAX: return r.clamp(x, {.min = bound});
    case TENON_BINARY_SUB: return c == 0 && !scalar_first ? x : Value{};
    case TENON_BINARY_DIV:
      if (!scalar_first) return scaled(r, x, 1 / c);
      return c == 1 ? r.unary(TENON_UNARY_RECIPROCAL, x) : Value{};
    case TENON_BINARY_POW: return scalar_first ? Value{} : power(r, x, c);
    case TENON_BINARY_PRELU:
      return scalar_first ? Value{} : r.unary({TENON_UNARY_LEAKY_RELU, bound, 0}, x);
    default: return {};
  }
}

Value simplify_binary(Rewriter& r, const Node& node) {
  const TenonBinaryKind kind = node.as<TenonBinary>().kind;
  const Value a = input(node, 0);
  const Value b = input(node, 1);
  if (kind == TENON_BINARY_MUL && a == b) return r.unary(TENON_UNARY_SQUARE, a);
  if (const std::optional<double> c = scalar_value(r, b)) return with_scalar(r, kind, a, *c, false);
  if (const std::optional<double> c = scalar_value(r, a)) return with_scalar(r, kind, b, *c, true);
  return {};
}

Value simplify_unary(Rewriter& r, const Node& node) {
  const Value x = input(node);
  if (r.sole_producer(x) == nullptr) return {};
  if (is_unary(node, TENON_UNARY_RECIPROCAL)) {
    const Value square = unary_operand(r, x, TENON_UNARY_SQRT);
    return square ? r.unary(TENON_UNARY_RSQRT, square) : Value{};
  }
  const auto difference = binary_operands(r, x, TENON_BINARY_SUB);
  if (!difference || !is_unary(node, TENON_UNARY_SQUARE)) return {};
  return r.binary(TENON_BINARY_SQUARED_DIFFERENCE, (*difference)[0], (*difference)[1]);
}

// Rows are squared in the shape in which they are summed, where a normalisation shows itself.
Value square_after_reshape(Rewriter& r, const Node& reduce) {
  const Node* reshape = r.sole_producer(input(reduce), TENON_OP_RESHAPE);
  if (reshape == nullptr || r.sole_producer(input(*reshape)) == nullptr) return {};
  const Value x = unary_operand(r, input(*reshape), TENON_UNARY_SQUARE);
  if (!x || r.type(x) != TENON_FLOAT32) return {};
  const Value squares = r.unary(TENON_UNARY_SQUARE, r.reshape(x, r.shape(input(reduce))));
  return r.remake(reduce, reduce, {squares}, r.tensor(output(reduce)));
}

}  // namespace

Value simplify_arithmetic(Rewriter& r, const Node& node) {
  if (!gives_float32(r, node)) return {};
  const Value simpler = node.op == TENON_OP_BINARY   ? simplify_binary(r, node)
                        : node.op == TENON_OP_UNARY  ? simplify_unary(r, node)
                        : node.op == TENON_OP_REDUCE ? square_after_reshape(r, node)

                                                     : Value{};
  return simpler ? r.clamp(simpler, node.clamp) : simpler;
}

}  // namespace tenon::passes
