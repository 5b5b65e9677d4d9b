#include <algorithm>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

// Two layers' weights are multiplied when the model loads, by the reference kernels.
constexpr int64_t kMostMergingWork = 1 << 20;

// The layer on other pixels.
Value applied_to(Rewriter& r, const Node& layer, Value x, Clamp clamp) {
  Operation operation = layer;
  operation.clamp = clamp;
  Form result{r.encoding(output(layer)), r.shape(x)};
  result.shape.back() = r.dim(output(layer), -1);
  return r.remake(layer, operation, {x, input(layer, 1), input(layer, 2)}, result);
}

// A node that works on each channel alone, on other channels.
Value with_input(Rewriter& r, const Node& node, Value x, Clamp clamp = {}) {
  Operation operation = node;
  operation.clamp = clamp;
  Values operands = inputs(node);
  operands[0] = x;
  Form result{r.encoding(x), r.shape(output(node))};
  result.shape.back() = r.dim(x, -1);
  return r.remake(node, operation, operands, result);
}

Value before_upsampling(Rewriter& r, const Node& layer) {
  const Node* resize = r.sole_producer(input(layer), TENON_OP_RESIZE);
  if (resize == nullptr || r.count(input(*resize)) >= r.count(input(layer)) ||
      !preserves_constants(r, *resize)) {
    return {};
  }
  // A clamp commutes with copying, but not with interpolation.
  const bool copies = picked_input_count(r, *resize) > 0;
  const Value small = applied_to(r, layer, input(*resize), copies ? layer.clamp : Clamp{});
  return r.clamp(with_input(r, *resize, small), copies ? Clamp{} : layer.clamp);
}

bool averages_pixels(const Rewriter& r, const Node& node) {
  if (node.op == TENON_OP_REDUCE) {
    const auto [kind, axes] = node.as<TenonReduce>();
    return kind == TENON_REDUCE_MEAN && axes >> (r.rank(output(node)) - 1) == 0;
  }
  if (node.op != TENON_OP_POOL || node.as<TenonPool>().kind != TENON_POOL_AVERAGE) return false;
  // A window may lie wholly in the padding, and then has no bias to average.
  const auto is_zero = [](const auto& pads) {
    return std::ranges::all_of(pads, std::logical_not{});
  };
  const TenonWindow& window = node.as<TenonPool>().window;
  return is_zero(window.pad_begin) && is_zero(window.pad_end);
}

// If the layer stays for other users, a mean of its narrower input still reads less, and lets those
// users run in strips with it.
Value after_averaging(Rewriter& r, const Node& average) {
  const Value y = input(average);
  const Node* layer = r.producer(y);
  if (layer == nullptr || !is_pointwise(r, *layer) || layer->clamp != Clamp{} ||
      r.count(output(average)) > r.count(y) / 2) {
    return {};
  }
  const bool reads_less = average.op == TENON_OP_REDUCE && r.count(input(*layer)) < r.count(y) &&
                          r.count(output(average)) <= r.count(y) / r.dim(y, -1);
  if (r.sole_producer(y) == nullptr && !reads_less) return {};
  return applied_to(r, *layer, with_input(r, average, input(*layer)), average.clamp);
}

Value merged_with_previous(Rewriter& r, const Node& layer) {
  const Node* first = r.sole_producer(input(layer));
  if (first == nullptr || first->clamp != Clamp{}) return {};
  const bool is_conv = first->op == TENON_OP_CONV && first->as<TenonConv>().groups == 1;
  if (!is_conv && !is_pointwise(r, *first)) return {};
  const Value weights = input(*first, 1);
  const Value bias = input(*first, 2);
  const auto is_floats = [&](Value x) {
    return r.is_constant(x) && r.encoding(x) == TENON_FLOAT32;
  };
  if (!is_floats(weights) || !is_floats(input(layer, 1)) || (bias && !is_floats(bias))) return {};

  const int64_t middle = r.dim(input(layer), -1);
  const int64_t depth = r.count(weights) / middle;
  const int64_t outputs = r.dim(output(layer), -1);
  if (r.count(weights) > kMostMergingWork / outputs ||
      outputs * depth >= middle * (depth + outputs)) {
    return {};
  }
  const Value second = pointwise_matrix(r, layer);
  const Value both_bias = bias ? r.matmul(bias, second, input(layer, 2), true) : input(layer, 2);
  if (!is_conv) {
    const Value both = r.matmul(second, pointwise_matrix(r, *first));
    return r.named_after(layer,
                         r.matmul(input(*first), both, both_bias, true, result_of(r, layer)));
  }
  Shape filters = r.shape(weights);
  filters[0] = outputs;
  const Value both = r.reshape(r.matmul(second, r.reshape(weights, {middle, depth})), filters);
  Operation operation = *first;
  operation.clamp = layer.clamp;
  return r.remake(layer, operation, {input(*first), both, both_bias}, r.tensor(output(layer)));
}

}  // namespace

Value move_pointwise(Rewriter& r, const Node& node) {
  if (!gives_float32(r, node)) return {};
  if (averages_pixels(r, node)) return after_averaging(r, node);
  if (!is_pointwise(r, node)) return {};
  const Value earlier = before_upsampling(r, node);
  return earlier ? earlier : merged_with_previous(r, node);
}

}  // namespace tenon::passes
