#include "core/passes/rules/match.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::passes {
namespace {

// How many nodes back a match looks.
constexpr int kDepth = 6;

const Node* unclamped(const Node* node) {
  return node != nullptr && node->clamp == Clamp{} ? node : nullptr;
}

bool multiplies_or_divides(const Node& node) {
  return is_binary(node, TENON_BINARY_MUL) || is_binary(node, TENON_BINARY_DIV);
}

void collect_factors(Rewriter& r, const Node& node, int depth, Factors& factors) {
  for (const size_t i : {0, 1}) {
    const Value x = input(node, i);
    const bool divides = i == 1 && is_binary(node, TENON_BINARY_DIV);
    const Node* inner = divides || depth == 0 ? nullptr : unclamped(r.sole_producer(x));
    if (const std::optional<double> value = scalar_value(r, x)) {
      factors.coefficient *= divides ? 1 / *value : *value;
    } else if (inner != nullptr && multiplies_or_divides(*inner)) {
      collect_factors(r, *inner, depth - 1, factors);
    } else {
      (divides ? factors.denominators : factors.numerators).push_back(x);
    }
  }
}

// One node's worth.
std::optional<Affine> affine_step(Rewriter& r, const Node& node) {
  if (is_unary(node, TENON_UNARY_IDENTITY)) return Affine{input(node)};
  if (node.op != TENON_OP_BINARY) return std::nullopt;
  const bool constant_first = r.is_constant(input(node, 0));
  const std::optional<double> c = scalar_value(r, input(node, constant_first ? 0 : 1));
  const Value x = input(node, constant_first ? 1 : 0);
  if (!c) return std::nullopt;
  switch (node.as<TenonBinary>().kind) {
    case TENON_BINARY_ADD: return Affine{x, 1, *c};
    case TENON_BINARY_SUB: return constant_first ? Affine{x, -1, *c} : Affine{x, 1, -*c};
    case TENON_BINARY_MUL: return Affine{x, *c, 0};
    case TENON_BINARY_DIV:
      return constant_first ? std::nullopt : std::optional(Affine{x, 1 / *c, 0});
    default: return std::nullopt;
  }
}

Affine peel(Rewriter& r, Affine outer, const Node* node) {
  for (int depth = 0; depth < kDepth && node != nullptr; ++depth) {
    const std::optional<Affine> step = affine_step(r, *node);
    if (!step) break;
    outer = {step->x, outer.scale * step->scale, outer.scale * step->offset + outer.offset};
    node = unclamped(r.producer(outer.x));
  }
  return outer;
}

std::optional<Cubic> product(const Cubic& a, const Cubic& b) {
  Cubic result{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += a[i] * b[j];
    }
  }
  return result;
}

std::optional<Cubic> cubic_within(Rewriter& r, Value y, Value x, int depth) {
  if (y == x) return Cubic{0, 1};
  if (const std::optional<double> value = scalar_value(r, y)) return Cubic{*value};
  const Node* node = unclamped(r.producer(y));
  if (depth == 0 || node == nullptr) return std::nullopt;
  const bool squares = is_unary(*node, TENON_UNARY_SQUARE);
  if (!squares && node->op != TENON_OP_BINARY) return std::nullopt;
  std::optional<Cubic> a = cubic_within(r, input(*node, 0), x, depth - 1);
  if (!a) return std::nullopt;
  const std::optional<Cubic> b = squares ? a : cubic_within(r, input(*node, 1), x, depth - 1);
  if (!b) return std::nullopt;
  if (squares || is_binary(*node, TENON_BINARY_MUL)) return product(*a, *b);
  if (is_binary(*node, TENON_BINARY_DIV) && *b == Cubic{(*b)[0]}) return product(*a, {1 / (*b)[0]});
  if (!is_binary(*node, TENON_BINARY_ADD)) return std::nullopt;
  std::ranges::transform(*a, *b, a->begin(), std::plus{});
  return a;
}

}  // namespace

bool is_unary(const Node& node, TenonUnaryKind kind) {
  return node.op == TENON_OP_UNARY && node.as<TenonUnary>().kind == kind;
}

bool is_binary(const Node& node, TenonBinaryKind kind) {
  return node.op == TENON_OP_BINARY && node.as<TenonBinary>().kind == kind;
}

bool is_product(const Node& node) {
  return node.op == TENON_OP_CONV || node.op == TENON_OP_CONV_TRANSPOSE ||
         node.op == TENON_OP_MATMUL;
}

bool gives_float32(const Rewriter& r, const Node& node) {
  return r.tensor(output(node)).type() == TENON_FLOAT32;
}

Result result_of(const Rewriter& r, const Node& node) {
  return {r.encoding(output(node)), node.clamp};
}

Value unary_operand(const Rewriter& r, Value x, TenonUnaryKind kind) {
  const Node* node = unclamped(r.producer(x));
  return node != nullptr && is_unary(*node, kind) ? input(*node) : Value{};
}

std::optional<std::array<Value, 2>> binary_operands(const Rewriter& r, Value x,
                                                    TenonBinaryKind kind) {
  const Node* node = unclamped(r.producer(x));
  if (node == nullptr || !is_binary(*node, kind)) return std::nullopt;
  return std::array{input(*node, 0), input(*node, 1)};
}

Value reduction_operand(const Rewriter& r, Value x, TenonReduceKind kind) {
  const Node* node = r.producer(x, TENON_OP_REDUCE);
  return node != nullptr && node->as<TenonReduce>().kind == kind ? input(*node) : Value{};
}

Value row_reduction_operand(const Rewriter& r, Value x, TenonReduceKind kind) {
  const Value operand = reduction_operand(r, x, kind);
  if (!operand) return {};
  const Shape& kept = r.shape(x);
  const auto first_reduced = std::ranges::mismatch(kept, r.shape(operand)).in1;
  const bool trailing = std::count(first_reduced, kept.end(), 1) == kept.end() - first_reduced;
  return trailing ? operand : Value{};
}

bool preserves_constants(Rewriter& r, const Node& resize) {
  for (size_t i = 2; i < resize.inputs.size(); i += 2) {
    const Value table = input(resize, i);
    if (!table) continue;
    const std::vector<double> weights = r.read_reals(table);
    const int64_t taps = r.dim(table, 1);
    for (auto row = weights.begin(); row != weights.end(); row += taps) {
      if (!(std::abs(std::accumulate(row, row + taps, 0.0) - 1) < 1e-6)) return false;
    }
  }
  return true;
}

std::optional<double> scalar_value(Rewriter& r, Value x) {
  if (!r.is_constant(x) || r.type(x) != TENON_FLOAT32 || r.count(x) != 1) return std::nullopt;
  return r.read_reals(x)[0];
}

bool is_near(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-5 * std::abs(wanted);
}

Factors factors_of(Rewriter& r, const Node& node) {
  Factors factors;
  if (multiplies_or_divides(node)) collect_factors(r, node, 2, factors);
  return factors;
}

Affine affine_of(Rewriter& r, const Node& node) { return peel(r, {output(node)}, &node); }

Affine affine_of(Rewriter& r, Value y) { return peel(r, {y}, unclamped(r.producer(y))); }

std::optional<Cubic> cubic_of(Rewriter& r, Value y, Value x) {
  return cubic_within(r, y, x, kDepth);
}

}  // namespace tenon::passes
