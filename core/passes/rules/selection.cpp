#include <algorithm>
#include <ranges>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

// How many nodes back a selection looks.
constexpr int kReach = 8;
// A function may stay for other users, so its second use must be this many times smaller.
constexpr int64_t kLeastThinning = 16;

// Whether the node only picks whole rows along its input's last axis, and at most half of them.
bool selects_rows(const Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_SLICE && node.op != TENON_OP_GATHER && node.op != TENON_OP_GATHER_ND) {
    return false;
  }
  const int last = r.rank(input(node)) - 1;
  if (r.count(output(node)) > r.count(input(node)) / 2) return false;
  if (node.op == TENON_OP_GATHER) return node.as<TenonGather>().axis < last;
  if (node.op == TENON_OP_GATHER_ND) return r.dim(input(node, 1), -1) <= last;
  return r.dim(output(node), last) == r.dim(input(node), last) &&
         node.as<TenonSlice>().step[last] == 1;
}

bool is_one_row(const Rewriter& r, Value x) { return r.count(x) == r.dim(x, -1); }

// Whether each row of the result comes from the same row of the operands that have more than one.
bool is_row_wise(const Rewriter& r, const Node& node) {
  const Value y = output(node);
  if (graph::is_per_axis(r.encoding(y)) || graph::is_per_axis(r.encoding(input(node))))
    return false;
  switch (node.op) {
    case TENON_OP_UNARY:
    case TENON_OP_CONVERT:
    case TENON_OP_SOFTMAX:
    case TENON_OP_NORMALIZE: return r.shape(input(node)) == r.shape(y);
    case TENON_OP_BINARY:
      return std::ranges::all_of(
          inputs(node), [&](Value x) { return r.shape(x) == r.shape(y) || is_one_row(r, x); });
    default: return is_pointwise(r, node);
  }
}

// Selecting early parts a chain from the kernel that it would be fused into, which pays only if it
// saves a product.
bool follows_product(const Rewriter& r, Value x, int reach) {
  const Node* node = r.sole_producer(x);
  if (reach == 0 || node == nullptr || !is_row_wise(r, *node)) return false;
  if (is_product(*node)) return true;
  return follows_product(r, input(*node), reach - 1) ||
         (node->op == TENON_OP_BINARY && follows_product(r, input(*node, 1), reach - 1));
}

// Whether a larger input never gives a smaller result, and is worth not computing.
bool is_costly_and_increasing(const Node& node) {
  return is_unary(node, TENON_UNARY_SIGMOID) || is_unary(node, TENON_UNARY_TANH) ||
         is_unary(node, TENON_UNARY_EXP);
}

// The nodes from `pick` back to such a function, through reshapes and slices. Empty if none.
std::vector<const Node*> path_to_function(const Rewriter& r, const Node& pick) {
  std::vector<const Node*> path{&pick};
  while (path.size() < kReach) {
    const Node* next = path.emplace_back(r.producer(input(*path.back())));
    if (next == nullptr) break;
    if (is_costly_and_increasing(*next)) return path;
    const bool moves = next->op == TENON_OP_RESHAPE || next->op == TENON_OP_SLICE;
    if (!moves || picked_input_count(r, *next) == 0) break;
  }
  return {};
}

}  // namespace

Value pick_before_mapping(Rewriter& r, const Node& node) {
  const bool picks = node.op == TENON_OP_REDUCE || node.op == TENON_OP_GATHER;
  if (!picks || picked_input_count(r, node) == 0 ||
      r.count(output(node)) > r.count(input(node)) / kLeastThinning) {
    return {};
  }
  const std::vector<const Node*> path = path_to_function(r, node);
  if (path.empty()) return {};
  const Node& function = *path.back();
  Value x = input(function);
  for (const Node* step : path | std::views::reverse | std::views::drop(1)) {
    Values operands = inputs(*step);
    operands[0] = x;
    x = r.remake(*step, *step, operands, {r.encoding(x), r.shape(output(*step))});
  }
  return r.remake(function, function, {x}, r.tensor(output(node)));
}

Value select_early(Rewriter& r, const Node& node) {
  if (!selects_rows(r, node) || !follows_product(r, input(node), kReach)) return {};
  const Node& work = *r.producer(input(node));
  const Form& result = r.tensor(output(node));
  const auto selected = [&](Value x) {
    if (is_one_row(r, x)) return r.reshape(x, graph::with_rank({r.dim(x, -1)}, result.rank()));
    Values operands = inputs(node);
    operands[0] = x;
    Form rows{r.encoding(x), result.shape};
    rows.shape.back() = r.dim(x, -1);
    return r.remake(node, node, operands, rows);
  };
  Values operands = inputs(work);
  operands[0] = selected(operands[0]);
  if (work.op == TENON_OP_CONV || (work.op == TENON_OP_MATMUL && result.rank() < 2)) {
    const Value matrix = pointwise_matrix(r, work);
    return r.named_after(work,
                         r.matmul(operands[0], matrix, operands[2], true, result_of(r, work)));
  }
  if (work.op == TENON_OP_BINARY) operands[1] = selected(operands[1]);
  return r.remake(work, work, operands, result);
}

}  // namespace tenon::passes
