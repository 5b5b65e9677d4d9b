// LSTM and GRU. The steps depend on each other, so the whole sequence is one row of one stage.
#include <cstring>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/multiplier.hpp"

namespace tenon::cpu {
namespace {

// Inputs: the projected sequence, the packed weights, h and, for an LSTM, c.
struct RecurrentStage {
  const KernelSet* kernels;
  Multiplier multiplier;
  TenonRecurrent op;
  bool is_lstm;
  int64_t steps;
  int64_t batch;
  int32_t size;
  Scratch<Pointer> tables;
  Scratch<float> gates;
  Scratch<float> cells;  // two sets, used in turn

  void operator()(const Job& job) const {
    const auto floats = [](const View& view) { return reinterpret_cast<float*>(view.base); };
    const int64_t gate_count = multiplier.matrix().channels();
    const int64_t state = batch * size;
    Pointer* inputs = job[tables];
    Pointer* outputs = inputs + batch;
    kernels->sequence(outputs, reinterpret_cast<Pointer>(job[gates]), gate_count * 4, batch);

    float* h = floats(job.inputs[2]);
    const float* c = is_lstm ? floats(job.inputs[3]) : nullptr;
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t t = op.reverse != 0 ? steps - 1 - step : step;
      kernels->sequence(inputs, reinterpret_cast<Pointer>(h), int64_t{size} * 4, batch);
      multiplier.multiply(job, 0, inputs, 0, static_cast<int32_t>(batch), {.table = outputs});
      float* next_h = floats(job.outputs[0]) + t * state;
      float* next_c = job[cells] + step % 2 * state;
      for (int64_t b = 0; b < batch; ++b) {
        const float* projected = floats(job.inputs[0]) + (t * batch + b) * gate_count;
        const float* recurrent = job[gates] + b * gate_count;
        const int64_t at = b * size;
        if (is_lstm) {
          kernels->lstm_cell(projected, recurrent, c + at, op.cell_clip, size, next_h + at,
                             next_c + at);
        } else {
          kernels->gru_cell(projected, recurrent, h + at, size, next_h + at);
        }
      }
      h = next_h;
      c = next_c;
    }
    std::memcpy(job.outputs[1].base, h, state * sizeof(float));
    if (is_lstm) std::memcpy(job.outputs[2].base, c, state * sizeof(float));
  }
};

}  // namespace

void lower_recurrent(Lowering& lowering, const Node& node) {
  const bool is_lstm = node.op() == TENON_OP_LSTM;
  const Filter filter = Filter::of_rows(node.input(1), is_lstm ? Tensor() : node.input(2));
  const Matrix matrix(lowering.kernels(), {}, {1, filter.outputs, 1, filter.depth});
  const int64_t steps = node.input(0).dim(0);
  const int64_t batch = node.input(0).dim(1);

  Stage stage;
  stage.read_whole(lowering.dense_input(node.input(0)));
  PackedFilter weights(
      stage, node, filter, matrix,
      pack_filter(lowering, filter, matrix.packing(filter, {.run = filter.depth})));
  for (int i = is_lstm ? 2 : 3; i < 4; ++i) stage.read_whole(lowering.dense_input(node.input(i)));
  for (int i = 0; i < node.output_count(); ++i) {
    stage.outputs.push_back(
        lowering.output(node.output(i), Stores::kDense).regrouped({1, 1, node.output(i).count()}));
  }

  stage.multiply_accumulates = steps * batch * filter.outputs * filter.depth;
  stage.cycles = static_cast<double>(steps) * (Multiplier::cycles(matrix, batch, false) +
                                               2.0 * static_cast<double>(batch * filter.outputs));
  stage.run = RecurrentStage{&lowering.kernels(),
                             Multiplier(stage, std::move(weights), batch, false),
                             node.attributes<TenonRecurrent>(),
                             is_lstm,
                             steps,
                             batch,
                             static_cast<int32_t>(filter.depth),
                             stage.reserve<Pointer>(2 * batch),
                             stage.reserve<float>(batch * filter.outputs),
                             stage.reserve<float>(2 * batch * filter.depth)};
  stage.max_parts = 1;  // every step needs all the gates
  lowering.add(is_lstm ? "lstm" : "gru", std::move(stage));
}

}  // namespace tenon::cpu
