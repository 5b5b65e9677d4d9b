#include "core/graph/operators/product_types.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::graph {
namespace {

// Exporters round the product of two scales in different ways.
constexpr double kScaleTolerance = 1e-6;
// How far rounding a bias to the units of the sum may move it, in steps of the result.
constexpr double kLargestBiasError = 0.125;

bool is_plain_integer(const Encoding& encoding) {
  return is_plain(encoding) && is_integer(encoding.type);
}

bool is_sum_type(Type type) { return type == TENON_INT32 || type == TENON_INT64; }

// Whether each output's sum of codes has a single scale.
bool has_sum_units(const State& state, const Product& product) {
  const Encoding& weights = state.tensor(product.weights).encoding;
  if (!is_activation_codes(state.tensor(product.x).encoding) || is_plain(weights)) return false;
  const Quantization& q = *weights.quantization;
  return !is_per_axis(weights) || (q.block_size == 0 && q.axis == product.output_axis);
}

float scale_at(const Encoding& encoding, size_t channel) {
  return encoding.quantization->scales[is_per_axis(encoding) ? channel : 0];
}

// For each output channel.
std::vector<double> sum_units(const State& state, const Product& product) {
  const GraphTensor& weights = state.tensor(product.weights);
  const double x_scale = scale_at(state.tensor(product.x).encoding, 0);
  std::vector<double> units(weights.shape[product.output_axis]);
  for (size_t i = 0; i < units.size(); ++i) units[i] = x_scale * scale_at(weights.encoding, i);
  return units;
}

bool is_in_units(const Encoding& bias, const std::vector<double>& units) {
  if (is_plain(bias) || !is_sum_type(bias.type) || bias.quantization->block_size != 0) return false;
  for (size_t i = 0; i < units.size(); ++i) {
    if (std::abs(scale_at(bias, i) - units[i]) > kScaleTolerance * units[i]) return false;
  }
  return std::ranges::all_of(bias.quantization->zero_points, std::logical_not{});
}

// The bias as plain integers in the sum's units, or absent if they cannot hold it.
Value integer_bias(State& state, const Product& product, const Encoding& result) {
  Builder builder(state);
  const GraphTensor& bias = state.tensor(product.bias);
  if (is_plain_integer(bias.encoding)) {
    return is_sum_type(bias.type()) ? product.bias : builder.convert(product.bias, TENON_INT32);
  }
  const std::vector<double> units = sum_units(state, product);
  if (is_in_units(bias.encoding, units)) return builder.reinterpret(product.bias, bias.type());
  if (!bias.constant) return {};

  const std::vector<double> reals = builder.read_reals(product.bias);
  std::vector<int32_t> sums(reals.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    const double sum = std::rint(reals[i] / units[i]);
    const double error = std::abs(sum * units[i] - reals[i]);
    if (!(std::abs(sum) <= INT32_MAX) || error > kLargestBiasError * scale_at(result, 0)) return {};
    sums[i] = static_cast<int32_t>(sum);
  }
  return builder.constant(sums, bias.shape);
}

Product as_floats(State& state, Product product) {
  Builder builder(state);
  if (product.bias && is_plain_integer(builder.encoding(product.bias)) &&
      has_sum_units(state, product)) {
    const Value units = builder.constant(sum_units(state, product), builder.shape(product.bias));
    product.bias =
        builder.binary(TENON_BINARY_MUL, builder.convert(product.bias, TENON_FLOAT64), units);
  }
  product.x = floats(state, product.x, "the input");
  const Type type = builder.type(product.x);
  const GraphTensor& weights = state.tensor(product.weights);
  if (is_plain(weights.encoding) || bit_width(weights.type()) > 16) {
    product.weights = builder.convert(floats(state, product.weights, "the weights"), type);
  }
  if (product.bias) product.bias = builder.convert(floats(state, product.bias, "the bias"), type);
  return product;
}

Product as_integers(State& state, Product product, const Encoding& sum) {
  require(is_plain_integer(state.tensor(product.weights).encoding),
          "{} is a plain integer, but the weights are {}", state.tensor(product.x),
          state.tensor(product.weights));
  if (product.bias) {
    require(is_plain_integer(state.tensor(product.bias).encoding),
            "{} is a plain integer, but the bias is {}", state.tensor(product.x),
            state.tensor(product.bias));
    product.bias = store(state, product.bias, sum);
  }
  return product;
}

}  // namespace

std::optional<Product> as_quantized(State& state, const Product& product, const Encoding& result) {
  if (!has_sum_units(state, product) || !is_activation_codes(result) ||
      bit_width(state.tensor(product.weights).type()) > 16) {
    return std::nullopt;
  }
  Product quantized = product;
  if (product.bias) quantized.bias = integer_bias(state, product, result);
  if (product.bias && !quantized.bias) return std::nullopt;
  return quantized;
}

Value emit_product(State& state, Operation operation, Product product, const Result& result,
                   Shape shape) {
  Builder builder(state);
  const Storage storage(result, state.tensor(product.x));
  const GraphTensor& weights = state.tensor(product.weights);
  product.bias = per_channel(state, product.bias, weights.shape[product.output_axis], "the bias");
  check_shape(shape);
  if (element_count(shape) == 0) return state.add_literal({storage.encoding, shape}, nullptr);

  // A sum of no products is the bias.
  const bool is_empty_sum = weights.count() == 0;
  Encoding sum = storage.encoding;
  if (is_plain_integer(builder.encoding(product.x))) {
    if (!is_plain_integer(sum)) sum = TENON_INT64;
    product = as_integers(state, product, sum);
  } else if (const auto quantized = as_quantized(state, product, sum); quantized && !is_empty_sum) {
    product = *quantized;
  } else {
    product = as_floats(state, product);
    sum = builder.type(product.x);
  }
  if (is_empty_sum) {
    const Value bias = product.bias ? product.bias : builder.scalar(0);
    return store(state, builder.broadcast(bias, shape), storage.encoding, storage.clamp);
  }
  operation.clamp = storage.clamp;
  const Value y =
      emit(state, operation, {product.x, product.weights, product.bias}, {sum, std::move(shape)});
  return store(state, y, storage.encoding);
}

}  // namespace tenon::graph
