// Operators that strides alone can express.
#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"

namespace tenon::gpu {
namespace {

// Inputs that were computed in place need no copy.
void lower_concat(Lowering& lowering, const Node& node) {
  const int axis = node.attributes<TenonAxis>().axis;
  const View whole = lowering.any_output(node.output());
  int64_t begin = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Tensor part = node.input(i);
    copy(lowering, lowering.input(part), whole.sliced(axis, begin, part.dim(axis)));
    begin += part.dim(axis);
  }
}

void lower_reshape(Lowering& lowering, const Node& node) {
  const View x = lowering.input(node.input(0));
  if (const auto view = x.reshaped(dims_of(node.output()))) {
    lowering.alias(node.output(), *view);
  } else {
    copy(lowering, x, lowering.output(node.output(), x.dims));
  }
}

}  // namespace

void check_rearrangement(const Node& node) {
  const Tensor x = node.input(0);
  const Tensor y = node.output();
  require(is_held(x) && is_held(y), "the GPU does not hold this type");
  const auto zero = [](const Tensor& tensor) {
    return is_codes(tensor) ? tensor.codes().zero_point : 0;
  };
  require(x.type() == y.type() && zero(x) == zero(y), "the GPU does not reinterpret bytes");
}

void lower_rearrangement(Lowering& lowering, const Node& node) {
  if (node.op() == TENON_OP_CONCAT) return lower_concat(lowering, node);
  if (node.op() == TENON_OP_RESHAPE) return lower_reshape(lowering, node);
  const Tensor y = node.output();
  View view = lowering.input(node.input(0));
  if (node.op() == TENON_OP_TRANSPOSE) {
    view = view.permuted(node.attributes<TenonTranspose>().order);
  } else if (node.op() == TENON_OP_SLICE) {
    const auto& op = node.attributes<TenonSlice>();
    for (int axis = 0; axis < y.rank(); ++axis) {
      view = view.sliced(axis, op.begin[axis], y.dim(axis), op.step[axis]);
    }
  } else {
    view = view.broadcast(dims_of(y));
  }
  lowering.alias(y, view);
}

}  // namespace tenon::gpu
