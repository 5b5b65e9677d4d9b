// Operators that take codes and give codes, each with its scale and zero point as further inputs.
#include "core/import/onnx/operators/quantization.hpp"
#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

struct Quantized {
  Value codes;
  Scaling scaling;
};

// From three inputs in a row.
Quantized quantized_at(const Call& c, size_t input, int64_t axis = 1) {
  return {c[input], scaling_at(c, input + 1, axis)};
}

// Is given either quantised values and an encoding for its result, or floats and none.
using Body = std::function<Value(const Values& inputs, const Result& result)>;

// One quantised node if every encoding is fixed. Otherwise the same in floats.
Values on_codes(Builder& b, const std::vector<Quantized>& inputs, const Scaling& output,
                const Body& body) {
  const Type type = b.type(output.zero_point ? output.zero_point : inputs[0].codes);
  require(element_count(b.shape(output.scale)) == 1, "the output must have one scale");
  const std::optional<Encoding> result = fixed_encoding(b, inputs[0].codes, type, output);
  Values values;
  for (const auto& [codes, scaling] : inputs) {
    const std::optional<Encoding> encoding = fixed_encoding(b, codes, b.type(codes), scaling);
    if (encoding) values.push_back(b.reinterpret(codes, *encoding));
  }
  if (result && values.size() == inputs.size())
    return {b.reinterpret(body(values, {result}), type)};
  values.clear();
  for (const auto& [codes, scaling] : inputs) values.push_back(dequantize(b, codes, scaling));
  return {quantize(b, body(values, {}), type, output)};
}

// For operators whose inputs are x's three and then the output's two.
Values on_one(Builder& b, const Call& c, const std::function<Value(Value, const Result&)>& body) {
  return on_codes(b, {quantized_at(c, 0)}, scaling_at(c, 3),
                  [&](const Values& in, const Result& result) { return body(in[0], result); });
}

// An integer bias counts in units of the product of inputs 1 and 4, the operands' scales.
Value real_bias(Builder& b, const Call& c, Value bias) {
  if (!bias) return bias;
  return mul(b, b.convert(bias, TENON_FLOAT32), mul(b, b.reshape(c[1], {}), c[4]));
}

Values conv(Builder& b, const Call& c) {
  return on_codes(b, {quantized_at(c, 0), quantized_at(c, 3, 0)}, scaling_at(c, 6),
                  [&](const Values& in, const Result& result) {
                    const Value bias =
                        result.encoding ? c.optional(8) : real_bias(b, c, c.optional(8));
                    return convolve(b, c, in[0], in[1], bias, result);
                  });
}

Values matmul(Builder& b, const Call& c) {
  return on_codes(b, {quantized_at(c, 0, -2), quantized_at(c, 3, -1)}, scaling_at(c, 6),
                  [&](const Values& in, const Result& result) {
                    return b.matmul(in[0], in[1], {}, false, result);
                  });
}

Values gemm(Builder& b, const Call& c) {
  require_rank(b.shape(c[3]), 2, "B");
  const bool transposed = c->flag("transB");
  const Value bias = c.optional(6);
  Quantized x = quantized_at(c, 0);
  if (c->flag("transA")) x.codes = b.transpose(x.codes, {1, 0});
  const Quantized weights = quantized_at(c, 3, transposed ? 0 : 1);
  const float alpha = c->real("alpha", 1);
  const Shape row{b.dim(c[3], weights.scaling.axis)};
  if (c.optional(7) && alpha == 1 && (!bias || b.shape(bias) == row)) {
    return on_codes(b, {x, weights}, scaling_at(c, 7), [&](const Values& in, const Result& result) {
      return b.matmul(in[0], in[1], result.encoding ? bias : real_bias(b, c, bias), transposed,
                      result);
    });
  }
  const Value columns = transposed ? b.transpose(c[3], {1, 0}) : c[3];
  Value y = scaled_matmul(b, x.codes, x.scaling, columns, weights.scaling);
  if (bias) y = add(b, y, real_bias(b, c, bias));
  y = mul(b, y, alpha);
  if (!c.optional(7)) return {y};
  return {quantize(b, y, b.type(c[c.optional(8) ? 8 : 0]), scaling_at(c, 7))};
}

