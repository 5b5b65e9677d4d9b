#include <algorithm>
#include <cmath>

#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// Matches `shifted` = x - max(x) and `sum` = the sum of exp(shifted), along one axis.
Value softmax_of(Rewriter& r, Value shifted, Value sum, bool logarithm) {
  const Value powers = reduction_operand(r, sum, TENON_REDUCE_SUM);
  if (!shifted || unary_operand(r, powers, TENON_UNARY_EXP) != shifted) return {};
  const auto difference = binary_operands(r, shifted, TENON_BINARY_SUB);
  if (!difference) return {};
  const auto [x, best] = *difference;
  const Shape& kept = r.shape(sum);
  if (reduction_operand(r, best, TENON_REDUCE_MAX) != x || r.shape(best) != kept) return {};
  const int64_t axis = std::ranges::mismatch(kept, r.shape(x)).in1 - kept.begin();
  if (r.count(sum) * r.dim(x, axis) != r.count(x)) return {};
  return r.softmax(x, axis, {1, logarithm ? 1 : 0});
}

Value from_expansion(Rewriter& r, const Node& node) {
  const Value a = input(node, 0);
  const Value b = input(node, 1);
  if (is_binary(node, TENON_BINARY_DIV)) {
    return softmax_of(r, unary_operand(r, a, TENON_UNARY_EXP), b, false);
  }
  if (!is_binary(node, TENON_BINARY_SUB)) return {};
  return softmax_of(r, a, unary_operand(r, b, TENON_UNARY_LOG), true);
}

Value absorb_scale(Rewriter& r, const Node& softmax) {
  if (r.sole_producer(input(softmax), TENON_OP_BINARY) == nullptr) return {};
  const Affine affine = affine_of(r, input(softmax));
  TenonSoftmax attributes = softmax.as<TenonSoftmax>();
  attributes.beta = static_cast<float>(attributes.beta * affine.scale);
  if (affine.x == input(softmax) || affine.offset != 0 || !std::isnormal(attributes.beta) ||
      attributes.beta < 0) {
    return {};
  }
  return r.softmax(affine.x, -1, attributes);
}

}  // namespace

Value recover_softmax(Rewriter& r, const Node& node) {
  if (!is_float(r.tensor(output(node)).type())) return {};
  if (node.op == TENON_OP_SOFTMAX) return absorb_scale(r, node);
  const Value y = from_expansion(r, node);
  return y ? r.clamp(y, node.clamp) : y;
}

}  // namespace tenon::passes
