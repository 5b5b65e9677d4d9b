// An enlargement followed by a search for each pixel's best channel, as ends a segmentation
// network.
//
// Where the pixels that are blended all have the same clear winner, so has the blend. Only the
// others, near the edges of regions, are computed.
#include <algorithm>
#include <cmath>

#include "plugins/cpu_common/stages/resampler.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kLeastEnlargement = 3;
constexpr int32_t kUnclear = -1;
// How far the weights' sum may be from 1, and, well above that and the roundings of a blend, the
// share of a pixel's largest value by which a clear winner leads.
constexpr float kWeightTolerance = 1e-5F;
constexpr float kClearShare = 1e-3F;

bool takes_means(const Resampling& axis) {
  for (int64_t i = 0; i < axis.size; ++i) {
    float sum = 0;
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const float weight = axis.weights[tap * axis.size + i];
      if (!(weight >= 0)) return false;
      sum += weight;
    }
    if (std::abs(sum - 1) > kWeightTolerance) return false;
  }
  return true;
}

struct ResizedSearchStage {
  Resampler resampler;
  TenonArgReduce op;
  Epilogue rounding;
  float least_lead;  // that survives `rounding`
  Scratch<int32_t> winners;
  Scratch<int32_t> unclear;
  Scratch<int32_t> found;
  Scratch<Pointer> inputs;
  Scratch<float> weights;
  Scratch<Pointer> outputs;
  Scratch<std::byte> blends;

  int32_t clear_winner(const float* pixel) const {
    const float sign = op.kind == TENON_REDUCE_MIN ? -1 : 1;
    int32_t winner = 0;
    float best = -INFINITY;
    float second = -INFINITY;
    float size = 0;
    for (int32_t c = 0; c < resampler.input().channels; ++c) {
      const float value = sign * pixel[c];
      winner = value > best ? c : winner;
      second = std::max(second, std::min(best, value));
      best = std::max(best, value);
      size = std::isnan(value) ? INFINITY : std::max(size, std::abs(value));
    }
    return best - second > least_lead + kClearShare * size ? winner : kUnclear;
  }

  void search_unclear(const Job& job, Pointer line, int32_t count, int32_t* results) const {
    const Resampling& columns = resampler.columns();
    const Map& input = resampler.input();
    for (int64_t tap = 0, entry = 0; tap < columns.taps; ++tap) {
      for (int32_t i = 0; i < count; ++i, ++entry) {
        const int64_t at = tap * columns.size + job[unclear][i];
        job[inputs][entry] = line + columns.sources[at] * input.channels * sizeof(float);
        job[weights][entry] = columns.weights[at];
      }
    }
    const KernelSet& kernels = resampler.kernels();
    const auto channels = static_cast<int32_t>(input.channels);
    kernels.sequence(job[outputs], job[blends], static_cast<ptrdiff_t>(input.pixel_bytes()), count);
    kernels.stream({job[inputs],
                    job[weights],
                    static_cast<size_t>(count),
                    columns.taps,
                    count,
                    channels,
                    Storage::kFloat,
                    0,
                    {rounding, job[outputs]}});
    kernels.arg_reduce({job[blends], count, channels, 1, rounding.storage,
                        op.kind == TENON_REDUCE_MIN, op.last != 0, job[found]});
    for (int32_t i = 0; i < count; ++i) results[job[unclear][i]] = job[found][i];
  }

  void operator()(const Job& job) const {
    const Resampling& columns = resampler.columns();
    resampler.for_lines(job, [&](Resampler::Elements line, int64_t y, int64_t x) {
      int32_t* const winner = job[winners];
      for (int64_t i = 0; i < columns.in_size; ++i)
        winner[i] = clear_winner(reinterpret_cast<const float*>(line.data) +
                                 i * resampler.input().channels);
      auto* results = reinterpret_cast<int32_t*>(job.outputs[0].pixel(y, x));
      const int32_t* sources = columns.sources.data();
      const int64_t size = columns.size;
      int32_t count = 0;
      for (int32_t i = 0; i < size; ++i) {
        const int32_t first = winner[sources[i]];
        results[i] = first;
        if (first == kUnclear || first != winner[sources[size + i]]) job[unclear][count++] = i;
      }
      if (count > 0) search_unclear(job, line.data, count, results);
    });
  }
};

}  // namespace

bool add_resized_search(Lowering& lowering, const Node& resize) {
  const Tensor x = resize.input(0);
  const std::optional<int32_t> reader = lowering.sole_reader(resize.output());
  if (!reader || x.rank() != 4 || !resize.input(2) || !resize.input(4)) return false;
  const Node search = lowering.graph.node(*reader);
  if (search.op() != TENON_OP_ARG_REDUCE || search.attributes<TenonArgReduce>().axis != 3)
    return false;
  const Resampling columns(lowering.graph, resize, 1);
  if (columns.taps != 2 || columns.size < kLeastEnlargement * columns.in_size ||
      !takes_means(columns) || (!is_real(x) && !takes_means({lowering.graph, resize, 0})))
    return false;

  lowering.absorb(*reader);
  const Map input = lowering.dense_input(x);
  const numerics::Codes codes = codes_of(x);
  Stage stage;
  Resampler resampler(lowering, stage, resize, input);
  const Map result = stage.outputs.emplace_back(lowering.output(search.output(), Stores::kDense));
  stage.cycles +=
      static_cast<double>(result.rows * (3 * input.width * input.channels + 10 * result.width));
  stage.run = ResizedSearchStage{std::move(resampler),
                                 search.attributes<TenonArgReduce>(),
                                 {.storage = input.format.storage,
                                  .low = static_cast<float>(codes.lowest - codes.zero_point),
                                  .high = static_cast<float>(codes.highest - codes.zero_point),
                                  .zero = input.format.zero},
                                 is_real(x) ? 0x1p-100F : 1,
                                 stage.reserve<int32_t>(columns.in_size),
                                 stage.reserve<int32_t>(columns.size),
                                 stage.reserve<int32_t>(columns.size),
                                 stage.reserve<Pointer>(2 * columns.size),
                                 stage.reserve<float>(2 * columns.size),
                                 stage.reserve<Pointer>(columns.size),
                                 stage.reserve<std::byte>(columns.size * input.pixel_bytes())};
  lowering.add("resized-search", std::move(stage));
  return true;
}

}  // namespace tenon::cpu
