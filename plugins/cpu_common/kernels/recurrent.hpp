// The gates of one step of an LSTM or GRU, as operators.h defines them. `projected` holds the
// input's share of each gate and `recurrent` the state's. Outputs overlap no input.
#pragma once

#include "plugins/cpu_common/kernels/math.hpp"

namespace tenon::cpu::TENON_ISA {

TENON_KERNEL inline void lstm_cell(const float* projected, const float* recurrent,
                                   const float* previous_c, float clip, int32_t size, float* h,
                                   float* c) {
  const F limit = splat(clip > 0 ? clip : kInfinity);
  for_lanes(size, [&](auto lanes) {
    const auto gate = [&](int i) {
      return lanes.load(projected + i * size) + lanes.load(recurrent + i * size);
    };
    const F kept = sigmoid(gate(1)) * lanes.load(previous_c);
    const F cell = clamp(fma(sigmoid(gate(0)), tanh(gate(2)), kept), -limit, limit);
    lanes.store(c, cell);
    lanes.store(h, sigmoid(gate(3)) * tanh(cell));
  });
}

TENON_KERNEL inline void gru_cell(const float* projected, const float* recurrent,
                                  const float* previous_h, int32_t size, float* h) {
  for_lanes(size, [&](auto lanes) {
    const auto input = [&](int i) { return lanes.load(projected + i * size); };
    const auto state = [&](int i) { return lanes.load(recurrent + i * size); };
    const F update = sigmoid(input(0) + state(0));
    const F candidate = tanh(fma(sigmoid(input(1) + state(1)), state(2), input(2)));
    lanes.store(h, fma(update, lanes.load(previous_h), (1 - update) * candidate));
  });
}

}  // namespace tenon::cpu::TENON_ISA
