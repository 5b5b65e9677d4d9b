#include "plugins/cpu_common/grouping.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tenon::cpu {
namespace {

constexpr int kMaxGroupStages = 32;

// Costs in cycles, as measured on Zen 3. They only have to rank the choices.
constexpr double kLeastStripCycles = 4000;
constexpr double kStripOverhead = 150;
constexpr double kStartingThreads = 8000;
constexpr double kHandOver = 2000;       // threads meeting at the end of a group
constexpr double kPerSharedByte = 0.5;   // written by one core and read by another, on another die
constexpr double kPerHaloByte = 1.2;     // the same, where a window kernel waits for each line
constexpr double kPerWeightByte = 0.03;  // what arithmetic does not hide
constexpr double kPerNearByte = 0.02;  // a map that is written, and read back from the second cache
constexpr double kPerFarByte = 0.08;   // the same from further away
constexpr double kPerMemoryByte = 0.25;      // the same from beyond the last cache
constexpr size_t kLastCacheBytes = 4 << 20;  // that one core can count on
constexpr double kCacheShare = 0.7;          // of the second cache, for a group's rings and weights

// Whose caches a group leaves its results in.
enum Spread : uint8_t { kCaller, kBands, kParts, kSpreadCount };

Spread spread_of(const Cut& cut) {
  return cut.parts > 1 ? kParts : cut.bands > 1 ? kBands : kCaller;
}

struct Choice {
  double cycles = INFINITY;
  Cut cut;
  double halo_bytes = 0;  // of its input, that one band reads from its neighbours
  Spread before = kCaller;
};

class Costs {
 public:
  Costs(const Dataflow& flow, const Machine& machine, const Tuning& tuning, int threads)
      : flow_(flow), machine_(machine), tuning_(tuning), threads_(threads) {
    for (const Stage& stage : flow.stages) strips_.push_back(strip_rows(stage, tuning));
  }

  // What it costs to bring a group's input to the threads that read it.
  double exchange(Spread before, const Choice& choice) const {
    const Cut& cut = choice.cut;
    const Stage& stage = flow_.stages[cut.first_stage];
    const Spread after = spread_of(cut);
    const double halo = kPerHaloByte * choice.halo_bytes;
    if (stage.inputs.empty() || (before == after && after != kParts)) return halo;
    const double share = before == kParts && after == kBands ? 0.5 : 1;
    return halo + share * kPerSharedByte * static_cast<double>(stage.inputs.front().map.bytes());
  }

  // Calls consider(choice) for each grid of bands and parts for one stage.
  template <class Consider>
  void alone(int32_t index, const Consider& consider) const {
    const Stage& stage = flow_.stages[index];
    const int64_t blocks = divide_up(stage.rows(), stage.row_block);

    for (int parts = 1; parts <= std::min(threads_, stage.max_parts); ++parts) {
      for (const int64_t bands : {int64_t{1}, std::min<int64_t>(threads_ / parts, blocks)}) {
        const double row_share =
            static_cast<double>(divide_up(blocks, bands)) / static_cast<double>(blocks);
        const double part_share =
            static_cast<double>(divide_up(stage.max_parts, parts)) / stage.max_parts;

        const double own =
            stage.cycles - stage.repeated_cycles + output_traffic(stage, bands * parts);
        const double cycles =
            row_share * (own * part_share + stage.repeated_cycles) +
            part_share * static_cast<double>(stage.weight_bytes) * kPerWeightByte +
            meeting(bands * parts);
        const RowRange middle{stage.rows() * (bands / 2) / bands,
                              stage.rows() * (bands / 2 + 1) / bands};
        consider({cycles,
                  {index, index, static_cast<int>(bands), parts},
                  halo_bytes(stage, middle, bands)});
      }
    }
  }

