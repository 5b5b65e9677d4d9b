#include <cmath>

#include "core/graph/operators/product_types.hpp"
#include "core/passes/rules/clamps.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

Value activation_codes_of(Rewriter& r, Value x) {
  const Value codes = codes_of(r, x);
  return codes && graph::is_activation_codes(r.encoding(codes)) ? codes : Value{};
}

// A lone number is exactly one step of a scale of its own.
Value scalar_as_codes(Rewriter& r, Value x, Type type) {
  const std::optional<double> value = scalar_value(r, x);
  if (!value || !std::isnormal(static_cast<float>(*value))) return {};
  return r.convert(x,
                   {type, static_cast<float>(std::abs(*value)), is_signed_integer(type) ? 0 : 1});
}

Value quantized_binary(Rewriter& r, const Node& node, const Result& result) {
  Value a = activation_codes_of(r, input(node, 0));
  Value b = activation_codes_of(r, input(node, 1));
  if (a && !b) b = scalar_as_codes(r, input(node, 1), r.type(a));
  if (b && !a) a = scalar_as_codes(r, input(node, 0), r.type(b));
  if (!a || !b || bit_width(r.type(a)) != bit_width(r.type(b))) return {};
  return r.named_after(node, r.binary(node.as<TenonBinary>().kind, a, b, result));
}

Value quantized_product(Rewriter& r, const Node& node, const Operation& operation,
                        const Form& form) {
  const Value x = activation_codes_of(r, input(node, 0));
  if (!x) return {};
  Value weights = input(node, 1);
  if (graph::is_plain(r.encoding(weights))) weights = codes_of(r, weights);
  if (!weights) return {};
  Value bias = input(node, 2);
  if (const Value codes = bias ? codes_of(r, bias) : bias) bias = codes;
  const std::optional<graph::Product> product = graph::as_quantized(
      r.state(), {x, weights, bias, output_channel_axis(r, node)}, form.encoding);
  return product ? r.remake(node, operation, {x, product->weights, product->bias}, form) : Value{};
}

// `node` is the float producer of what is quantised to `form`, within `clamp`.
Value quantized_arithmetic(Rewriter& r, const Node& node, const Form& form, Clamp clamp) {
  Operation operation = node;
  operation.clamp = composed(node.clamp, clamp);
  if (is_product(node)) return quantized_product(r, node, operation, form);
  if (node.op == TENON_OP_BINARY)
    return quantized_binary(r, node, {form.encoding, operation.clamp});

  const Value x = activation_codes_of(r, input(node));
  if (!x) return {};
  Values operands = inputs(node);
  operands[0] = x;
  if (node.op == TENON_OP_UNARY || node.op == TENON_OP_POOL) {
    return r.remake(node, operation, operands, form);
  }
  const bool fuses =
      (node.op == TENON_OP_REDUCE && node.as<TenonReduce>().kind != TENON_REDUCE_PRODUCT) ||
      (node.op == TENON_OP_SOFTMAX && node.as<TenonSoftmax>().beta > 0) ||
      (node.op == TENON_OP_RESIZE && r.encoding(x) == form.encoding);
  return fuses ? r.clamp(r.remake(node, node, operands, form), clamp) : Value{};
}

Value quantize_before(Rewriter& r, const Node& node, size_t count, const Form& form, Clamp clamp) {
  if (clamp != Clamp{} && fills_with_zeros(node)) return {};
  // Quantising more elements pays only if the work before may then be quantised too.
  if (r.count(input(node)) > form.count() && r.sole_producer(input(node)) == nullptr) return {};
  Values operands = inputs(node);
  for (size_t i = 0; i < count; ++i) {
    operands[i] = graph::store(r.state(), operands[i], form.encoding, composed(node.clamp, clamp));
  }
  Operation picking = node;
  picking.clamp = {};
  return r.remake(node, picking, operands, form);
}

// What a conversion to float32 read, as a quantised tensor, if that loses nothing.
Value before_conversion(Rewriter& r, const Node& convert) {
  const Value x = input(convert);
  const Encoding& encoding = r.encoding(x);
  if (graph::is_activation_codes(encoding)) return x;
  const bool is_byte = encoding == TENON_INT8 || encoding == TENON_UINT8;
  return is_byte ? r.reinterpret(x, {encoding.type, 1, 0}) : Value{};
}

}  // namespace

Value fuse_quantization(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_CONVERT || r.type(input(node)) != TENON_FLOAT32) return {};
  const Form& form = r.tensor(output(node));
  const Node* source = r.producer(input(node));
  if (source == nullptr || !graph::is_activation_codes(form.encoding)) return {};

  if (source->op == TENON_OP_CONVERT || is_unary(*source, TENON_UNARY_IDENTITY)) {
    const Value x = source->op == TENON_OP_CONVERT ? before_conversion(r, *source) : input(*source);
    if (!x) return {};
    return graph::store(r.state(), x, form.encoding, composed(source->clamp, node.clamp));
  }
  if (r.sole_producer(input(node)) == nullptr) return {};
  if (const size_t count = picked_input_count(r, *source); count > 0) {
    return quantize_before(r, *source, count, form, node.clamp);
  }
  return quantized_arithmetic(r, *source, form, node.clamp);
}

}  // namespace tenon::passes
