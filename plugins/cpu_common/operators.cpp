#include "plugins/cpu_common/operators.hpp"

namespace tenon::cpu {
namespace {

// Kernels count elements in 32 bits.
constexpr int64_t kMaxElements = int64_t{1} << 30;

struct Family {
  void (*check)(const Node&);
  void (*lower)(Lowering&, const Node&);
};

void check_move(const Node& node) {
  require(bit_width(node.output().type()) >= 8, "4-bit elements are only read as weights");
}

void check_reshape(const Node& node) {
  require(node.input(0).type() == node.output().type(), "the element type changes");
  check_move(node);
}

void check_scatter(const Node& node) {
  require(node.attributes<TenonScatter>().combines == 0, "updates only replace elements");
  check_move(node);
}

void check_reals(const Node& node) { require(is_real(node.input(0)), "the kernel takes float32"); }

void check_search(const Node& node) {
  require(is_real(node.input(0)) || is_codes(node.input(0)),
          "the kernel takes float32 and quantised tensors");
}

Family family(TenonOp op) {
  switch (op) {
    case TENON_OP_CONV:
    case TENON_OP_CONV_TRANSPOSE: return {check_convolution, lower_convolution};
    case TENON_OP_MATMUL: return {check_matmul, lower_matmul};
    case TENON_OP_POOL: return {check_pool, lower_pool};
    case TENON_OP_ARG_MAX_POOL: return {check_positions, lower_arg_max_pool};
    case TENON_OP_UNPOOL: return {check_positions, lower_unpool};
    case TENON_OP_RESIZE: return {check_numbers, lower_resize};
    case TENON_OP_UNARY:
    case TENON_OP_BINARY:
    case TENON_OP_SELECT:
    case TENON_OP_CONVERT: return {check_elementwise, lower_elementwise};
    case TENON_OP_REDUCE: return {check_reduce, lower_reduce};
    case TENON_OP_ARG_REDUCE: return {check_search, lower_arg_reduce};
    case TENON_OP_SOFTMAX: return {check_numbers, lower_softmax};
    case TENON_OP_NORMALIZE: return {check_numbers, lower_normalize};
    case TENON_OP_LSTM:
    case TENON_OP_GRU: return {check_reals, lower_recurrent};

    case TENON_OP_RESHAPE: return {check_reshape, lower_reshape};
    case TENON_OP_TRANSPOSE: return {check_move, lower_transpose};
    case TENON_OP_SLICE: return {check_move, lower_slice};
    case TENON_OP_CONCAT: return {check_move, lower_concat};
    case TENON_OP_BROADCAST: return {check_move, lower_broadcast};
    case TENON_OP_GATHER: return {check_move, lower_gather};
    case TENON_OP_GATHER_ND: return {check_move, lower_gather_nd};
    case TENON_OP_SCATTER_ND: return {check_scatter, lower_scatter_nd};
    case TENON_OP_PAD: return {check_pad, lower_pad};
    default: throw plugin::Refusal("no kernel for this operator");
  }
}

void check_size(const Tensor& tensor) {
  require(tensor.count() > 0, "a tensor is empty");
  require(tensor.count() <= kMaxElements, "a tensor has more than 2^30 elements");
}

}  // namespace

void check_numbers(const Node& node) {
  const Tensor x = node.input(0);
  const Tensor y = node.output();
  require((is_real(x) && is_real(y)) ||
              (is_codes(x) && is_codes(y) && is_eight_bit(x) == is_eight_bit(y)),
          "the kernel takes float32 and quantised tensors");
}

void check_node(const Node& node) {
  const Family kernels = family(node.op());
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i)) check_size(node.input(i));
  }
  for (int i = 0; i < node.output_count(); ++i) check_size(node.output(i));
  kernels.check(node);
}

void lower_node(Lowering& lowering, const Node& node) { family(node.op()).lower(lowering, node); }

}  // namespace tenon::cpu