  // Calls consider(choice) for each valid group of several stages that ends at `last`.
  template <class Consider>
  void fused(int32_t last, int bands, const Consider& consider) const {
    std::vector<std::vector<RowRange>> rows(bands);
    std::vector<double> band_cycles(bands);
    double footprint = 0;
    double ring_traffic = 0;  // in bytes
    size_t scratch = 0;
    int32_t latest_start =
        last;  // bands may overlap only in rings, whose writers are all in the group
    for (int32_t first = last; first >= 0 && last - first < kMaxGroupStages; --first) {
      const Stage& stage = flow_.stages[first];
      if (!joins(first, last)) return;
      const bool is_sink = flow_.is_sink(first, last);
      bool overlaps = false;
      for (int64_t reached = 0, band = 0; band < bands; ++band) {
        const RowRange range =
            flow_.band_rows(first, last, static_cast<int>(band), bands, rows[band]);
        rows[band].push_back(range);
        if (range.empty()) continue;
        overlaps = overlaps || range.begin < reached;
        reached = std::max(reached, range.end);
        const double share = static_cast<double>(range.size()) / static_cast<double>(stage.rows());
        band_cycles[band] +=
            share * (stage.cycles + (is_sink ? output_traffic(stage, bands) : 0)) +
            static_cast<double>(divide_up(range.size(), strips_[first])) * kStripOverhead +
            static_cast<double>(stage.weight_bytes) * kPerWeightByte;
      }
      for (const Map& output : stage.outputs) {
        const Lifetime& lifetime = flow_.lifetimes[output.buffer];
        if (overlaps && (lifetime.last > last || lifetime.rows < 0)) return;
        if (overlaps) latest_start = std::min(latest_start, lifetime.first);
      }
      if (!is_sink) ring_traffic += static_cast<double>(stage.outputs.front().bytes());
      footprint += static_cast<double>(stage.weight_bytes) + ring_bytes(first, last);
      scratch = std::max(scratch, stage.scratch_bytes);
      if (first == last) continue;
      const double room = kCacheShare * static_cast<double>(machine_.l2_bytes);
      const double total = footprint + static_cast<double>(scratch);
      if (tuning_.strip_rows <= 0 && total > kLastCacheBytes) return;
      // Rings too large for the second cache still keep a large picture out of memory.
      const double spills = total > room ? ring_traffic * kPerFarByte / bands : 0;
      if (first > latest_start) continue;
      consider({*std::ranges::max_element(band_cycles) + spills + meeting(bands),
                {first, last, bands, 1},
                halo_bytes(stage, rows[bands / 2].back(), bands)});
    }
  }

 private:
  static double halo_bytes(const Stage& stage, RowRange band, int64_t bands) {
    if (bands == 1 || stage.inputs.empty()) return 0;
    const Stage::Input& input = stage.inputs.front();
    const int64_t rows =
        std::max<int64_t>(input.rows_for(band).size() - divide_up(input.map.rows, bands), 0);
    return static_cast<double>(rows * input.map.width * input.map.pixel_bytes());
  }

  double meeting(int64_t tasks) const {
    return threads_ == 1 ? 0 : tasks > 1 ? kHandOver : kHandOver / 2;
  }

  double output_traffic(const Stage& stage, int64_t tasks) const {
    const auto bytes = static_cast<double>(stage.outputs.front().bytes());
    const bool is_near =
        bytes / static_cast<double>(tasks) <= static_cast<double>(machine_.l2_bytes) / 4;
    return bytes * (is_near                                                ? kPerNearByte
                    : stage.outputs.front().bytes() <= kLastCacheBytes / 2 ? kPerFarByte
                                                                           : kPerMemoryByte);
  }

  // Whether the stages after it in the group can take the stage's rows a strip at a time.
  bool joins(int32_t index, int32_t last) const {
    const int64_t rows = flow_.stages[index].rows();
    return std::ranges::all_of(flow_.out_of[index], [&](const Edge& edge) {
      if (edge.consumer > last) return true;
      return edge.input->map.rows == rows &&
             (rows <= 8 || edge.input->rows_for({0, 1}).size() < rows);
    });
  }

