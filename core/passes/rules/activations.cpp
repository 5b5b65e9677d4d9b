#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// hard_sigmoid(x), with its parameters.
struct HardGate {
  Value x;
  float alpha;
  float beta;
};

// If coefficient * gate is one. `x` is what it must be a function of, or absent for anything.
std::optional<HardGate> hard_gate(Rewriter& r, double coefficient, Value gate, Value x) {
  const Node* node = r.producer(gate);
  if (node == nullptr) return std::nullopt;
  if (is_unary(*node, TENON_UNARY_HARD_SIGMOID)) {
    if (node->clamp != Clamp{} || coefficient != 1 || input(*node) != x) return std::nullopt;
    return HardGate{x, node->as<TenonUnary>().alpha, node->as<TenonUnary>().beta};
  }
  if (node->clamp.min != 0 || !is_near(coefficient * node->clamp.max, 1)) return std::nullopt;
  Affine line = affine_of(r, *node);
  if (line.x == gate) return std::nullopt;
  if (x && line.x != x) {
    // The peeling went on through x.
    const Affine inner = affine_of(r, x);
    if (inner.x != line.x) return std::nullopt;
    const double scale = line.scale / inner.scale;
    line = {x, scale, line.offset - scale * inner.offset};
  }
  const HardGate result{line.x, static_cast<float>(line.scale / node->clamp.max),
                        static_cast<float>(line.offset / node->clamp.max)};
  if (!std::isfinite(result.alpha) || !std::isfinite(result.beta)) return std::nullopt;
  return result;
}

bool is_cubic(Rewriter& r, Value y, Value x, const Cubic& wanted) {
  const std::optional<Cubic> found = y ? cubic_of(r, y, x) : std::nullopt;
  return found && std::ranges::equal(*found, wanted, is_near);
}

// coefficient * x * gate, where the gate is a function of x.
Value gated(Rewriter& r, double coefficient, Value x, Value gate) {
  if (const std::optional<HardGate> hard = hard_gate(r, coefficient, gate, x)) {
    return r.unary({TENON_UNARY_HARD_SWISH, hard->alpha, hard->beta}, x);
  }
  if (coefficient == 1 && unary_operand(r, gate, TENON_UNARY_SIGMOID) == x) {
    return r.unary(TENON_UNARY_SILU, x);
  }
  const Affine step = affine_of(r, gate);
  if (!is_near(coefficient * step.scale, 0.5) || !is_near(coefficient * step.offset, 0.5))
    return {};
  if (is_cubic(r, unary_operand(r, step.x, TENON_UNARY_ERF), x, {0, 1 / std::numbers::sqrt2})) {
    return r.unary(TENON_UNARY_GELU, x);
  }
  const double slope = std::sqrt(2 / std::numbers::pi);
  if (is_cubic(r, unary_operand(r, step.x, TENON_UNARY_TANH), x, {0, slope, 0, slope * 0.044715})) {
    return r.unary(TENON_UNARY_GELU_TANH, x);
  }
  return {};
}

Value from_product(Rewriter& r, const Node& node) {
  const auto [coefficient, factors, divisors] = factors_of(r, node);
  if (!divisors.empty()) return {};
  if (factors.size() == 2) {
    return in_either_order(factors[0], factors[1], [&r, c = coefficient](Value x, Value gate) {
      return gated(r, c, x, gate);
    });
  }
  if (factors.size() != 1 || r.sole_producer(factors[0]) == nullptr) return {};
  const std::optional<HardGate> hard = hard_gate(r, coefficient, factors[0], {});
  return hard ? r.unary({TENON_UNARY_HARD_SIGMOID, hard->alpha, hard->beta}, hard->x) : Value{};
}

// max(x, slope * x)
Value leaky_relu(Rewriter& r, Value x, Value scaled) {
  const std::optional<Cubic> line = cubic_of(r, scaled, x);
  if (!line) return {};
  const double slope = (*line)[1];
  const bool leaks = *line == Cubic{0, slope} && slope > 0 && slope < 1;
  if (!leaks) return {};
  return r.unary({TENON_UNARY_LEAKY_RELU, static_cast<float>(slope), 0}, x);
}

}  // namespace

Value recover_activations(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_BINARY || !gives_float32(r, node)) return {};
  const Value y =
      is_binary(node, TENON_BINARY_MAX)
          ? in_either_order(input(node, 0), input(node, 1),
                            [&](Value x, Value scaled) { return leaky_relu(r, x, scaled); })
          : from_product(r, node);
  return y ? r.clamp(y, node.clamp) : y;
}

}  // namespace tenon::passes
