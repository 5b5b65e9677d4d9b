// Elementwise operators that take more than a line of the table.
#include <algorithm>
#include <cmath>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {

Values relu_0_to_1(Builder& b, Call& op) {
  return {b.unary(TENON_UNARY_IDENTITY, op.input(0), {op.output(), {0, 1}})};
}

Values elu(Builder& b, Call& op) {
  return {b.unary({TENON_UNARY_ELU, 1, 0}, op.input(0), op.result())};
}

Values gelu(Builder& b, Call& op) {
  const TenonUnaryKind kind = op.options().approximate ? TENON_UNARY_GELU_TANH : TENON_UNARY_GELU;
  return {b.unary(kind, op.input(0), op.result())};
}

Values hard_swish(Builder& b, Call& op) {
  return {b.unary({TENON_UNARY_HARD_SWISH, 1.0F / 6, 0.5F}, op.input(0), op.result())};
}

Values leaky_relu(Builder& b, Call& op) {
  return {b.unary({TENON_UNARY_LEAKY_RELU, op.options().alpha, 0}, op.input(0), op.result())};
}

Values add_n(Builder& b, Call& op) {
  Value sum;
  for (Value term : op.inputs()) {
    if (b.encoding(term).quantization) term = b.convert(term, TENON_FLOAT32);
    sum = sum ? compose::add(b, sum, term) : term;
  }
  return {sum};
}

Values select(Builder& b, Call& op) {
  Value condition = op.input(0);
  const int rank = b.rank(op.input(1));
  if (b.rank(condition) == 1 && rank > 1) {  // it chooses whole rows
    Shape rows(rank, 1);
    rows[0] = b.dim(condition, 0);
    condition = b.reshape(condition, rows);
  }
  return {b.select(condition, op.as_output(1), op.as_output(2))};
}

Values select_v2(Builder& b, Call& op) {
  return {b.select(op.input(0), op.as_output(1), op.as_output(2))};
}

// Scales play no part in a cast.
Values cast(Builder& b, Call& op) { return {b.convert(codes(b, op.input(0)), op.output().type)}; }

// A change of width adds a last axis, or takes one away.
Values bitcast(Builder& b, Call& op) {
  Value x = op.input(0);
  const int from = bit_width(b.type(x));
  const int to = bit_width(op.output().type);
  if (to < from) x = compose::unsqueeze(b, x, {-1});
  x = b.reinterpret(x, op.output());
  return {to > from ? compose::squeeze(b, x, Axes{-1}) : x};
}

Values quantize(Builder& b, Call& op) {
  return {b.convert(op.declared_input(0), op.declared_output())};
}

Values fake_quant(Builder& b, Call& op) {
  const Options& options = op.options();
  require(options.bits >= 2 && options.bits <= 16 && options.min < options.max,
          "it needs 2 to 16 bits, and a minimum below the maximum");
  // The range moves a little, so that zero falls on a step.
  const auto steps = static_cast<float>((1 << options.bits) - (options.narrow_range ? 2 : 1));
  const float scale = (options.max - options.min) / steps;
  const float zero_point = std::round(std::clamp(-options.min / scale, 0.0F, steps));
  const Clamp range{-zero_point * scale, (steps - zero_point) * scale};

  const Value above_min = compose::sub(b, b.clamp(op.input(0), range), range.min);
  const Value step =
      b.unary(TENON_UNARY_FLOOR, compose::add(b, compose::mul(b, above_min, 1 / scale), 0.5));
  return {compose::add(b, compose::mul(b, step, scale), range.min)};
}

// Counts the boundaries that are not above each element.
Values bucketize(Builder& b, Call& op) {
  const std::vector<float>& boundaries = op.options().boundaries;
  const Value x = op.input(0);
  const Type common = b.type(x) == TENON_FLOAT64 ? TENON_FLOAT64 : TENON_FLOAT32;
  const Value below =
      compose::less(b, b.convert(compose::unsqueeze(b, x, {-1}), common),
                    b.convert(b.constant(boundaries, {std::ssize(boundaries)}), common));
  const Value reached = b.convert(b.unary(TENON_UNARY_NOT, below), TENON_INT32);
  return {b.reduce(TENON_REDUCE_SUM, reached, {-1}, false)};
}

}  // namespace tenon::tflite::lowerings