  double ring_bytes(int32_t index, int32_t last) const {
    const Stage& stage = flow_.stages[index];
    int64_t rows = strips_[index];
    for (const Edge& edge : flow_.out_of[index]) {
      if (edge.consumer > last) continue;
      const int64_t all = flow_.stages[edge.consumer].rows();
      const int64_t begin = std::max<int64_t>(all - strips_[edge.consumer], 0) / 2;
      const RowRange strip{begin, std::min(begin + strips_[edge.consumer], all)};
      rows = std::max(rows, edge.input->rows_for(strip).size() + strips_[index] / 2);
    }
    const Map& output = stage.outputs.front();
    return static_cast<double>(std::min(rows, output.rows) * output.width *
                               static_cast<int64_t>(output.pixel_bytes()));
  }

  const Dataflow& flow_;
  const Machine& machine_;
  const Tuning& tuning_;
  int threads_;
  std::vector<int64_t> strips_;
};

struct Path {
  double cycles;
  std::vector<Cut> cuts;
};

Path cheapest_path(const Dataflow& flow, const Machine& machine, const Tuning& tuning,
                   int threads) {
  const Costs costs(flow, machine, tuning, threads);
  const auto count = static_cast<int32_t>(flow.stages.size());
  // best[s] is the cheapest way through the first s stages, and its last cut, for each spread.
  std::vector<std::array<Choice, kSpreadCount>> best(count + 1);
  best[0][kCaller].cycles = 0;
  for (int32_t last = 0; last < count; ++last) {
    const auto consider = [&](const Choice& choice) {
      const Cut& cut = choice.cut;
      Choice& holder = best[last + 1][spread_of(cut)];
      for (const Spread before : {kCaller, kBands, kParts}) {
        // When strips are forced, so are the fewest groups and the most tasks.
        const double forced = cut.bands * cut.parts > 1 || threads == 1 ? 1 : 3;
        const double cycles =
            best[cut.first_stage][before].cycles +
            (tuning.strip_rows > 0 ? forced : choice.cycles + costs.exchange(before, choice));
        if (cycles < holder.cycles) holder = {cycles, cut, 0, before};
      }
    };
    costs.alone(last, consider);
    costs.fused(last, threads, consider);
    if (threads > 1) costs.fused(last, 1, consider);
  }
  const Choice* choice = std::ranges::min_element(best[count], {}, &Choice::cycles);
  Path path{choice->cycles, {}};
  for (int32_t end = count; end > 0; choice = &best[end][choice->before]) {
    path.cuts.push_back(choice->cut);
    end = choice->cut.first_stage;
  }
  std::ranges::reverse(path.cuts);
  return path;
}

}  // namespace

int64_t strip_rows(const Stage& stage, const Tuning& tuning) {
  if (tuning.strip_rows > 0) return round_up(tuning.strip_rows, stage.row_block);
  const auto rows = static_cast<double>(stage.rows());
  const auto worthwhile = static_cast<int64_t>(
      std::min(rows, std::ceil(rows * kLeastStripCycles / (stage.cycles + 1))));
  return round_up(
      std::max(divide_up(stage.efficient_pixels, stage.outputs.front().width), worthwhile),
      stage.row_block);
}

std::vector<Cut> choose_cuts(const Dataflow& flow, const Machine& machine, const Tuning& tuning,
                             int threads) {
  Path shared = cheapest_path(flow, machine, tuning, threads);
  if (threads == 1 || tuning.strip_rows > 0 || shared.cycles > 100 * kStartingThreads)
    return std::move(shared.cuts);
  Path alone = cheapest_path(flow, machine, tuning, 1);
  return std::move((alone.cycles < shared.cycles + kStartingThreads ? alone : shared).cuts);
}

}  // namespace tenon::cpu
