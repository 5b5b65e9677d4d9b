#include "core/passes/weights.hpp"

#include "core/graph/encodings.hpp"

namespace tenon::passes {
namespace {

bool is_depth_major(const Node& product) {
  return product.op == TENON_OP_MATMUL && product.as<TenonMatmul>().b_transposed == 0;
}

}  // namespace

int output_channel_axis(const Builder& builder, const Node& product) {
  if (product.op != TENON_OP_MATMUL) return 0;
  return builder.rank(input(product, 1)) - (is_depth_major(product) ? 1 : 2);
}

int input_channel_axis(const Builder& builder, const Node& product) {
  return builder.rank(input(product, 1)) - (is_depth_major(product) ? 2 : 1);
}

bool is_pickable(const Builder& builder, Value constant) {
  const Encoding& encoding = builder.encoding(constant);
  return builder.is_constant(constant) && bit_width(encoding.type) >= 8 &&
         (graph::is_plain(encoding) || encoding.quantization->block_size == 0);
}

Value picked(Builder& builder, Value constant, int axis, const std::vector<int32_t>& positions) {
  Encoding encoding = builder.encoding(constant);
  if (graph::is_per_axis(encoding) && encoding.quantization->axis == axis) {
    Quantization kept{.axis = axis};
    for (const int32_t position : positions) {
      kept.scales.push_back(encoding.quantization->scales[position]);
      kept.zero_points.push_back(encoding.quantization->zero_points[position]);
    }
    encoding = {encoding.type, std::move(kept)};
  }
  const Value indices = builder.constant(positions, {std::ssize(positions)});
  const Value plain = builder.reinterpret(constant, encoding.type);
  return builder.reinterpret(builder.gather(plain, indices, axis), encoding);
}

bool is_pointwise(const Builder& builder, const Node& node) {
  if (node.op != TENON_OP_CONV && node.op != TENON_OP_MATMUL) return false;
  const Value bias = input(node, 2);
  if (!builder.is_constant(input(node, 1)) || (bias && !builder.is_constant(bias))) return false;
  if (node.op == TENON_OP_MATMUL) return builder.rank(input(node, 1)) == 2;
  constexpr TenonConv kPoint{{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}, 1};
  return node.attributes == graph::Attributes(kPoint);
}

Value pointwise_matrix(Builder& builder, const Node& node) {
  const Value weights = input(node, 1);
  if (is_depth_major(node)) return builder.transpose(weights, {1, 0});
  return builder.reshape(weights, {builder.dim(weights, 0), builder.dim(weights, -1)});
}

}  // namespace tenon::passes
