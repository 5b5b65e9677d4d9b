#include "plugins/cpu_common/stages/convolution.hpp"

#include <array>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/copy.hpp"

namespace tenon::cpu {
namespace {

// Sums of this many products of 8-bit codes are exact in float32.
constexpr int64_t kMaxDepthwiseCodeTaps = 256;
// From this depth multiplier on, each channel is a matrix product of its own.
constexpr int64_t kLeastGroupOutputs = 8;

// Absorbs what follows the node, and has `multiply` compute it all.
void add_product(Lowering& lowering, const Node& node, Filter filter, const Map& input,
                 const Multiply& multiply) {
  if (filter.has_wide_sums(node)) return add_wide_product(lowering, node, filter, input, multiply);
  filter.weigh_bias(lowering, node, is_depthwise(node) ? 1 << 24 : INT32_MAX);
  Chain chain(node);
  if (node.output().type() != TENON_INT32) {
    const Repertoire floats =
        node.op() == TENON_OP_MATMUL ? Repertoire::kBroadcastFloat : Repertoire::kFloat;
    chain.extend(lowering, is_real(node.output()) ? floats : Repertoire::kCodes);
  }
  const Map result = lowering.output(chain.result(), Stores::kOrFloats);
  multiply({node, filter, input, std::move(chain), result});
}

bool is_pointwise(const Axis& axis) {
  return axis.size == 1 && axis.stride == 1 && axis.pad == 0 && axis.in_size == axis.out_size;
}

// Each channel `times` times over, so that a depth multiplier becomes 1.
Map repeat_channels(Lowering& lowering, const Map& map, int64_t times) {
  const std::array<int64_t, 5> from{1, map.rows, map.width, map.channels, 1};
  const std::array<int64_t, 5> to{1, map.rows, map.width, map.channels, times};
  return add_broadcast(lowering, lowering.dense(map).regrouped(Extent::of(from)), from, to)
      .regrouped({map.rows, map.width, map.channels * times});
}

}  // namespace

int64_t Product::multiply_accumulates() const {
  const bool transposed = node.op() == TENON_OP_CONV_TRANSPOSE;
  return (transposed ? input.pixels() : result.pixels()) * filter.outputs * filter.depth;
}

bool is_depthwise(const Node& node) {
  if (node.op() != TENON_OP_CONV && node.op() != TENON_OP_CONV_TRANSPOSE) return false;
  const Tensor x = node.input(0);
  const int64_t outputs = node.output().dim(-1);
  const int32_t groups = node.attributes<TenonConv>().groups;
  const int64_t taps = node.input(1).count() / outputs;
  const bool sums_exactly =
      is_real(x) || (is_codes(x) && is_eight_bit(x) && taps <= kMaxDepthwiseCodeTaps);
  return groups > 1 && groups == x.dim(-1) && outputs / groups < kLeastGroupOutputs && sums_exactly;
}

void check_convolution(const Node& node) {
  Geometry::check(node.input(0), node.attributes<TenonConv>().window);
  Filter::check(node, 0, node.input(1).count() / node.input(1).dim(0));
}

void lower_convolution(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonConv>();
  const Tensor x = node.input(0);
  Geometry geometry(x, node.output(), op.window, node.op() == TENON_OP_CONV_TRANSPOSE);
  const Filter filter = Filter::of_rows(node.input(1), node.input(2));
  if (is_depthwise(node)) {
    Map input = lowering.float_input(x);
    if (filter.outputs > op.groups)
      input = repeat_channels(lowering, input, filter.outputs / op.groups);
    geometry.lay_column_flat();
    return add_product(lowering, node, filter, input,
                       [&](const Product& product) { add_depthwise(lowering, product, geometry); });
  }
  add_product(lowering, node, filter, lowering.input(x), [&](const Product& product) {
    if (is_pointwise(geometry.rows) && is_pointwise(geometry.middle) &&
        is_pointwise(geometry.columns)) {
      return add_pointwise(lowering, product, op.groups);
    }
    if (op.groups == 1 && add_winograd(lowering, product, geometry)) return;
    if (std::min(filter.outputs, product.input.channels) < lowering.kernels().lanes)
      geometry.lay_column_flat();
    add_direct(lowering, product, geometry, op.groups);
  });
}

void check_matmul(const Node& node) {
  const int rank = node.input(1).rank();
  Filter::check(node, node.attributes<TenonMatmul>().b_transposed != 0 ? rank - 2 : rank - 1,
                node.input(0).dim(-1));
}

void lower_matmul(Lowering& lowering, const Node& node) {
  const Tensor a = node.input(0);
  const Tensor b = node.input(1);
  const Tensor y = node.output();
  const Filter filter{b, node.input(2), y.dim(-1), a.dim(-1),
                      node.attributes<TenonMatmul>().b_transposed == 0};
  const auto batch_dim = [&](const Tensor& tensor, int axis) {
    const int own = axis - (y.rank() - tensor.rank());
    return own < 0 ? 1 : tensor.dim(own);
  };

  std::vector<int64_t> a_dims(y.rank());
  std::vector<int64_t> dims(y.dims().begin(), y.dims().end());
  for (int axis = 0; axis < y.rank(); ++axis) a_dims[axis] = batch_dim(a, axis);
  dims.back() = a_dims.back();
  Map input = lowering.input(a).regrouped(Extent::of(a_dims));
  if (a_dims != dims) input = add_broadcast(lowering, input, a_dims, dims);

  std::vector<int64_t> batches{0};
  for (int axis = 0; axis < y.rank() - 2 && filter.batches() > 1; ++axis) {
    const int64_t size = batch_dim(b, axis);
    for (const int64_t outer : std::exchange(batches, {})) {
      for (int64_t i = 0; i < y.dim(axis); ++i) batches.push_back(outer * size + i % size);
    }
  }
  add_product(lowering, node, filter, input,
              [&](const Product& product) { add_pointwise(lowering, product, 1, batches); });
}

}  // namespace tenon::cpu
