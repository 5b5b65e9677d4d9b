// Reading arithmetic out of a graph.
#pragma once

#include <array>
#include <optional>

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

bool is_unary(const Node& node, TenonUnaryKind kind);
bool is_binary(const Node& node, TenonBinaryKind kind);
bool is_product(const Node& node);  // CONV, CONV_TRANSPOSE or MATMUL
bool gives_float32(const Rewriter& r, const Node& node);
// The node's encoding and clamp.
Result result_of(const Rewriter& r, const Node& node);

// These look at x's producer, and match only if it has no clamp.
Value unary_operand(const Rewriter& r, Value x, TenonUnaryKind kind);
std::optional<std::array<Value, 2>> binary_operands(const Rewriter& r, Value x,
                                                    TenonBinaryKind kind);
Value reduction_operand(const Rewriter& r, Value x, TenonReduceKind kind);
// Of a reduction that covers the last axes and no others.
Value row_reduction_operand(const Rewriter& r, Value x, TenonReduceKind kind);

// Whether a resize leaves a constant map as it is.
bool preserves_constants(Rewriter& r, const Node& resize);

// The value of a float32 constant of one element.
std::optional<double> scalar_value(Rewriter& r, Value x);
// Equal but for the digits to which models write constants.
bool is_near(double value, double wanted);

// Tries `attempt(a, b)` on a commutative node's inputs in both orders.
template <class Attempt>
Value in_either_order(Value a, Value b, const Attempt& attempt) {
  const Value result = attempt(a, b);
  return result ? result : attempt(b, a);
}

// coefficient * numerators... / denominators...
struct Factors {
  double coefficient = 1;
  Values numerators;
  Values denominators;
};
// Of a multiplication or division, through those of its operands that nothing else uses.
Factors factors_of(Rewriter& r, const Node& node);

// scale * x + offset
struct Affine {
  Value x;
  double scale = 1;
  double offset = 0;
};
// Peels arithmetic with scalar constants off a node's result, leaving out its own clamp.
Affine affine_of(Rewriter& r, const Node& node);
Affine affine_of(Rewriter& r, Value y);

// The coefficients of 1, x, x^2 and x^3, if y is such a polynomial.
using Cubic = std::array<double, 4>;
std::optional<Cubic> cubic_of(Rewriter& r, Value y, Value x);

}  // namespace tenon::passes
