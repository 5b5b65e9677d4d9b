#include "core/graph/graph.hpp"

#include <fmt/core.h>
#include <string_view>

namespace tenon::graph {
namespace {

// Each list follows its enum in operators.h.
constexpr auto kOperators = std::to_array<std::string_view>({"conv",
                                                             "conv_transpose",
                                                             "matmul",
                                                             "pool",
                                                             "arg_max_pool",
                                                             "unpool",
                                                             "resize",
                                                             "unary",
                                                             "binary",
                                                             "select",
                                                             "convert",
                                                             "reduce",
                                                             "arg_reduce",
                                                             "softmax",
                                                             "normalize",
                                                             "reshape",
                                                             "transpose",
                                                             "slice",
                                                             "concat",
                                                             "pad",
                                                             "broadcast",
                                                             "gather",
                                                             "gather_nd",
                                                             "scatter_nd",
                                                             "cumulate",
                                                             "top_k",
                                                             "non_max_suppression",
                                                             "lstm",
                                                             "gru",
                                                             "fourier",
                                                             "custom"});
static_assert(kOperators.size() == TENON_OP_CUSTOM + 1);

constexpr auto kUnaryKinds = std::to_array<std::string_view>(
    {"clamp", "abs",      "neg",        "sign",  "floor",        "ceil",
     "round", "square",   "sqrt",       "rsqrt", "reciprocal",   "exp",
     "log",   "sigmoid",  "tanh",       "erf",   "gelu",         "gelu_tanh",
     "silu",  "softplus", "leaky_relu", "elu",   "hard_sigmoid", "hard_swish",
     "sin",   "cos",      "tan",        "asin",  "acos",         "atan",
     "sinh",  "cosh",     "asinh",      "acosh", "atanh",        "not"});
static_assert(kUnaryKinds.size() == TENON_UNARY_NOT + 1);

constexpr auto kBinaryKinds = std::to_array<std::string_view>({"add",
                                                               "sub",
                                                               "mul",
                                                               "div",
                                                               "min",
                                                               "max",
                                                               "squared_difference",
                                                               "prelu",
                                                               "pow",
                                                               "floor_div",
                                                               "floor_mod",
                                                               "trunc_mod",
                                                               "atan2",
                                                               "and",
                                                               "or",
                                                               "xor",
                                                               "shift_left",
                                                               "shift_right",
                                                               "equal",
                                                               "not_equal",
                                                               "less",
                                                               "less_equal"});
static_assert(kBinaryKinds.size() == TENON_BINARY_LESS_EQUAL + 1);

constexpr auto kReduceKinds =
    std::to_array<std::string_view>({"sum", "mean", "max", "min", "product"});
constexpr auto kPoolKinds = std::to_array<std::string_view>({"max", "average"});

std::string_view kind_name(const Operation& operation) {
  switch (operation.op) {
    case TENON_OP_UNARY: return kUnaryKinds.at(operation.as<TenonUnary>().kind);
    case TENON_OP_BINARY: return kBinaryKinds.at(operation.as<TenonBinary>().kind);
    case TENON_OP_POOL: return kPoolKinds.at(operation.as<TenonPool>().kind);
    case TENON_OP_REDUCE: return kReduceKinds.at(operation.as<TenonReduce>().kind);
    case TENON_OP_ARG_REDUCE: return kReduceKinds.at(operation.as<TenonArgReduce>().kind);
    case TENON_OP_CUMULATE: return kReduceKinds.at(operation.as<TenonCumulate>().kind);
    case TENON_OP_CUSTOM: return operation.custom->name;
    default: return {};
  }
}

}  // namespace

std::string_view operator_name(TenonOp op) { return kOperators.at(op); }

std::vector<std::string> operator_names() {
  std::vector<std::string> names(kOperators.begin(), kOperators.end());
  const auto add = [&](TenonOp op, std::span<const std::string_view> kinds) {
    for (const std::string_view kind : kinds)
      names.push_back(fmt::format("{}.{}", operator_name(op), kind));
  };
  add(TENON_OP_UNARY, kUnaryKinds);
  add(TENON_OP_BINARY, kBinaryKinds);
  add(TENON_OP_POOL, kPoolKinds);
  for (const TenonOp op : {TENON_OP_REDUCE, TENON_OP_ARG_REDUCE, TENON_OP_CUMULATE})
    add(op, kReduceKinds);
  return names;
}

std::string display_name(const Operation& operation) {
  const std::string_view kind = kind_name(operation);
  return fmt::format("{}{}{}", operator_name(operation.op), kind.empty() ? "" : ".", kind);
}

std::vector<int32_t> use_counts(const Graph& graph) {
  std::vector<int32_t> uses(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    for (const TensorId input : node.inputs) {
      if (input != TENON_ABSENT) ++uses[input];
    }
  }
  for (const TensorId output : graph.outputs) ++uses[output];
  return uses;
}

}  // namespace tenon::graph
