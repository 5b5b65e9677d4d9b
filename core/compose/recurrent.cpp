// Recurrent layers. The inputs of all steps are projected by one matrix product.
#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

// From a step's projected input and the states before it, the states after it. The first is h.
using Cell = std::function<Values(Value projected, const Values& states)>;

Value dense(Builder& b, Value x, Value weights, Value bias = {}) {
  return b.matmul(x, weights, bias, true);
}

Value project(Builder& b, Value x, const Recurrence& op, Value bias) {
  require_rank(b.shape(x), 3, "a recurrent layer's input");
  require_rank(b.shape(op.input_weights), 2, "the input weights");
  require_rank(b.shape(op.recurrent_weights), 2, "the recurrent weights");
  return b.matmul(x, op.input_weights, bias, true, {.clamp = op.input_clamp});
}

Value activate(Builder& b, const Activation& given, TenonUnaryKind otherwise, Value x) {
  return given ? given(x) : b.unary(otherwise, x);
}

Value clip(Builder& b, Value x, float bound) { return bound > 0 ? b.clamp(x, {-bound, bound}) : x; }

// Equal parts along an axis, all absent if x is.
Values gates_of(Builder& b, Value x, int64_t axis, int64_t count) {
  if (!x) return Values(count);
  return split(b, x, axis, Shape(count, exact_quotient(b.dim(x, axis), count)));
}

// Whether steps and activations are as the LSTM and GRU operators have them.
bool is_standard(Builder& b, Value x, const Recurrence& op) {
  if (op.gate || op.candidate) return false;
  if (!op.lengths) return true;
  return b.is_constant(op.lengths) &&
         b.read_integers(op.lengths) == Shape(b.dim(x, 1), b.dim(x, 0));
}

// Gives every h, then the last states.
Values unroll(Builder& b, Value projected, Values states, const Recurrence& op, const Cell& cell) {
  const Values inputs = unstack(b, projected, 0);
  const int64_t steps = std::ssize(inputs);
  Values outputs(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t t = op.reverse ? steps - 1 - i : i;
    Values next = cell(inputs[t], states);
    outputs[t] = next[0];
    if (op.lengths) {
      const Value live = less(b, static_cast<double>(t), unsqueeze(b, op.lengths, {1}));
      outputs[t] = select(b, live, next[0], 0);
      for (size_t s = 0; s < next.size(); ++s) next[s] = b.select(live, next[s], states[s]);
    }
    states = std::move(next);
  }
  const Value all =
      steps > 0 ? stack(b, outputs, 0) : slice_axis(b, unsqueeze(b, states[0], {0}), 0, 0, 0);
  states.insert(states.begin(), all);
  return states;
}

Cell lstm_cell(Builder& b, const Lstm& op) {
  return [&b, &op, peepholes = gates_of(b, op.peepholes, 0, 3),
          scales = gates_of(b, op.norm_scales, 0, 4),
          biases = gates_of(b, op.norm_scales ? op.bias : Value{}, 0, 4)](
             Value projected, const Values& states) -> Values {
    const Values sums =
        gates_of(b, add(b, projected, dense(b, states[0], op.recurrent_weights)), 1, 4);
    const auto normalized = [&](int gate, Value sum) {
      return scales[gate] ? b.normalize(sum, scales[gate], biases[gate], {op.norm_epsilon, 1})
                          : sum;
    };
    const auto opening = [&](int gate, Value peephole, Value c) {
      const Value sum = peephole ? add(b, sums[gate], mul(b, c, peephole)) : sums[gate];
      return activate(b, op.gate, TENON_UNARY_SIGMOID, normalized(gate, sum));
    };
    const Value candidate = activate(b, op.candidate, TENON_UNARY_TANH, normalized(2, sums[2]));
    const Value admitted = mul(b, opening(0, peepholes[0], states[1]), candidate);
    const Value kept = mul(b, opening(1, peepholes[1], states[1]), states[1]);
    const Value c = clip(b, add(b, kept, admitted), op.cell_clip);
    const Value shown = activate(b, op.output, TENON_UNARY_TANH, c);
    const Value h = mul(b, opening(3, peepholes[2], c), shown);
    if (!op.projection) return {h, c};
    return {clip(b, dense(b, h, op.projection, op.projection_bias), op.projection_clip), c};
  };
}

Cell gru_cell(Builder& b, const Gru& op, Value recurrent_weights) {
  return [&b, &op, weights = gates_of(b, recurrent_weights, 0, 3),
          biases = gates_of(b, op.recurrent_bias, 0, 3)](Value projected,
                                                         const Values& states) -> Values {
    const Value h = states[0];
    const Values inputs = gates_of(b, projected, 1, 3);
    const auto recurrent = [&](int gate, Value x) {
      return dense(b, x, weights[gate], biases[gate]);
    };
    const auto opening = [&](int gate) {
      return activate(b, op.gate, TENON_UNARY_SIGMOID, add(b, inputs[gate], recurrent(gate, h)));
    };
    const Value update = opening(0);
    const Value reset = opening(1);
    const Value recalled =
        op.reset_after ? mul(b, recurrent(2, h), reset) : recurrent(2, mul(b, h, reset));
    const Value fresh = activate(b, op.candidate, TENON_UNARY_TANH, add(b, inputs[2], recalled));
    return {add(b, fresh, mul(b, update, sub(b, h, fresh)))};
  };
}

}  // namespace

std::array<Value, 2> rnn(Builder& b, Value x, Value h, const Recurrence& op) {
  const Values results =
      unroll(b, project(b, x, op, op.bias), {h}, op, [&](Value projected, const Values& states) {
        const Value sum = add(b, projected, dense(b, states[0], op.recurrent_weights));
        return Values{activate(b, op.candidate, TENON_UNARY_TANH, sum)};
      });
  return {results[0], results[1]};
}

std::array<Value, 2> gru(Builder& b, Value x, Value h, const Gru& op) {
  const Value projected = project(b, x, op, op.bias);
  const Value weights = b.convert(op.recurrent_weights, b.type(x));
  if (op.reset_after && is_standard(b, x, op)) {
    return b.gru(projected, weights, op.recurrent_bias, h, {op.reverse ? 1 : 0, 0});
  }
  const Values results = unroll(b, projected, {h}, op, gru_cell(b, op, weights));
  return {results[0], results[1]};
}

std::array<Value, 3> lstm(Builder& b, Value x, Value h, Value c, const Lstm& op) {
  const Value projected = project(b, x, op, op.norm_scales ? Value{} : op.bias);
  if (!op.output && !op.peepholes && !op.norm_scales && !op.projection && is_standard(b, x, op)) {
    return b.lstm(projected, b.convert(op.recurrent_weights, b.type(x)), h, c,
                  {op.reverse ? 1 : 0, op.cell_clip});
  }
  const Values results = unroll(b, projected, {h, c}, op, lstm_cell(b, op));
  return {results[0], results[1], results[2]};
}

}  // namespace tenon::compose
