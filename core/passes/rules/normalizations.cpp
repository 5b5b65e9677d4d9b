#include <algorithm>

#include "core/graph/require.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// sqrt(the variance of x's rows + epsilon)
struct Deviation {
  Value x;
  Value mean;         // absent if taken as zero
  const Shape* rows;  // the shape of the statistics
  float epsilon = 0;
};

bool is_mean_of(const Rewriter& r, Value mean, Value x, const Shape& rows) {
  return mean && row_reduction_operand(r, mean, TENON_REDUCE_MEAN) == x && r.shape(mean) == rows;
}

std::optional<Deviation> from_variance(const Rewriter& r, Value variance) {
  const Shape* rows = &r.shape(variance);
  if (const Value squares = row_reduction_operand(r, variance, TENON_REDUCE_MEAN)) {
    const Value root = unary_operand(r, squares, TENON_UNARY_SQUARE);
    const auto pair = root ? binary_operands(r, root, TENON_BINARY_SUB)
                           : binary_operands(r, squares, TENON_BINARY_SQUARED_DIFFERENCE);
    if (pair && is_mean_of(r, (*pair)[1], (*pair)[0], *rows)) {
      return Deviation{(*pair)[0], (*pair)[1], rows};
    }
    return root ? std::optional(Deviation{root, {}, rows}) : std::nullopt;
  }
  // mean(x^2) - mean(x)^2, perhaps kept from being negative
  const Node* node = r.producer(variance);
  if (node == nullptr || !is_binary(*node, TENON_BINARY_SUB) ||
      (node->clamp != Clamp{} && node->clamp != Clamp{.min = 0})) {
    return std::nullopt;
  }
  const Value squares = row_reduction_operand(r, input(*node, 0), TENON_REDUCE_MEAN);
  const Value x = unary_operand(r, squares, TENON_UNARY_SQUARE);
  const Value mean = unary_operand(r, input(*node, 1), TENON_UNARY_SQUARE);
  if (!x || r.shape(input(*node, 0)) != *rows || !is_mean_of(r, mean, x, *rows))
    return std::nullopt;
  return Deviation{x, mean, rows};
}

// Finds the factor that divides by a deviation, and removes it.
std::optional<Deviation> take_deviation(Rewriter& r, Factors& factors) {
  for (const auto& [list, root] : {std::pair(&factors.numerators, TENON_UNARY_RSQRT),
                                   std::pair(&factors.denominators, TENON_UNARY_SQRT)}) {
    for (auto factor = list->begin(); factor != list->end(); ++factor) {
      const Value radicand = unary_operand(r, *factor, root);
      if (!radicand) continue;
      const Affine padded = affine_of(r, radicand);
      if (padded.scale != 1 || !(padded.offset >= 0)) continue;
      if (std::optional<Deviation> deviation = from_variance(r, padded.x)) {
        deviation->epsilon = static_cast<float>(padded.offset);
        list->erase(factor);
        return deviation;
      }
    }
  }
  return std::nullopt;
}

// The rows may span several axes.
Value normalize_rows(Rewriter& r, const Deviation& deviation) {
  const Value x = deviation.x;
  const TenonNormalize op{deviation.epsilon, deviation.mean ? 1 : 0};
  const int64_t row_count = element_count(*deviation.rows);
  const int64_t length = r.count(x) / row_count;
  if (length == r.dim(x, -1)) return r.normalize(x, {}, {}, op);
  if (std::max(length, row_count) > graph::kMaxDimension) return {};
  return r.reshape(r.normalize(r.reshape(x, {row_count, length}), {}, {}, op), r.shape(x));
}

// The normalised rows times the remaining factors.
Value normalized(Rewriter& r, const Deviation& deviation, const Factors& rest) {
  Value y = normalize_rows(r, deviation);
  if (!y) return {};
  if (rest.coefficient != 1) y = r.binary(TENON_BINARY_MUL, y, r.scalar(rest.coefficient));
  for (const Value factor : rest.numerators) y = r.binary(TENON_BINARY_MUL, y, factor);
  for (const Value divisor : rest.denominators) y = r.binary(TENON_BINARY_DIV, y, divisor);
  return y;
}

// (x - mean) / deviation, or x / deviation about zero
Value from_product(Rewriter& r, const Node& node) {
  Factors factors = factors_of(r, node);
  const std::optional<Deviation> deviation = take_deviation(r, factors);
  if (!deviation) return {};
  const auto centred = std::ranges::find_if(factors.numerators, [&](Value factor) {
    if (!deviation->mean) return factor == deviation->x;
    return binary_operands(r, factor, TENON_BINARY_SUB) ==
           std::array{deviation->x, deviation->mean};
  });
  if (centred == factors.numerators.end()) return {};
  factors.numerators.erase(centred);
  return normalized(r, *deviation, factors);
}

// x * gain + (bias - mean * gain), where the gain divides by the deviation
Value from_sum(Rewriter& r, Value scaled, Value shift) {
  const auto product = binary_operands(r, scaled, TENON_BINARY_MUL);
  if (!product) return {};
  const auto difference = binary_operands(r, shift, TENON_BINARY_SUB);
  const auto moved =
      binary_operands(r, difference ? (*difference)[1] : unary_operand(r, shift, TENON_UNARY_NEG),
                      TENON_BINARY_MUL);
  if (!moved) return {};
  return in_either_order((*product)[0], (*product)[1], [&](Value x, Value gain) {
    Factors factors{1, {gain}};
    if (binary_operands(r, gain, TENON_BINARY_MUL)) factors = factors_of(r, *r.producer(gain));
    const std::optional<Deviation> deviation = take_deviation(r, factors);
    if (!deviation || deviation->x != x ||
        !std::ranges::is_permutation(*moved, std::array{deviation->mean, gain})) {
      return Value{};
    }
    const Value y = normalized(r, *deviation, factors);
    return y && difference ? r.binary(TENON_BINARY_ADD, y, (*difference)[0]) : y;
  });
}

}  // namespace

Value recover_normalizations(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_BINARY || !gives_float32(r, node)) return {};
  const Value a = input(node, 0);
  const Value b = input(node, 1);
  if (r.is_constant(a) || r.is_constant(b)) return {};
  Value y;
  if (is_binary(node, TENON_BINARY_ADD)) {
    y = in_either_order(a, b,
                        [&](Value scaled, Value shift) { return from_sum(r, scaled, shift); });
  }
  if (!y) y = from_product(r, node);
  return y ? r.clamp(y, node.clamp) : y;
}

}  // namespace tenon::passes
