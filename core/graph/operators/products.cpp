// CONV, CONV_TRANSPOSE and MATMUL.
#include "core/graph/operators/product_types.hpp"
#include "core/graph/operators/window.hpp"

namespace tenon {

using namespace graph;

namespace {

Value convolution(State& state, TenonOp op, const Product& product, const Window& window,
                  int64_t groups, const Result& result) {
  const GraphTensor& x = state.tensor(product.x);
  const GraphTensor& weights = state.tensor(product.weights);
  require(weights.rank() == spatial_rank(x) + 2, "the weights {} must have the rank of {}", weights,
          x);
  require(groups >= 1 && groups <= kMaxDimension && weights.shape[0] % groups == 0,
          "{} groups do not divide the {} output channels of {}", groups, weights.shape[0],
          weights);
  require(weights.shape.back() * groups == x.shape.back(),
          "{} has {} channels, but the weights {} take {} in each of {} groups", x, x.shape.back(),
          weights, weights.shape.back(), groups);
  const Shape size(weights.shape.begin() + 1, weights.shape.end() - 1);
  require(window.size.empty() || window.size == size, "the window {} is not that of the weights {}",
          window.size, weights);
  auto [placed, shape] = op == TENON_OP_CONV ? place_window(x, window, size)
                                             : place_transposed_window(x, window, size);
  shape.back() = weights.shape[0];
  return emit_product(state, operation(op, TenonConv{placed, static_cast<int32_t>(groups)}),
                      product, result, std::move(shape));
}

}  // namespace

Value Builder::conv(Value x, Value weights, Value bias, const Window& window, int64_t groups,
                    const Result& result) {
  return convolution(*state_, TENON_OP_CONV, {x, weights, bias, 0}, window, groups, result);
}

Value Builder::conv_transpose(Value x, Value weights, Value bias, const Window& window,
                              int64_t groups, const Result& result) {
  return convolution(*state_, TENON_OP_CONV_TRANSPOSE, {x, weights, bias, 0}, window, groups,
                     result);
}

Value Builder::matmul(Value a, Value b, Value bias, bool b_transposed, const Result& result) {
  const GraphTensor& left = state_->tensor(a);
  const GraphTensor& right = state_->tensor(b);
  require(left.rank() >= 1 && right.rank() >= 1, "cannot multiply {} by {}: one is a scalar", left,
          right);
  if (left.rank() == 1) {
    const Value y = matmul(reshape(a, {1, left.shape[0]}), b, bias, b_transposed, result);
    Shape without_row = shape(y);
    without_row.erase(without_row.end() - (right.rank() == 1 ? 1 : 2));
    return reshape(y, without_row);
  }
  if (right.rank() == 1) {
    const Value y = matmul(a, reshape(b, {1, right.shape[0]}), bias, true, result);
    return reshape(y, {shape(y).begin(), shape(y).end() - 1});
  }

  const int output_axis = right.rank() - (b_transposed ? 2 : 1);
  const int64_t depth = right.shape[right.rank() - (b_transposed ? 1 : 2)];
  require(left.shape.back() == depth, "cannot multiply {} by {}: the depths are {} and {}", left,
          right, left.shape.back(), depth);
  std::optional<Shape> output = broadcast_shape({left.shape.begin(), left.shape.end() - 2},
                                                {right.shape.begin(), right.shape.end() - 2});
  require(output.has_value(), "the batch axes of {} and {} do not broadcast", left, right);
  output->insert(output->end(), {left.shape[left.rank() - 2], right.shape[output_axis]});
  return emit_product(*state_, operation(TENON_OP_MATMUL, TenonMatmul{b_transposed ? 1 : 0}),
                      {a, b, bias, output_axis}, result, std::move(*output));
}

}  // namespace tenon
