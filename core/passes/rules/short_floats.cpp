#include <algorithm>
#include <unordered_set>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

class Widening {
 public:
  Value operator()(Rewriter& r, const Node& node) {
    const auto is_short = [&](TensorId id) {
      const Type type = id == TENON_ABSENT ? TENON_BOOL : r.tensor({id}).type();
      return type == TENON_FLOAT16 || type == TENON_BFLOAT16;
    };
    if (std::ranges::none_of(node.inputs, is_short)) return {};
    const GraphTensor& out = r.tensor(output(node));
    // Moving and converting lose nothing in 16 bits, so they widen only what already is.
    if (moves_or_converts(node.op) &&
        std::ranges::none_of(node.inputs, [&](TensorId id) { return rounded_.contains(id); })) {
      return {};
    }
    if (node.op == TENON_OP_RESHAPE && out.type() != r.type(input(node))) return {};
    if (node.op == TENON_OP_CONVERT) {
      return graph::store(r.state(), widened(r, input(node)), out.encoding, node.clamp);
    }

    Values operands = inputs(node);
    for (Value& x : operands) {
      if (is_short(x.id)) x = widened(r, x);
    }
    if (!is_short(node.outputs[0])) return r.remake(node, node, operands, out);
    const Value wide = r.remake(node, node, operands, {TENON_FLOAT32, out.shape});
    const Value narrow = r.convert(wide, out.encoding);
    rounded_.insert(narrow.id);
    return narrow;
  }

 private:
  static bool moves_or_converts(TenonOp op) {
    return op == TENON_OP_CONVERT || (op >= TENON_OP_RESHAPE && op <= TENON_OP_GATHER_ND);
  }

  Value widened(Rewriter& r, Value x) const {
    return rounded_.contains(x.id) ? input(*r.producer(x)) : r.convert(x, TENON_FLOAT32);
  }

  // The results that this rule has rounded, in case something needs them so.
  std::unordered_set<TensorId> rounded_;
};

}  // namespace

Rule widen_short_floats() { return Widening(); }

}  // namespace tenon::passes
