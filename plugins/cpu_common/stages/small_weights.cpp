// Cuts 8-bit weights into the steps that SmallWeightArgs describes. Weights that are quantised per
// tensor are mostly small, so nearly every eight inputs take one step.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "plugins/cpu_common/stages/multiplier.hpp"
#include "plugins/cpu_common/stages/pointwise.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kStepInputs = 8;
constexpr int kLargestSum = 127;
// The inputs of a step whose products are summed in 16 bits.
constexpr std::array<std::array<int, 4>, 2> kSummedTogether{{{0, 1, 4, 5}, {2, 3, 6, 7}}};
// Past this many steps for each eight inputs, words are faster.
constexpr double kMostSteps = 1.35;

// One channel's weights for one step.
using Eight = int16_t __attribute__((vector_size(2 * kStepInputs)));

Eight larger(Eight a, Eight b) { return a > b ? a : b; }

// In each place, the largest sum of weights of one sign among those that it is summed with.
Eight reach(Eight weights) {
  const auto sum = [](Eight x) {
    x += __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
    return x + __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6);
  };
  return larger(sum(larger(weights, Eight{})), sum(larger(-weights, Eight{})));
}

// Takes as much from `rest` as one step may hold.
Eight take_share(Eight& rest) {
  Eight share{};
  for (const auto& inputs : kSummedTogether) {
    int16_t lowest = -kLargestSum;
    int16_t highest = kLargestSum;
    for (const int k : inputs) {
      share[k] = std::clamp<int16_t>(rest[k], lowest, highest);
      (share[k] < 0 ? lowest : highest) -= share[k];
    }
  }
  rest -= share;
  return share;
}

// The centred weights of one panel, lane by lane, and how many steps each eight of them take.
class PanelWeights {
 public:
  PanelWeights(const Filter& filter, const Panel& panel, int64_t lanes)
      : channels_(panel.vectors * lanes),
        eights_(divide_up(filter.depth, kStepInputs)),
        values_(channels_ * eights_) {
    std::vector<Eight> reaches(eights_);
    for (int64_t c = 0; c < channels_; ++c) {
      filter.read(panel_channel(panel, lanes, c), row(c));
      for (int64_t i = 0; i < eights_; ++i)
        reaches[i] = larger(reaches[i], reach(values_[c * eights_ + i]));
    }
    for (const Eight& sums : reaches)
      steps_.push_back(divide_up(std::max(sums[0], sums[2]), kLargestSum));
  }

  int16_t* row(int64_t channel) { return reinterpret_cast<int16_t*>(&values_[channel * eights_]); }
  int64_t step_count() const { return std::reduce(steps_.begin(), steps_.end()); }

  // Uses the weights up.
  void write_steps(int32_t* words, uint32_t* offsets) {
    using Bytes = int8_t __attribute__((vector_size(kStepInputs)));
    for (int64_t i = 0; i < eights_; ++i) {
      for (int64_t left = steps_[i]; left > 0; --left, words += 2 * channels_) {
        *offsets++ = static_cast<uint32_t>(i * kStepInputs);
        for (int64_t c = 0; c < channels_; ++c) {
          Eight& rest = values_[c * eights_ + i];
          const auto both = std::bit_cast<std::array<int32_t, 2>>(
              __builtin_convertvector(left == 1 ? rest : take_share(rest), Bytes));
          words[c] = both[0];
          words[channels_ + c] = both[1];
        }
      }
    }
  }

 private:
  int64_t channels_;
  int64_t eights_;
  std::vector<Eight> values_;
  std::vector<int64_t> steps_;
};

struct StepCounts {
  int32_t most = 0;  // of any panel; 0 if there are too many
  int32_t mean = 0;
};

StepCounts count_steps(const Lowering& lowering, const Filter& filter, const Matrix& matrix) {
  const auto count = [&](const Filter& loaded) {
    const auto allowance = kMostSteps * static_cast<double>(divide_up(filter.depth, kStepInputs));
    int64_t most = 0;
    int64_t total = 0;
    for (int seen = 1; const PanelPlace& place : matrix.panels()) {
      const int64_t steps = PanelWeights(loaded, place.panel, matrix.kernels().lanes).step_count();
      most = std::max(most, steps);
      total += steps;
      if (static_cast<double>(total) > allowance * (seen++ + 0.25)) return int64_t{0};
    }
    return most << 32 | divide_up(total, std::ssize(matrix.panels()));
  };
  const int64_t both = measure_filter(lowering, filter, 's', count);
  return {static_cast<int32_t>(both >> 32), static_cast<int32_t>(both)};
}

