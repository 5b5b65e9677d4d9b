// CONV, CONV_TRANSPOSE and MATMUL, as matrix products or narrow convolutions.
#include <array>

#include "plugins/gpu_common/context.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/products/product.hpp"

namespace tenon::gpu {
namespace {

// This many products of centred 8-bit codes cannot overflow 32 bits.
constexpr int64_t kMaxExactDepth = INT32_MAX / (255 * 255);
// One thread sums all of a narrow group's filter.
constexpr int64_t kMaxNarrowDepth = 1 << 14;

bool has_one_matrix(const Node& node) {
  const Tensor weights = node.input(1);
  return node.op() != TENON_OP_MATMUL || weights.extent(0, weights.rank() - 2) == 1;
}

bool is_packable(const Node& node) { return node.input(1).constant() != 0 && has_one_matrix(node); }

void pack_weights(Lowering& lowering, const Node& node, bool by_columns, Operands& operands) {
  Problem& problem = operands.problem;
  const Matrices matrices{problem.batches, problem.depth, problem.width, by_columns};
  operands.is_packed = true;
  problem.has_fragments = lowering.context.matrix_order && !is_exact(node) && problem.batches == 1;
  if (problem.has_fragments) operands.fragments = pack_fragments(lowering, node, matrices);
  operands.b = pack_panels(lowering, node, matrices);
}

// Whether a depthwise convolution's one reader is a plain pointwise convolution.
bool feeds_product(const Lowering& lowering, const NarrowConvolution& narrow) {
  const std::optional<int32_t> index = lowering.sole_reader(narrow.result());
  if (!index) return false;
  const Node reader = lowering.graph.node(*index);
  return reader.op() == TENON_OP_CONV && reader.attributes<TenonConv>().groups == 1 &&
         reader.input(0).index() == narrow.result().index() && Window::is_pointwise(reader) &&
         narrow.can_feed(is_exact(reader));
}

void lower_narrow(Lowering& lowering, const Node& node) {
  const auto narrow = std::make_shared<const NarrowConvolution>(lowering, node);
  if (feeds_product(lowering, *narrow)) {
    lowering.deferred[narrow->result().index()] = narrow;
    return;
  }
  Step step = Step::of(narrow->launch());
  step.multiply_accumulates = node.multiply_accumulates();
  lowering.add(std::move(step));
}

constexpr std::array kSwapLastAxes{0, 1, 3, 2};

}  // namespace

void check_product(const Node& node) {
  const Tensor weights = node.input(1);
  const Tensor bias = node.input(2);
  const bool is_matmul = node.op() == TENON_OP_MATMUL;
  const int64_t depth = is_matmul ? node.input(0).dim(-1) : weights.extent(1, weights.rank());
  if (!is_matmul) {
    Window::check(node);
    require(depth <= kMaxNarrowDepth || !NarrowConvolution::suits(node),
            "the groups are narrow, and their filters have over 16,384 weights");
  }
  const TenonQuantization* q = weights.quantization();
  const bool has_codes =
      q != nullptr && (is_packable(node) ? bit_width(weights.type()) <= 8
                                         : is_eight_bit(weights) && q->block_size == 0);
  if (is_real(node.input(0))) {
    require(is_real(node.output()) && (!bias || is_real(bias)), "the bias is not float32");
    require(is_real(weights) || has_codes, "the weights are neither float32 nor small codes");
    return;
  }
  require(is_codes(node.input(0)) && is_codes(node.output()) && has_codes,
          "the operands are neither float32 nor 8-bit codes");
  require(!bias || bias.type() == TENON_INT32, "the bias is not int32");
  require(depth <= kMaxExactDepth, "the sums could overflow 32 bits");
}

void lower_convolution(Lowering& lowering, const Node& node) {
  if (NarrowConvolution::suits(node)) return lower_narrow(lowering, node);
  const Tensor x = node.input(0);
  const Tensor weights = node.input(1);
  const int64_t groups = node.attributes<TenonConv>().groups;
  Operands operands{.problem = {groups, node.output().count() / weights.dim(0),
                                weights.extent(1, weights.rank()), weights.dim(0) / groups},
                    .inner_batches = groups};
  Problem& problem = operands.problem;

  const std::optional<View> rows = lowering.input(x).as_rows();
  if (groups == 1 && Window::is_pointwise(node) && rows) {
    operands.a = *rows;
  } else {
    operands.window.emplace(lowering, node);
  }
  if (const auto deferred = lowering.deferred.extract(x.index())) {
    operands.feed = deferred.mapped();
    problem.feed_taps = operands.feed->window().taps();
  }
  if (is_packable(node)) {
    pack_weights(lowering, node, true, operands);
  } else {
    operands.b =
        lowering
            .reshaped(unpacked_weights(lowering, node), {1, groups, problem.width, problem.depth})
            .permuted(kSwapLastAxes);
  }
  add_product(lowering, node, std::move(operands));
}

void lower_matmul(Lowering& lowering, const Node& node) {
  const Tensor a = node.input(0);
  const Tensor y = node.output();
  const bool b_transposed = node.attributes<TenonMatmul>().b_transposed != 0;
  const int64_t batches = has_one_matrix(node) ? 1 : y.extent(0, y.rank() - 2);
  Operands operands{.problem = {batches, y.count() / y.dim(-1) / batches, a.dim(-1), y.dim(-1)},
                    .inner_batches = batches == 1 ? 1 : y.dim(-3)};
  const auto in_batches = [&](const View& operand) {
    Dims dims{batches / operands.inner_batches, operands.inner_batches};
    dims.insert(dims.end(), operand.dims.end() - 2, operand.dims.end());
    if (batches == 1) return lowering.reshaped(operand, dims);
    Dims repeated = dims_of(y);
    std::copy(dims.begin() + 2, dims.end(), repeated.end() - 2);
    return lowering.reshaped(operand.broadcast(repeated), dims);
  };

  operands.a = batches == 1 ? lowering.input(a, {operands.problem.rows, a.dim(-1)})
                            : in_batches(lowering.input(a));
  if (is_packable(node)) {
    pack_weights(lowering, node, b_transposed, operands);
  } else {
    operands.b = in_batches(unpacked_weights(lowering, node));
    if (b_transposed) operands.b = operands.b.permuted(kSwapLastAxes);
  }
  add_product(lowering, node, std::move(operands));
}

}  // namespace tenon::gpu
