// Recurrent layers. Their tensors are in TFLite's order, but their scalars stand among them, and
// their states come back as outputs.
#include <tenon/compose.hpp>

#include "frontends/nnapi/operations/lowerings.hpp"

namespace tenon::nnapi::lowerings {
namespace {

// Where TFLite's layers have their states.
constexpr size_t kRnnState = 4;
constexpr size_t kLstmState = 18;

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The activation is at `first`, and the two clips follow.
tflite::Options lstm_options(const Call& op, size_t first) {
  return {.activation = op.activation(first),
          .cell_clip = op.number(first + 1),
          .projection_clip = op.number(first + 2)};
}

}  // namespace

Values rnn(Builder& /*b*/, Call& op) {
  Values inputs = op.inputs(0, 5);
  const Value y = op.recurrent_builtin(inputs, {.activation = op.activation(5)})[0];
  return {inputs[kRnnState], y};
}

Values sequence_rnn(Builder& /*b*/, Call& op) {
  Values inputs = op.inputs(0, 5);
  const Value y =
      op.recurrent_builtin(inputs, {.activation = op.activation(5), .time_major = op.flag(6)})[0];
  return {y, inputs[kRnnState]};
}

Values bidirectional_rnn(Builder& /*b*/, Call& op) {
  Values inputs = op.optional_inputs(0, 12);
  const tflite::Options options{
      .activation = op.activation(12), .time_major = op.flag(13), .merge_outputs = op.flag(14)};
  const Values outputs = op.recurrent_builtin(inputs, options, options.merge_outputs ? 1 : 2);
  return joined(outputs, {inputs[4], inputs[8]});
}

// The first output is scratch space, with a column for each unit of each gate.
Values lstm(Builder& b, Call& op) {
  Values inputs = joined(op.optional_inputs(0, 20), op.optional_inputs(23, 4));
  const Value y = op.recurrent_builtin(inputs, lstm_options(op, 20))[0];
  const Value cell = inputs[kLstmState + 1];
  const Shape scratch{b.dim(cell, 0), b.dim(cell, 1) * (op.has(1) ? 4 : 3)};
  return {compose::fill(b, scratch, 0, b.encoding(y)), inputs[kLstmState], cell, y};
}

Values sequence_lstm(Builder& /*b*/, Call& op) {
  Values inputs = joined(op.optional_inputs(0, 20), op.optional_inputs(24, 4));
  tflite::Options options = lstm_options(op, 20);
  options.time_major = op.flag(23);
  const Value y = op.recurrent_builtin(inputs, options)[0];
  return {y, inputs[kLstmState], inputs[kLstmState + 1]};
}

Values bidirectional_lstm(Builder& /*b*/, Call& op) {
  Values inputs = joined(op.optional_inputs(0, 48), op.optional_inputs(53, 8));
  tflite::Options options = lstm_options(op, 48);
  options.merge_outputs = op.flag(51);
  options.time_major = op.flag(52);
  const Values outputs = op.recurrent_builtin(inputs, options, options.merge_outputs ? 1 : 2);
  return joined(outputs, {inputs[35], inputs[36], inputs[37], inputs[38]});
}

// NNAPI drops a filter's oldest response after a step, and TFLite before the next.
Values svdf(Builder& b, Call& op) {
  Values inputs = op.optional_inputs(0, 5);
  const int64_t memory = b.dim(op.input(2), 1);
  const auto shifted = [&](Value state, int64_t by) {
    const Value rows = b.pad(b.reshape(state, {-1, memory}), {0, by}, {0, -by});
    return b.reshape(rows, b.shape(state));
  };
  inputs[kRnnState] = shifted(op.input(kRnnState), 1);
  const Value y =
      op.recurrent_builtin(inputs, {.activation = op.activation(6), .rank = op.integer(5)})[0];
  return {shifted(inputs[kRnnState], -1), y};
}

}  // namespace tenon::nnapi::lowerings