Map add_narrowing(Lowering& lowering, const Map& words, Format bytes) {
  Stage stage;
  stage.read(words);
  const Map result = stage.outputs.emplace_back(lowering.temporary(words, bytes));
  const int64_t pixel_cycles = 4 + words.channels / 8;
  stage.cycles = static_cast<double>(words.pixels() * pixel_cycles);
  stage.run = [extent = Extent(words), shift = bytes.zero - words.format.zero](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      for (int64_t x = 0; x < extent.width; ++x) {
        const auto* from = reinterpret_cast<const int16_t*>(job.inputs[0].pixel(y, x));
        std::transform(from, from + extent.channels,
                       reinterpret_cast<uint8_t*>(job.outputs[0].pixel(y, x)),
                       [shift](int16_t word) { return static_cast<uint8_t>(word + shift); });
      }
    }
  };
  lowering.add("narrow", std::move(stage));
  return result;
}

}  // namespace

// Each panel holds room for its steps, their count, and their offsets.
std::optional<PixelProduct> small_weight_product(Lowering& lowering, Stage& stage,
                                                 const Product& product, double to_beat) {
  const KernelSet& kernels = lowering.kernels();
  const Filter& filter = product.filter;
  const Tensor x = product.node.input(0);
  if (kernels.small_weights[2] == nullptr || !is_eight_bit(x) || !filter.is_constant() ||
      filter.outputs <= kernels.lanes)
    return std::nullopt;
  const int64_t pixels = product.result.pixels();
  const auto cycles = [&](int64_t steps) {
    const double products =
        0.7 * kernels.typed[Storage::kInt16].vector_cycles * static_cast<double>(4 * steps + 3);
    return static_cast<double>(pixels * divide_up(filter.outputs, kernels.lanes)) * products;
  };
  const int64_t pixel_cycles = 4 + filter.depth / 6;
  const auto narrowing = static_cast<double>(pixels * pixel_cycles);
  if (cycles(divide_up(filter.depth, kStepInputs)) + narrowing >= to_beat) return std::nullopt;

  const Format format{Storage::kUint8, 1, codes_of(x).zero_point - codes_of(x).lowest};
  const auto layout = [&](int64_t steps) {
    const int64_t offset_steps = divide_up(steps + 1, int64_t{2} * kernels.lanes);
    return Matrix(kernels, format, {1, filter.outputs, 1, (steps + offset_steps) * kStepInputs});
  };
  const StepCounts counts = count_steps(lowering, filter, layout(0));
  if (counts.most == 0 || cycles(counts.mean) + narrowing >= to_beat) return std::nullopt;

  const Matrix matrix = layout(counts.most);
  const auto table_offset = [vector_bytes = counts.most * kStepInputs *
                                            kernels.lanes](const PanelPlace& place) {
    return place.offset + place.panel.vectors * vector_bytes;
  };
  const auto pack = [&](const Filter& loaded, Pointer, Pointer packed) {
    for (const PanelPlace& place : matrix.panels()) {
      PanelWeights weights(loaded, place.panel, kernels.lanes);
      for (int64_t c = 0; c < int64_t{place.panel.vectors} * kernels.lanes; ++c) {
        const int64_t sum = std::accumulate(weights.row(c), weights.row(c) + filter.depth, 0);
        matrix.pack_bias(loaded, panel_channel(place.panel, kernels.lanes, c), -format.zero * sum,
                         packed);
      }
      auto* table = reinterpret_cast<uint32_t*>(packed + table_offset(place));
      table[0] = static_cast<uint32_t>(weights.step_count());
      weights.write_steps(reinterpret_cast<int32_t*>(packed + place.offset), table + 1);
    }
  };
  const PackedFilter weights(
      stage, product.node, filter, matrix,
      pack_filter(lowering, filter, {{'S', format.zero}, matrix.bytes(), 0, pack}));
  const auto multiply = [weights, table_offset](const Job& job, int64_t, const Pointer* inputs,
                                                int32_t count, const Sink& sink) {
    GemmArgs args = weights.arguments(job, 0, inputs, 0, count, sink);
    for (const PanelPlace& place : weights.matrix().panels(job)) {
      const auto* table = reinterpret_cast<const uint32_t*>(args.bias + table_offset(place));
      args.panel = place.panel;
      args.weights = args.bias + place.offset;
      weights.matrix().kernels().small_weights[place.panel.vectors](
          args, {table + 1, table[0], place.bytes});
    }
  };
  return PixelProduct{add_narrowing(lowering, product.input, format),
                      matrix.chunk_limit(lowering.machine), cycles(counts.mean), multiply};
}

}  // namespace tenon::cpu
