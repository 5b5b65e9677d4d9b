#include "core/passes/rules/codes.hpp"

#include "core/graph/encodings.hpp"
#include "core/graph/shapes.hpp"

namespace tenon::passes {
namespace {

// How many moves of a constant to look back through.
constexpr int kMaxMoves = 8;

// Importers rearrange weights after dequantising them, so this repeats the moves on the codes.
Value codes_of_constant(Rewriter& r, const graph::Constant& constant, int moves_left) {
  const graph::Derivation* origin = constant.derivation();
  if (origin == nullptr || origin->operation.clamp != Clamp{}) return {};
  const graph::ConstantPtr& source = origin->inputs[0];
  const TenonOp op = origin->operation.op;
  if (op == TENON_OP_CONVERT) {
    return graph::is_plain(source->encoding) ? Value{} : r.state().add_constant(source);
  }
  if ((op != TENON_OP_RESHAPE && op != TENON_OP_TRANSPOSE) || moves_left == 0 ||
      source->type() != TENON_FLOAT32) {
    return {};
  }
  Value codes = codes_of_constant(r, *source, moves_left - 1);
  if (!codes) return {};
  codes = op == TENON_OP_RESHAPE
              ? r.reshape(codes, constant.shape)
              : r.transpose(codes, graph::order_of(origin->operation.as<TenonTranspose>(),
                                                   constant.rank()));
  return graph::is_plain(r.encoding(codes)) ? Value{} : codes;
}

}  // namespace

Value codes_of(Rewriter& r, Value x) {
  const GraphTensor& tensor = r.tensor(x);
  if (tensor.type() != TENON_FLOAT32) return {};
  if (tensor.constant) return codes_of_constant(r, *tensor.constant, kMaxMoves);
  const Node* convert = r.producer(x, TENON_OP_CONVERT);
  if (convert == nullptr || convert->clamp != Clamp{}) return {};
  return graph::is_plain(r.encoding(input(*convert))) ? Value{} : input(*convert);
}

size_t picked_input_count(const Rewriter& r, const Node& node) {
  switch (node.op) {
    case TENON_OP_CONCAT: return node.inputs.size();
    case TENON_OP_PAD: return input(node, 1) ? 2 : 1;
    case TENON_OP_RESHAPE: return r.encoding(input(node)) == r.encoding(output(node)) ? 1 : 0;
    case TENON_OP_POOL: return node.as<TenonPool>().kind == TENON_POOL_MAX ? 1 : 0;
    case TENON_OP_REDUCE: {
      const TenonReduceKind kind = node.as<TenonReduce>().kind;
      return kind == TENON_REDUCE_MAX || kind == TENON_REDUCE_MIN ? 1 : 0;
    }
    case TENON_OP_RESIZE:
      // Each axis has sources and then weights.
      for (size_t i = 2; i < node.inputs.size(); i += 2) {
        if (input(node, i)) return 0;
      }
      return 1;
    case TENON_OP_TRANSPOSE:
    case TENON_OP_SLICE:
    case TENON_OP_BROADCAST:
    case TENON_OP_GATHER:
    case TENON_OP_GATHER_ND:
    case TENON_OP_UNPOOL: return 1;
    default: return 0;
  }
}

bool fills_with_zeros(const Node& node) {
  return node.op == TENON_OP_UNPOOL || (node.op == TENON_OP_PAD && !input(node, 1) &&
                                        node.as<TenonPad>().mode == TENON_PAD_CONSTANT);
}

}  // namespace tenon::passes
