// Recurrent layers. Quantised ones compute in float32, and round only their outputs and the state
// that they keep between runs.
#include <algorithm>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

constexpr size_t kNoInput = INT32_MAX;

// Where one direction of a layer has its inputs.
struct Direction {
  size_t weights;                       // the first of them
  size_t state;                         // h; an LSTM's c comes next
  size_t auxiliary_weights = kNoInput;  // for a second input sequence
  size_t norm_scales = kNoInput;
  bool reverse = false;
};

// Runs one direction over x [T, B, I], and gives every output [T, B, P].
using Layer = Value(Builder& b, Call& op, Value x, const Direction& at);

Value activate(Builder& b, Activation activation, Value x) {
  if (activation == Activation::kNone) return x;
  if (activation == Activation::kTanh) return b.unary(TENON_UNARY_TANH, x);
  if (activation == Activation::kSigmoid) return b.unary(TENON_UNARY_SIGMOID, x);
  return b.clamp(x, clamp_of(activation));
}

compose::Activation activation_of(Builder& b, const Call& op) {
  return [&b, kind = op.options().activation](Value x) { return activate(b, kind, x); };
}

// As float32.
Value real_weights(Builder& b, const Call& op, size_t index) {
  if (!is_float(b.type(op.input(0)))) return op.real(index);
  return b.convert(op.weights(index, op.input(0)), TENON_FLOAT32);
}

// Rows of the batch's size.
Value state(Builder& b, const Call& op, size_t index, Value x) {
  return b.reshape(op.real(index), {b.dim(x, 1), -1});
}

Value rnn_direction(Builder& b, Call& op, Value x, const Direction& at) {
  compose::Recurrence layer{.input_weights = real_weights(b, op, at.weights),
                            .recurrent_weights = real_weights(b, op, at.weights + 1),
                            .bias = op.real(at.weights + 2),
                            .reverse = at.reverse,
                            .candidate = activation_of(b, op)};
  if (op.has(at.auxiliary_weights)) {
    layer.input_weights =
        b.concat({layer.input_weights, real_weights(b, op, at.auxiliary_weights)}, 1);
  }
  const auto [every_h, h] = compose::rnn(b, x, state(b, op, at.state, x), layer);
  op.update_state(at.state, h);
  return every_h;
}

// Joins `count` inputs, one for each gate. A layer without an input gate uses one minus the forget
// gate, which is that gate with every term of its sum negated; its norm scales are not terms.
Value gates(Builder& b, const Call& op, size_t first, size_t count, bool are_terms = true) {
  Values parts;
  for (size_t index = first; index < first + count; ++index) {
    const bool coupled = index == first && !op.has(index);
    const Value part = real_weights(b, op, coupled ? index + 1 : index);
    parts.push_back(coupled && are_terms ? b.unary(TENON_UNARY_NEG, part) : part);
  }
  return b.concat(parts, 0);
}

// Recurrent weights may be given as the diagonal of each gate's matrix.
Value full_matrices(Builder& b, Value recurrent) {
  if (b.rank(recurrent) != 1) return recurrent;
  const int64_t units = b.dim(recurrent, 0) / 4;
  const Value on_diagonal = diagonal_mask(b, units, units);
  return b.reshape(compose::select(b, on_diagonal, b.reshape(recurrent, {4, units, 1}), 0.0),
                   {4 * units, units});
}

// A quantised cell state saturates at every step.
float cell_clip(Builder& b, const Call& op, size_t cell_state) {
  const float clip = op.options().cell_clip;
  const Encoding& cell = b.encoding(op.declared_input(cell_state));
  if (!cell.quantization) return clip;
  const float largest = cell.quantization->scales[0] * static_cast<float>(highest_code(cell.type));
  return clip > 0 ? std::min(clip, largest) : largest;
}

