#include <algorithm>
#include <cmath>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

// A product and a normalisation alike take an input, what multiplies it, and a bias.
constexpr size_t kWeights = 1;
constexpr size_t kBias = 2;

// Positive factors go into the scales of quantised weights, and leave their codes alone.
Value rescaled(Rewriter& r, Value codes, int axis, const std::vector<double>& factors) {
  const Quantization& old = *r.encoding(codes).quantization;
  const bool per_axis = old.scales.size() > 1;
  if (old.block_size != 0 || (per_axis && old.axis != axis)) return {};
  Quantization q{{}, old.zero_points, axis};
  for (size_t i = 0; i < std::max(old.scales.size(), factors.size()); ++i) {
    const auto scale =
        static_cast<float>(old.scales[per_axis ? i : 0] * factors[i % factors.size()]);
    if (!(scale > 0) || !std::isfinite(scale)) return {};
    q.scales.push_back(scale);
  }
  return r.reinterpret(codes, {r.type(codes), std::move(q)});
}

Value scaled_weights(Rewriter& r, const Node& target, Value factor,
                     const std::vector<double>& factors) {
  const Value weights = input(target, kWeights);
  if (target.op == TENON_OP_NORMALIZE) {
    const Value scale = graph::per_channel(r.state(), factor, r.dim(output(target), -1), "a scale");
    return weights ? r.binary(TENON_BINARY_MUL, weights, scale) : scale;
  }
  const int axis = output_channel_axis(r, target);
  if (!graph::is_plain(r.encoding(weights))) return rescaled(r, weights, axis, factors);
  if (const Value codes = codes_of(r, weights)) {
    const Value scaled = rescaled(r, codes, axis, factors);
    return scaled ? r.convert(scaled, TENON_FLOAT32) : scaled;
  }
  Shape along_outputs(r.rank(weights), 1);
  along_outputs[axis] = r.count(factor);
  return r.binary(TENON_BINARY_MUL, weights, r.reshape(factor, along_outputs));
}

bool fold_factor(Rewriter& r, const Node& target, Value factor, Values& operands, Clamp& clamp) {
  if (operands[kWeights] && !r.is_constant(operands[kWeights])) return false;
  const std::vector<double> factors = r.read_reals(factor);
  if (!std::ranges::all_of(factors, [](double value) { return std::isfinite(value); }))
    return false;
  if (clamp != Clamp{}) {
    if (factors.size() != 1 || factors[0] <= 0) return false;
    clamp = {static_cast<float>(clamp.min * factors[0]),
             static_cast<float>(clamp.max * factors[0])};
  }
  operands[kWeights] = scaled_weights(r, target, factor, factors);
  if (operands[kBias]) operands[kBias] = r.binary(TENON_BINARY_MUL, operands[kBias], factor);
  return static_cast<bool>(operands[kWeights]);
}

// Whether a scale on x can move back to some constant weights, as an attention's does to those of
// its queries.
bool scale_reaches_weights(const Rewriter& r, Value x) {
  constexpr int kMaxSteps = 6;
  for (int step = 0; step < kMaxSteps; ++step) {
    const Node* node = r.sole_producer(x);
    if (node == nullptr || node->clamp != Clamp{}) return false;
    if (is_product(*node) && r.is_constant(input(*node, kWeights))) return step > 0;
    const bool is_linear = node->op == TENON_OP_RESHAPE || node->op == TENON_OP_TRANSPOSE ||
                           (node->op == TENON_OP_MATMUL && !input(*node, kBias));
    x = input(*node);
    if (!is_linear || r.type(x) != TENON_FLOAT32) return false;
  }
  return false;
}

Value scale_earlier(Rewriter& r, const Node& node, Value y, Value constant) {
  const TenonBinaryKind kind = node.as<TenonBinary>().kind;
  if ((kind != TENON_BINARY_MUL && kind != TENON_BINARY_DIV) || !scale_reaches_weights(r, y))
    return {};
  const std::optional<double> scale = scalar_value(r, constant);
  if (!scale || !std::isnormal(*scale)) return {};
  const Node& linear = *r.producer(y);
  Values operands = inputs(linear);
  operands[0] = r.binary(kind, operands[0], r.scalar(*scale));
  return r.clamp(r.remake(linear, linear, operands, r.tensor(y)), node.clamp);
}

Value fold(Rewriter& r, const Node& node, Value y, Value constant) {
  const Node* target = r.sole_producer(y);
  if (target == nullptr || (!is_product(*target) && target->op != TENON_OP_NORMALIZE) ||
      !r.is_constant(constant) || r.shape(y) != r.shape(output(node)) ||
      r.count(constant) != r.dim(constant, -1)) {
    return {};
  }
  Values operands = inputs(*target);
  Value& bias = operands[kBias];
  if (bias && !r.is_constant(bias)) return {};

  const TenonBinaryKind kind = node.as<TenonBinary>().kind;
  Operation folded = *target;
  Value values = r.reshape(constant, {r.count(constant)});
  if (kind == TENON_BINARY_MUL || kind == TENON_BINARY_DIV) {
    if (kind == TENON_BINARY_DIV) values = r.unary(TENON_UNARY_RECIPROCAL, values);
    if (!fold_factor(r, *target, values, operands, folded.clamp)) return {};
  } else {
    if (folded.clamp != Clamp{}) return {};
    if (kind == TENON_BINARY_SUB) values = r.unary(TENON_UNARY_NEG, values);
    bias = bias ? r.binary(TENON_BINARY_ADD, bias, values)
                : graph::per_channel(r.state(), values, r.dim(y, -1), "a bias");
  }
  return r.clamp(r.remake(*target, folded, operands, r.tensor(y)), node.clamp);
}

}  // namespace

Value fold_affine(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_BINARY || !gives_float32(r, node)) return {};
  const auto attempt = [&](Value y, Value constant) {
    const Value folded = fold(r, node, y, constant);
    return folded ? folded : scale_earlier(r, node, y, constant);
  };
  switch (node.as<TenonBinary>().kind) {
    case TENON_BINARY_ADD:
    case TENON_BINARY_MUL: return in_either_order(input(node, 0), input(node, 1), attempt);
    case TENON_BINARY_SUB:
    case TENON_BINARY_DIV: return attempt(input(node, 0), input(node, 1));
    default: return {};
  }
}

}  // namespace tenon::passes
