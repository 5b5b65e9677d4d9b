#include "plugins/gpu_common/operators.hpp"

namespace tenon::gpu {
namespace {

struct Operator {
  void (*check)(const Node&);
  void (*lower)(Lowering&, const Node&);
};

Operator find_operator(TenonOp op) {
  switch (op) {
    case TENON_OP_CONV:
    case TENON_OP_CONV_TRANSPOSE: return {check_product, lower_convolution};
    case TENON_OP_MATMUL: return {check_product, lower_matmul};
    case TENON_OP_UNARY:
    case TENON_OP_BINARY:
    case TENON_OP_SELECT:
    case TENON_OP_CONVERT: return {check_elementwise, lower_elementwise};
    case TENON_OP_RESHAPE:
    case TENON_OP_TRANSPOSE:
    case TENON_OP_SLICE:
    case TENON_OP_BROADCAST:
    case TENON_OP_CONCAT: return {check_rearrangement, lower_rearrangement};
    case TENON_OP_POOL:
    case TENON_OP_ARG_MAX_POOL: return {check_pooling, lower_pool};
    case TENON_OP_UNPOOL: return {check_pooling, lower_unpool};
    case TENON_OP_SOFTMAX: return {check_rows, lower_softmax};
    case TENON_OP_NORMALIZE: return {check_rows, lower_normalize};
    case TENON_OP_REDUCE: return {check_reduce, lower_reduce};
    case TENON_OP_ARG_REDUCE: return {check_arg_reduce, lower_arg_reduce};
    case TENON_OP_RESIZE: return {check_resize, lower_resize};
    case TENON_OP_PAD: return {check_pad, lower_pad};
    case TENON_OP_GATHER: return {check_gather, lower_gather};
    default: throw plugin::Refusal("no GPU kernel has this operator");
  }
}

void check_size(const Tensor& tensor) {
  if (!tensor) return;
  require(tensor.count() > 0, "a tensor is empty");
  require(tensor.count() < kMaxElements, "a tensor has 2^30 elements or more");
}

}  // namespace

void check_node(const Node& node) {
  const Operator found = find_operator(node.op());
  for (int i = 0; i < node.input_count(); ++i) check_size(node.input(i));
  for (int i = 0; i < node.output_count(); ++i) check_size(node.output(i));
  found.check(node);
}

void lower_node(Lowering& lowering, const Node& node) {
  find_operator(node.op()).lower(lowering, node);
}

}  // namespace tenon::gpu
