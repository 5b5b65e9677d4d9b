#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// The quantised tensor whose codes x holds as plain integers, or absent.
Value reinterpreted_from(Rewriter& r, Value x) {
  const Node* reshape = r.producer(x, TENON_OP_RESHAPE);
  if (reshape == nullptr || !graph::is_plain(r.encoding(x))) return {};
  const Value source = input(*reshape);
  if (r.type(source) != r.type(x) || !graph::is_activation_codes(r.encoding(source))) return {};
  return r.reshape(source, r.shape(x));
}

// The node on the sources of its first `count` inputs, if they share one encoding.
template <class Source>
Value on_codes(Rewriter& r, const Node& node, size_t count, const Source& source) {
  const Value first = source(r, input(node));
  if (!first || !graph::is_activation_codes(r.encoding(first))) return {};
  Values operands = inputs(node);
  operands[0] = first;
  for (size_t i = 1; i < count; ++i) {
    operands[i] = source(r, operands[i]);
    if (!operands[i] || r.encoding(operands[i]) != r.encoding(first)) return {};
  }
  Operation picking = node;
  picking.clamp = {};
  return r.remake(node, picking, operands, {r.encoding(first), r.shape(output(node))});
}

// Plain padding is a code, which stands for another real value.
Value pad_codes(Rewriter& r, const Node& pad) {
  const Value codes = reinterpreted_from(r, input(pad));
  if (!codes) return {};
  const Value code = fills_with_zeros(pad) ? r.scalar(0, r.type(codes)) : input(pad, 1);
  Value value = code ? r.reinterpret(code, r.encoding(codes)) : code;
  if (r.is_constant(value) && r.read_reals(value)[0] == 0) value = {};
  return r.remake(pad, pad, {codes, value}, {r.encoding(codes), r.shape(output(pad))});
}

}  // namespace

Value delay_decoding(Rewriter& r, const Node& node) {
  if (node.op == TENON_OP_ARG_REDUCE) {
    const Value codes = codes_of(r, input(node));
    if (!codes || !graph::is_activation_codes(r.encoding(codes))) return {};
    return r.remake(node, node, {codes}, r.tensor(output(node)));
  }
  const size_t count = picked_input_count(r, node);
  if (count == 0) return {};
  if (gives_float32(r, node)) {
    if (node.op == TENON_OP_GATHER && r.is_constant(input(node))) {
      const Value table = codes_of(r, input(node));
      if (!table) return {};
      const auto [axis, batch_rank] = node.as<TenonGather>();
      const auto& q = *r.encoding(table).quantization;
      if (q.scales.size() > 1 && (axis != 0 || q.axis != 0 || q.block_size != 0)) return {};
      return r.convert(r.gather(table, input(node, 1), axis, batch_rank), TENON_FLOAT32);
    }
    const Value codes = on_codes(r, node, count, codes_of);
    return codes ? graph::store(r.state(), codes, TENON_FLOAT32, node.clamp) : codes;
  }
  if (node.clamp != Clamp{} || node.op == TENON_OP_UNPOOL || node.op == TENON_OP_RESHAPE) return {};
  const Value codes =
      node.op == TENON_OP_PAD ? pad_codes(r, node) : on_codes(r, node, count, reinterpreted_from);
  return codes ? r.reinterpret(codes, r.type(codes)) : codes;
}

Value keep_weights_quantized(Rewriter& r, const Node& node) {
  if (!is_product(node) || !r.is_constant(input(node, 1))) return {};
  const Value codes = codes_of(r, input(node, 1));
  if (!codes || bit_width(r.type(codes)) > 8) return {};
  return r.remake(node, node, {input(node, 0), codes, input(node, 2)}, r.tensor(output(node)));
}

}  // namespace tenon::passes