Value lstm_direction(Builder& b, Call& op, Value x, const Direction& at) {
  const size_t peepholes = at.weights + 8;
  const size_t projection = at.weights + 15;
  compose::Lstm layer{{.input_weights = gates(b, op, at.weights, 4),
                       .recurrent_weights = full_matrices(b, gates(b, op, at.weights + 4, 4)),
                       .bias = gates(b, op, at.weights + 11, 4),
                       .reverse = at.reverse}};
  if (op.has(at.auxiliary_weights + 1)) {
    layer.input_weights = b.concat({layer.input_weights, gates(b, op, at.auxiliary_weights, 4)}, 1);
  }
  if (op.options().activation != Activation::kTanh) {
    layer.candidate = layer.output = activation_of(b, op);
  }
  if (op.has(peepholes + 1)) layer.peepholes = gates(b, op, peepholes, 3);
  if (op.has(at.norm_scales + 1)) {
    layer.norm_scales = gates(b, op, at.norm_scales, 4, false);
    layer.norm_epsilon = 1e-8F;
  } else if (!is_float(b.type(op.input(0)))) {
    layer.input_clamp = {-8, 8};  // the format's integer LSTM saturates its gates' sums, as Q3.12
  }
  if (op.has(projection)) {
    layer.projection = real_weights(b, op, projection);
    if (op.has(projection + 1)) layer.projection_bias = op.real(projection + 1);
    layer.projection_clip = op.options().projection_clip;
  }
  layer.cell_clip = cell_clip(b, op, at.state + 1);

  const auto [every_h, h, c] =
      compose::lstm(b, x, state(b, op, at.state, x), state(b, op, at.state + 1, x), layer);
  op.update_state(at.state, h);
  op.update_state(at.state + 1, c);
  return every_h;
}

// Between the layer's own layout and [T, B, ...], in either direction.
Value time_major(Builder& b, const Call& op, Value sequence) {
  return op.options().time_major ? sequence : b.transpose(sequence, {1, 0, 2});
}

// An input of rank 2 is one step.
Values one_way(Builder& b, Call& op, Layer layer, const Direction& at) {
  const Value x = op.real(0);
  if (b.rank(x) == 2)
    return {compose::pick(b, layer(b, op, compose::unsqueeze(b, x, {0}), at), 0, 0)};
  return {time_major(b, op, layer(b, op, time_major(b, op, x), at))};
}

// With weights of its own, an auxiliary sequence feeds both directions beside the main one.
// Without, it is the backward direction's only input.
Values both_ways(Builder& b, Call& op, Layer layer, const Direction& forward,
                 const Direction& backward, size_t auxiliary) {
  Value forward_x = time_major(b, op, op.real(0));
  Value backward_x = op.has(auxiliary) ? time_major(b, op, op.real(auxiliary)) : forward_x;
  if (op.has(forward.auxiliary_weights + 1)) {  // an LSTM may lack the first
    forward_x = backward_x = b.concat({forward_x, backward_x}, -1);
  }
  const Values outputs{time_major(b, op, layer(b, op, forward_x, forward)),
                       time_major(b, op, layer(b, op, backward_x, backward))};
  return op.options().merge_outputs ? Values{b.concat(outputs, -1)} : outputs;
}

}  // namespace

Values rnn(Builder& b, Call& op) {
  return one_way(b, op, rnn_direction, {.weights = 1, .state = 4});
}

Values bidirectional_rnn(Builder& b, Call& op) {
  return both_ways(b, op, rnn_direction, {.weights = 1, .state = 4, .auxiliary_weights = 10},
                   {.weights = 5, .state = 8, .auxiliary_weights = 11, .reverse = true}, 9);
}

Values lstm(Builder& b, Call& op) {
  return one_way(b, op, lstm_direction, {.weights = 1, .state = 18, .norm_scales = 20});
}

// Only NNAPI gives this one norm scales.
Values bidirectional_lstm(Builder& b, Call& op) {
  return both_ways(
      b, op, lstm_direction,
      {.weights = 1, .state = 35, .auxiliary_weights = 40, .norm_scales = 48},
      {.weights = 18, .state = 37, .auxiliary_weights = 44, .norm_scales = 52, .reverse = true},
      39);
}

// Each filter remembers its last responses to the input, and weighs them over time. A unit is the
// sum of `rank` filters.
Values svdf(Builder& b, Call& op) {
  constexpr size_t kState = 4;
  const int64_t batch = b.dim(op.input_of_rank(0, 2), 0);
  const int64_t filters = b.dim(op.input_of_rank(2, 2), 0);
  const int64_t memory = b.dim(op.input(2), 1);
  const int64_t rank = op.options().rank;
  require(rank > 0 && filters % rank == 0, "the rank must divide the number of filters");

  const Value before = b.reshape(op.input(kState), {batch, filters, memory});
  const Value responses = b.matmul(op.real(0), real_weights(b, op, 1), {}, true);
  const Value history = b.concat(
      {compose::slice_axis(b, before, 2, 1, memory - 1), compose::unsqueeze(b, responses, {-1})},
      2);
  op.update_state(kState, history);

  const Value weighed = compose::mul(b, b.convert(history, TENON_FLOAT32), real_weights(b, op, 2));
  Value units =
      b.reduce(TENON_REDUCE_SUM, b.reshape(weighed, {batch, filters / rank, -1}), {2}, false);
  if (op.has(3)) units = compose::add(b, units, op.real(3));
  return {activate(b, op.options().activation, units)};
}

}  // namespace tenon::tflite::lowerings
