// Functions of a whole row of floats: softmax and normalisation.
#pragma once

#include "plugins/cpu_common/kernels/math.hpp"

namespace tenon::cpu::TENON_ISA {

inline constexpr float kLog2E = 1.44269504F;

// In every lane. It skips NaN.
inline F highest_of(const float* x, int64_t count) {
  F best[2] = {splat(-kInfinity), splat(-kInfinity)};
  if (count < 2 * kLanes) {
    for_lanes(count, [&](auto lanes) {
      best[0] = greater(lanes.filled(lanes.load(x), best[0]), best[0]);
    });
  } else {
    for_blocks<2 * kLanes>(static_cast<int>(count), [&](int first) {
      repeat<2>([&](int j) { best[j] = greater(load(x + first + j * kLanes), best[j]); });
    });
  }
  return fold(greater(best[0], best[1]), greater);
}

// The best weigh exactly 1, and are counted apart so that a logarithm near 0 keeps its digits.
inline void log_softmax(float beta, const float* x, float* y, int64_t count) {
  const F best = highest_of(x, count);
  F sum{};
  I best_count{};
  for_lanes(count, [&](auto lanes) {
    const F distance = lanes.filled((lanes.load(x) - best) * beta, splat(-kInfinity));
    best_count -= distance == 0;
    sum += distance == 0 ? F{} : exp(distance);
  });
  const float shift =
      __builtin_log1pf(sum_lanes(sum) + static_cast<float>(sum_lanes(best_count) - 1));
  for_lanes(count, [&](auto lanes) { lanes.store(y, (lanes.load(x) - best) * beta - shift); });
}

// The last vector steps back to fit the row, so the lanes that it repeats are left out of the sum.
TENON_KERNEL inline void softmax(const TenonSoftmax& op, const float* x, float* y, int64_t count) {
  float beta = op.beta;
  if (beta <= 0) {
    for_lanes(count, [&](auto lanes) { lanes.store(y, lanes.load(x) * beta); });
    x = y;
    beta = 1;
  }
  if (op.logarithm != 0) return log_softmax(beta, x, y, count);
  const F best = highest_of(x, count);
  const auto weigh = [&, scale = beta * kLog2E](const auto& values) {
    return exp2(lanewise([&](F v) { return (v - best) * scale; }, values));
  };
  if (count < kLanes) {
    const Lanes<true> lanes{0, static_cast<int>(count)};
    const F weights = lanes.filled(weigh(lanes.load(x)), F{});
    return lanes.store(y, weights / sum_lanes(weights));
  }
  const int64_t last = count - kLanes;
  const I repeated = lane_numbers() < static_cast<int32_t>(-count & (kLanes - 1));
  const F last_weights = weigh(load(x + last));
  F sum = repeated ? F{} : last_weights;
  int64_t i = 0;
  for (; i + (kBundleVectors - 1) * kLanes < last; i += kBundleVectors * kLanes) {
    const Bundle weights = weigh(load_bundle(x + i));
    repeat<kBundleVectors>([&](int j) { write(y + i + j * kLanes, weights.parts[j]); });
    sum += (weights.parts[0] + weights.parts[1]) + (weights.parts[2] + weights.parts[3]);
  }
  for (; i < last; i += kLanes) {
    const F weights = weigh(load(x + i));
    write(y + i, weights);
    sum += weights;
  }
  const float factor = 1 / sum_lanes(sum);
  for (i = 0; i < last; i += kLanes) write(y + i, load(y + i) * factor);
  write(y + last, last_weights * factor);
}

// Of add(sum, lanes) over the row, in several chains.
template <class Add>
float sum_row(int64_t count, const Add& add) {
  F sums[4] = {};
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes)
    repeat<4>([&](int j) { sums[j] = add(sums[j], Lanes<false>{i + j * kLanes, kLanes}); });
  for_lanes(count - i, [&](auto lanes) {
    lanes.offset += i;
    sums[0] = add(sums[0], lanes);
  });
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// `scale` and `bias` may be null.
TENON_KERNEL inline void normalize(const TenonNormalize& op, const float* x, const float* scale,
                                   const float* bias, float* y, int64_t count) {
  const auto size = static_cast<float>(count);
  const float mean = op.centred == 0 ? 0 : sum_row(count, [&](F sum, auto lanes) {
                                             return sum + lanes.load(x);
                                           }) / size;
  const float squares = sum_row(count, [&](F sum, auto lanes) {
    const F centred = lanes.filled(lanes.load(x) - mean, F{});
    return fma(centred, centred, sum);
  });
  const F factor = 1 / sqrt(splat(squares / size + op.epsilon));
  for_lanes(count, [&](auto lanes) {
    F value = (lanes.load(x) - mean) * factor;
    if (scale != nullptr) value *= lanes.load(scale);
    if (bias != nullptr) value += lanes.load(bias);
    lanes.store(y, value);
  });
}

}  // namespace tenon::cpu::TENON_ISA
