#include <algorithm>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// x + x * gate = x * (1 + gate)
Value factor_out(Rewriter& r, const Node& sum, Value x, Value gated) {
  const auto operands = binary_operands(r, gated, TENON_BINARY_MUL);
  if (!operands || r.sole_producer(gated) == nullptr) return {};
  return in_either_order((*operands)[0], (*operands)[1], [&](Value same, Value gate) {
    if (same != x || r.count(gate) >= r.count(x)) return Value{};
    return r.binary(TENON_BINARY_MUL, x, r.binary(TENON_BINARY_ADD, gate, r.scalar(1)),
                    result_of(r, sum));
  });
}

// Scales the queries of an attention, and not its longer cache of keys.
Value scale_smaller_operand(Rewriter& r, const Node& matmul) {
  const Value a = input(matmul, 0);
  const Value b = input(matmul, 1);
  const auto operands = binary_operands(r, b, TENON_BINARY_MUL);
  if (!operands || r.sole_producer(b) == nullptr || r.count(a) >= r.count(b)) return {};
  return in_either_order((*operands)[0], (*operands)[1], [&](Value bare, Value factor) {
    const std::optional<double> scale = scalar_value(r, factor);
    if (!scale) return Value{};
    const Value scaled = r.binary(TENON_BINARY_MUL, a, r.scalar(*scale));
    return r.remake(matmul, matmul, {scaled, bare, input(matmul, 2)}, r.tensor(output(matmul)));
  });
}

bool counts_from_zero(Rewriter& r, Value x) {
  if (!r.is_constant(x) || r.count(x) != r.dim(x, -1)) return false;
  int64_t next = 0;
  return std::ranges::all_of(r.read_integers(x), [&](int64_t value) { return value == next++; });
}

// A product with one-hot rows picks rows of the weights. Any other index picks a row of zeros.
Value one_hot_as_gather(Rewriter& r, const Node& matmul) {
  const Node* cast = r.producer(input(matmul), TENON_OP_CONVERT);
  const Value weights = input(matmul, 1);
  if (cast == nullptr || cast->clamp != Clamp{} || r.rank(weights) != 2) {
    return {};
  }
  const auto compared = binary_operands(r, input(*cast), TENON_BINARY_EQUAL);
  if (!compared) return {};
  return in_either_order((*compared)[0], (*compared)[1], [&](Value indices, Value classes) {
    // Up to here a clamp's float32 bounds are exact.
    constexpr int64_t kMaxClasses = 1 << 24;
    const Encoding& encoding = r.encoding(indices);
    const int64_t count = r.dim(classes, -1);
    if ((encoding != TENON_INT32 && encoding != TENON_INT64) || r.dim(indices, -1) != 1 ||
        count > kMaxClasses || !counts_from_zero(r, classes)) {
      return Value{};
    }
    Value table = r.convert(weights, TENON_FLOAT32);
    if (matmul.as<TenonMatmul>().b_transposed != 0) table = r.transpose(table, {1, 0});
    table = r.pad(table, {0, 0}, {1, 0});
    if (const Value bias = input(matmul, 2)) table = r.binary(TENON_BINARY_ADD, table, bias);
    const Value rows = r.clamp(indices, {-1, static_cast<float>(count)});
    return r.gather_nd(r.clamp(table, matmul.clamp), rows);
  });
}

// A function of a small table's rows is computed once, on the table.
Value map_table(Rewriter& r, const Node& unary) {
  const Node* gather = r.sole_producer(input(unary));
  if (gather == nullptr || (gather->op != TENON_OP_GATHER && gather->op != TENON_OP_GATHER_ND)) {
    return {};
  }
  const Value table = input(*gather);
  if (r.count(table) >= r.count(output(unary))) return {};
  const Value mapped = r.remake(unary, unary, {table}, r.tensor(table));
  return r.remake(*gather, *gather, {mapped, input(*gather, 1)}, r.tensor(output(unary)));
}

}  // namespace

Value reduce_work(Rewriter& r, const Node& node) {
  if (!gives_float32(r, node)) return {};
  if (node.op == TENON_OP_MATMUL) {
    return r.is_constant(input(node, 1)) ? one_hot_as_gather(r, node)
                                         : scale_smaller_operand(r, node);
  }
  if (node.op == TENON_OP_UNARY) return map_table(r, node);
  if (!is_binary(node, TENON_BINARY_ADD)) return {};
  return in_either_order(input(node, 0), input(node, 1),
                         [&](Value x, Value gated) { return factor_out(r, node, x, gated); });
}

}  // namespace tenon::passes
