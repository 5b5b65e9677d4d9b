// Products of 8-bit codes whose scales may change with every run. The codes are multiplied as they
// are, and zero points are then corrected for with sums of rows and columns.
#include <algorithm>

#include "core/import/onnx/operators/quantization.hpp"
#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

const Result kExactSums{TENON_INT32};

// As int32, or absent if it is known to be zero.
Value offset(Builder& b, Value zero_point) {
  if (!zero_point) return {};
  const auto is_zero = [](int64_t code) { return code == 0; };
  if (b.is_constant(zero_point) && std::ranges::all_of(b.read_integers(zero_point), is_zero))
    return {};
  return b.convert(zero_point, TENON_INT32);
}

// A parameter of a product's left operand: one number, or one for each row.
Value per_row(Builder& b, Value parameter) {
  if (element_count(b.shape(parameter)) == 1) return b.reshape(parameter, {});
  return b.rank(parameter) == 1 ? unsqueeze(b, parameter, {1}) : parameter;
}

Values matmul_integer(Builder& b, const Call& c) {
  return {integer_matmul(b, c[0], c.optional(2), c[1], c.optional(3))};
}

Value plus_bias(Builder& b, Value y, Value bias) { return bias ? add(b, y, bias) : y; }

Values matmul_integer_to_float(Builder& b, const Call& c) {
  const Value y = scaled_matmul(b, c[0], {c[2], c.optional(4)}, c[1], {c[3], c.optional(5)});
  return {plus_bias(b, b.convert(y, b.type(c[2])), c.optional(6))};
}

Values dynamic_quantize_matmul(Builder& b, const Call& c) {
  const auto [codes, scale, zero_point] = quantize_dynamically(b, c[0]);
  const Value y = scaled_matmul(b, codes, {scale, zero_point}, c[1], scaling_at(c, 2));
  return {plus_bias(b, y, c.optional(4))};
}

Values conv_integer(Builder& b, const Call& c) {
  Value x = channels_last(b, c[0]);
  const Value weights = channels_last(b, c[1]);
  const Value x_offset = offset(b, c.optional(2));
  const Value weights_offset = offset(b, c.optional(3));
  const int64_t groups = c->integer("group", 1);
  Window window = window_over(c, spatial_sizes(b.shape(weights)), spatial_sizes(b.shape(x)));
  if (x_offset) x = apply_pads(b, x, window, c[2]);
  Value y = b.conv(x, weights, {}, window, groups, kExactSums);

  const Value filters = flatten(b, weights, 1);
  const int64_t outputs = b.dim(filters, 0);
  if (weights_offset) {
    Shape one_each = b.shape(weights);
    one_each[0] = groups;
    const Value ones = fill(b, one_each, 1, b.type(weights));
    const Value owners = div(b, iota(b, outputs), integers(b, {outputs / groups}));
    const Value sums = b.conv(x, ones, {}, window, groups, kExactSums);
    y = sub(b, y, mul(b, groups == 1 ? sums : b.gather(sums, owners, -1), weights_offset));
  }
  if (x_offset) {
    const Value ones = fill(b, {1, b.dim(filters, 1)}, 1, b.type(x));
    const Value sums = integer_matmul(b, ones, {}, b.transpose(filters, {1, 0}), c.optional(3));
    y = sub(b, y, mul(b, sums, b.reshape(x_offset, {})));
  }
  return {channels_first(b, y)};
}

constexpr Operator kOperators[] = {
    {"ConvInteger", 10, 4, conv_integer, "auto_pad dilations group kernel_shape pads strides"},
    {"MatMulInteger", 10, 4, matmul_integer},
    {"com.microsoft.DynamicQuantizeMatMul", 1, 5, dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", 1, 7, matmul_integer_to_float},
};

}  // namespace

Value integer_matmul(Builder& b, Value x, Value x_zero, Value y, Value y_zero) {
  if (b.rank(x) == 1)
    return pick(b, integer_matmul(b, unsqueeze(b, x, {0}), x_zero, y, y_zero),
                -std::min(b.rank(y), 2), 0);
  if (b.rank(y) == 1)
    return pick(b, integer_matmul(b, x, x_zero, unsqueeze(b, y, {1}), y_zero), -1, 0);
  const int64_t depth = b.dim(x, -1);
  Value product = b.matmul(x, y, {}, false, kExactSums);
  if (const Value y_offset = offset(b, y_zero)) {
    const Value row_sums = b.matmul(x, fill(b, {depth, 1}, 1, b.type(y)), {}, false, kExactSums);
    product = sub(b, product, mul(b, row_sums, y_offset));
  }
  if (const Value x_offset = offset(b, x_zero)) {
    const Value column_sums = integer_matmul(b, fill(b, {1, depth}, 1, b.type(x)), {}, y, y_zero);
    product = sub(b, product, mul(b, column_sums, per_row(b, x_offset)));
  }
  return product;
}

Value scaled_matmul(Builder& b, Value x, const Scaling& x_scaling, Value y,
                    const Scaling& y_scaling) {
  const Value sums = integer_matmul(b, x, x_scaling.zero_point, y, y_scaling.zero_point);
  const Value scale = mul(b, per_row(b, b.convert(x_scaling.scale, TENON_FLOAT32)),
                          b.convert(y_scaling.scale, TENON_FLOAT32));
  return mul(b, b.convert(sums, TENON_FLOAT32), scale);
}

Family integer_product_operators() { return kOperators; }

}  // namespace tenon::onnx
