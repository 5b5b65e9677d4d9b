#include "core/passes/rules/clamps.hpp"

#include <tenon/numerics.h>

#include "core/graph/encodings.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

bool honours_clamp(const Node& node) {
  return is_product(node) || node.op == TENON_OP_POOL || node.op == TENON_OP_UNARY ||
         node.op == TENON_OP_BINARY || node.op == TENON_OP_CONVERT;
}

bool leaves_every_code(Clamp clamp, const Encoding& encoding) {
  const Quantization& q = *encoding.quantization;
  const numerics::Codes all{q.scales[0], q.zero_points[0], lowest_code(encoding.type),
                            highest_code(encoding.type)};
  const numerics::Codes left = numerics::clamped(all, clamp.min, clamp.max);
  return left.lowest == all.lowest && left.highest == all.highest;
}

}  // namespace

Value fuse_clamps(Rewriter& r, const Node& node) {
  if (!is_unary(node, TENON_UNARY_IDENTITY)) return {};
  const Value x = input(node);
  const GraphTensor& out = r.tensor(output(node));
  const bool is_quantized = graph::is_activation_codes(out.encoding);
  // Plain integers wrap before they are clamped.
  if (r.encoding(x) != out.encoding || !(is_quantized || is_float(out.type()))) return {};
  if (is_quantized && leaves_every_code(node.clamp, out.encoding)) return x;

  const Node* source = r.sole_producer(x);
  if (source == nullptr || !honours_clamp(*source)) return {};
  Operation clamped = *source;
  clamped.clamp = composed(source->clamp, node.clamp);
  return r.remake(*source, clamped, inputs(*source), out);
}

}  // namespace tenon::passes
