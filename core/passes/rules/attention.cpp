#include <algorithm>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// How many reshapes, scales, masks and softmaxes may stand between the two products.
constexpr size_t kMostSteps = 8;

// Whether it multiplies two stacks of run-time matrices, one by one.
bool multiplies_stacks(const Rewriter& r, const Node* node) {
  if (node == nullptr || node->op != TENON_OP_MATMUL || input(*node, 2)) return false;
  const Value a = input(*node, 0);
  const Value b = input(*node, 1);
  const Shape& left = r.shape(a);
  const Shape& right = r.shape(b);
  return !r.is_constant(a) && !r.is_constant(b) && r.encoding(a) == TENON_FLOAT32 &&
         r.encoding(b) == TENON_FLOAT32 &&
         std::equal(left.begin(), left.end() - 2, right.begin(), right.end() - 2);
}

bool same_matrices(const Shape& a, const Shape& b) {
  return a.size() >= 2 && b.size() >= 2 && std::equal(a.end() - 2, a.end(), b.end() - 2);
}

// As [matrices, rows, columns].
Value stacked(Rewriter& r, Value x) { return r.reshape(x, {-1, r.dim(x, -2), r.dim(x, -1)}); }

Form stacked_form(const Rewriter& r, Value x) {
  const int64_t rows = r.dim(x, -2);
  const int64_t columns = r.dim(x, -1);
  return {r.encoding(x), {r.count(x) / (rows * columns), rows, columns}};
}

// An operand such as a mask, for stacked scores. One that is repeated along only some of the
// stack's axes has to be written out, so it must be small.
std::optional<Shape> shape_to_stack(const Rewriter& r, Value operand, Value scores) {
  Shape shape = r.shape(operand);
  if (stacked_form(r, operand).shape[0] > 1) {
    std::copy(r.shape(scores).begin(), r.shape(scores).end() - 2, shape.begin());
  }
  const bool is_small = r.dim(operand, -2) == 1 || r.dim(operand, -1) == 1;
  return is_small || shape == r.shape(operand) ? std::optional(shape) : std::nullopt;
}

// The nodes that x comes from, back to the product that gives the scores. Empty if there is none.
std::vector<const Node*> steps_from_scores(const Rewriter& r, Value x, size_t most) {
  const Node* node = r.sole_producer(x);
  if (multiplies_stacks(r, node)) return {node};
  if (node == nullptr || most == 0 || r.encoding(x) != TENON_FLOAT32) return {};
  const bool is_elementwise = node->op >= TENON_OP_UNARY && node->op <= TENON_OP_SELECT;
  if (!is_elementwise && node->op != TENON_OP_SOFTMAX && node->op != TENON_OP_RESHAPE) return {};
  const Values operands = inputs(*node);
  const auto can_stack = [&](Value operand) { return shape_to_stack(r, operand, x).has_value(); };
  if (is_elementwise && !std::ranges::all_of(operands, can_stack)) return {};
  for (const Value operand : operands) {
    if (r.count(operand) != r.count(x) || !same_matrices(r.shape(operand), r.shape(x))) continue;
    if (std::vector steps = steps_from_scores(r, operand, most - 1); !steps.empty()) {
      steps.push_back(node);
      return steps;
    }
  }
  return {};
}

Value multiply_stacked(Rewriter& r, const Node& matmul, Value a) {
  return r.remake(matmul, matmul, {a, stacked(r, input(matmul, 1)), {}},
                  stacked_form(r, output(matmul)));
}

}  // namespace

Value restack_attention(Rewriter& r, const Node& node) {
  if (!multiplies_stacks(r, &node)) return {};
  const std::vector<const Node*> steps = steps_from_scores(r, input(node), kMostSteps);
  const auto has = [&](TenonOp op) { return std::ranges::count(steps, op, &Node::op) > 0; };
  if (!has(TENON_OP_SOFTMAX) || (r.rank(output(node)) <= 3 && !has(TENON_OP_RESHAPE))) return {};

  Value y = multiply_stacked(r, *steps[0], stacked(r, input(*steps[0])));
  for (size_t i = 1; i < steps.size(); ++i) {
    const Node& step = *steps[i];
    if (step.op == TENON_OP_RESHAPE) continue;
    Values operands = inputs(step);
    for (Value& x : operands) {
      x = x == output(*steps[i - 1])
              ? y
              : stacked(r, r.broadcast(x, *shape_to_stack(r, x, output(step))));
    }
    y = r.remake(step, step, operands, stacked_form(r, output(step)));
  }
  return r.reshape(multiply_stacked(r, node, y), r.shape(output(node)));
}

Value orient_product(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_TRANSPOSE) return {};
  const Value x = input(node);
  const Node* reshape = r.sole_producer(x, TENON_OP_RESHAPE);
  const Node* matmul = r.sole_producer(reshape != nullptr ? input(*reshape) : x);
  if (!multiplies_stacks(r, matmul) || matmul->as<TenonMatmul>().b_transposed == 0 ||
      r.encoding(x) != TENON_FLOAT32) {
    return {};
  }
  const int64_t rows = r.dim(output(*matmul), -2);
  const int64_t columns = r.dim(output(*matmul), -1);
  const Axes order = graph::order_of(node.as<TenonTranspose>(), r.rank(x));
  const auto innermost = static_cast<int>(order.back());
  const bool puts_rows_last =
      r.dim(x, innermost) == rows && graph::extent(r.shape(x), innermost + 1, r.rank(x)) == columns;
  if (!puts_rows_last || rows == 1 || rows >= columns) return {};

  const Value swapped =
      r.matmul(input(*matmul, 1), input(*matmul), {}, true, result_of(r, *matmul));
  const Value y =
      r.transpose(r.named_after(*matmul, swapped), graph::last_two_swapped(r.rank(swapped)));
  return r.transpose(r.reshape(y, r.shape(x)), order);
}

}  // namespace tenon::passes