template <TenonBinaryKind kKind>
Values binary_op(Builder& b, const Call& c) {
  return on_codes(b, {quantized_at(c, 0), quantized_at(c, 3)}, scaling_at(c, 6),
                  [&](const Values& in, const Result& result) {
                    return b.binary(kKind, in[0], in[1], result);
                  });
}

Values where(Builder& b, const Call& c) {
  return on_codes(b, {quantized_at(c, 1), quantized_at(c, 4)}, scaling_at(c, 7),
                  [&](const Values& in, const Result& result) {
                    const Encoding encoding = result.encoding.value_or(TENON_FLOAT32);
                    return b.select(c[0], b.convert(in[0], encoding), b.convert(in[1], encoding));
                  });
}

Values concat(Builder& b, const Call& c) {
  std::vector<Quantized> inputs{quantized_at(c, 2)};
  for (size_t input = 5; c.optional(input); input += 3) inputs.push_back(quantized_at(c, input));
  return on_codes(b, inputs, scaling_at(c, 0), [&](const Values& in, const Result& result) {
    return b.concat(in, c->integer("axis"), result.encoding);
  });
}

Values sigmoid(Builder& b, const Call& c) {
  return on_one(
      b, c, [&](Value x, const Result& result) { return b.unary(TENON_UNARY_SIGMOID, x, result); });
}

Values leaky_relu(Builder& b, const Call& c) {
  return on_one(b, c, [&](Value x, const Result& result) {
    return b.unary({TENON_UNARY_LEAKY_RELU, c->real("alpha", 0.01F), 0}, x, result);
  });
}

Values softmax(Builder& b, const Call& c) {
  return on_one(b, c, [&](Value x, const Result& result) {
    return softmax_in_opset(b, x, c->integer("axis", -1), c->integer("opset"), false, result);
  });
}

Value global_average_pool(Builder& b, const Call& /*c*/, Value x, const Result& result) {
  return global_pool(b, TENON_REDUCE_MEAN, x, result);
}

template <Value (*kPool)(Builder&, const Call&, Value, const Result&)>
Values pool_op(Builder& b, const Call& c) {
  return on_one(b, c, [&](Value x, const Result& result) {
    if (c->flag("channels_last")) return kPool(b, c, x, result);
    return channels_first(b, kPool(b, c, channels_last(b, x), result));
  });
}

constexpr Operator kOperators[] = {
    {"QLinearConv", 10, 9, conv, "auto_pad dilations group kernel_shape pads strides"},
    {"QLinearMatMul", 10, 8, matmul},
    {"com.microsoft.QGemm", 1, 9, gemm, "alpha transA transB"},
    {"com.microsoft.QLinearAdd", 1, 8, binary_op<TENON_BINARY_ADD>},
    {"com.microsoft.QLinearAveragePool", 1, 5, pool_op<average_pool>,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"com.microsoft.QLinearConcat", 1, kVariadic, concat, "axis"},
    {"com.microsoft.QLinearGlobalAveragePool", 1, 5, pool_op<global_average_pool>, "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", 1, 5, leaky_relu, "alpha"},
    {"com.microsoft.QLinearMul", 1, 8, binary_op<TENON_BINARY_MUL>},
    {"com.microsoft.QLinearSigmoid", 1, 5, sigmoid},
    {"com.microsoft.QLinearSoftmax", 1, 5, softmax, "axis opset"},
    {"com.microsoft.QLinearWhere", 1, 9, where},
};

}  // namespace

Family qlinear_operators() { return kOperators; }

}  // namespace tenon::onnx
