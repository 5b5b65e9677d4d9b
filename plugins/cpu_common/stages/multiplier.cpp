#include "plugins/cpu_common/stages/multiplier.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::cpu {
namespace {

// So few pixels make a tile too low to hide the latency of its sums.
constexpr int64_t kMostSinglePixels = 2;
// Their weights come from the last cache at best, and nothing hides that.
constexpr double kPerStreamedByte = 0.06;
// The share of a ReLU's results that are not zero, in the wide layers of trained networks.
constexpr double kUsualDensity = 0.35;

bool can_skip(const Matrix& matrix) {
  return matrix.typed().mark != nullptr && !matrix.is_bfloat16() && matrix.shape().groups == 1 &&
         matrix.words() > 0 && matrix.panels().front().panel.narrow == 0;
}

int64_t pieces(const Matrix& matrix) {
  return matrix.shape().segments * divide_up(matrix.depth(), kPieceWords);
}

// Takes the first panels that one call of a skipping kernel should cover.
std::span<const PanelPlace> take_run(const TypedKernels& typed, std::span<const PanelPlace>& rest) {
  const int32_t width = rest.front().panel.vectors;
  int64_t most = kMaxSkippingPanels;
  while (typed.skipping[width][most] == nullptr) --most;
  const int64_t alike =
      std::ranges::partition_point(
          rest, [&](const PanelPlace& place) { return place.panel.vectors == width; }) -
      rest.begin();
  const auto run = rest.first(alike <= most ? alike : divide_up(alike, divide_up(alike, most)));
  rest = rest.subspan(run.size());
  return run;
}

// The skipping kernel's cycles for one pixel.
struct SkippingCost {
  double each_mark = 0;
  double fixed;

  explicit SkippingCost(const Matrix& matrix)
      : fixed(static_cast<double>(matrix.words()) * 1.5 / matrix.kernels().lanes) {
    const double latency = matrix.input().storage == Storage::kInt16 ? 2 : 4;
    for (std::span<const PanelPlace> rest = matrix.panels(); !rest.empty();) {
      const auto run = take_run(matrix.typed(), rest);
      const int64_t vectors = std::ssize(run) * run.front().panel.vectors;
      each_mark +=
          std::max(static_cast<double>(vectors + 2) * matrix.typed().vector_cycles, latency);
      fixed += static_cast<double>(pieces(matrix) * (25 + 2 * vectors) + 2 * vectors);
    }
  }
};

// A matrix unit's cycles, or infinity. It takes whole tiles, two vectors at a time.
double staged_cycles(const Matrix& matrix, int64_t pixels) {
  if (!matrix.suits_staging()) return INFINITY;
  int64_t vectors = 0;
  for (const PanelPlace& place : matrix.panels()) vectors += round_up(place.panel.vectors, 2);
  const int64_t products =
      round_up(pixels, kStagedPixels / 2) * vectors * round_up(matrix.words(), kStagedWords);
  const int64_t copies = matrix.shape().segments * (1 + divide_up(matrix.depth(), kStagedWords));
  return static_cast<double>(products) * matrix.typed().staged_vector_cycles +
         static_cast<double>(pixels * (3 * vectors + 2 * copies) + 300);
}

bool prefers_staging(const Matrix& matrix, int64_t pixels) {
  return matrix.is_bfloat16() || staged_cycles(matrix, pixels) < matrix.cycles(pixels);
}

// An odd number of cache lines, so that a tile's rows fall in different sets.
int64_t staged_row_bytes(const Matrix& matrix) {
  return ((divide_up(matrix.words(), kStagedWords) + 1) | 1) * kStagedWords * 4;
}

}  // namespace

PackedFilter::PackedFilter(Stage& stage, const Node& node, const Filter& filter, Matrix matrix,
                           const Map& packed, Needs batches)
    : matrix_(std::move(matrix)),
      input_(batches ? stage.read(packed, std::move(batches)) : stage.read_whole(packed)),
      scales_(filter.scales(node, matrix_.channels())),
      splits_bias_(filter.splits_bias),
      needs_input_sums_(matrix_.input().storage == Storage::kUint8 &&
                        (matrix_.kernels().byte_weight_zero != 0 || filter.has_byte_offsets())) {
  stage.weight_bytes += matrix_.bytes();
  stage.efficient_pixels = 8 * kPixelGrain;
  stage.max_parts = static_cast<int>(matrix_.panels().size());
}

Multiplier::Multiplier(Stage& stage, PackedFilter weights, int64_t chunk, bool rectified)
    : weights_(std::move(weights)) {
  if (weights_.needs_input_sums()) input_sums_ = stage.reserve<int32_t>(chunk);
  const bool stages = prefers_staging(matrix(), chunk);
  if (stages) {
    staged_rows_ = stage.reserve<std::byte>(round_up(chunk + kStagedPixels, kStagedPixels) *
                                            staged_row_bytes(matrix()));
  }
  if (!can_skip(matrix())) return;
  const SkippingCost cost(matrix());
  const double tiles = matrix().cycles(kPixelGrain) / kPixelGrain;
  auto most_marks = static_cast<int64_t>((tiles - cost.fixed) / cost.each_mark);
  if (!rectified || stages || most_marks < matrix().words() / 4) most_marks = 0;
  const int64_t pixels = most_marks > 0 ? chunk : kMostSinglePixels;
  skipping_ = {
      most_marks, stage.reserve<uint64_t>(pixels * pieces(matrix())),
      stage.reserve<std::byte>(pixels * kMaxSkippingVectors * matrix().kernels().lanes * 4)};
}

double Multiplier::cycles(const Matrix& matrix, int64_t pixels, bool rectified) {
  const double dense =
      prefers_staging(matrix, pixels) ? staged_cycles(matrix, pixels) : matrix.cycles(pixels);
  if (!can_skip(matrix) || (!rectified && pixels > kMostSinglePixels)) return dense;
  const SkippingCost cost(matrix);
  if (pixels <= kMostSinglePixels)
    return std::max(kPerStreamedByte * static_cast<double>(matrix.bytes()),
                    static_cast<double>(pixels) *
                        (cost.fixed + cost.each_mark * static_cast<double>(matrix.words())));
  const double density = 1 - std::pow(1 - kUsualDensity, 4 / matrix.input().bytes);
  return std::min(
      dense, static_cast<double>(pixels) *
                 (cost.fixed + cost.each_mark * density * static_cast<double>(matrix.words())));
}

void Multiplier::multiply(const Job& job, int64_t batch, const Pointer* inputs, size_t stride,
                          int32_t pixels, const Sink& sink) const {
  GemmArgs args = weights_.arguments(job, batch, inputs, stride, pixels, sink);
  const std::span<const PanelPlace> places = matrix().panels(job);
  const auto enter_group = [&](const PanelPlace& place) {
    args.input_offset = place.input_offset;
    if (!input_sums_) return;
    matrix().kernels().sum_inputs(args, matrix().shape().length, job[*input_sums_]);
    args.input_sums = job[*input_sums_];
  };
  enter_group(places.front());
  if (skip_zeros(job, places, args)) return;
  if (staged_rows_ && (pixels >= matrix().typed().least_staged_pixels || matrix().is_bfloat16())) {
    return matrix().typed().staged(
        args, {places.data(), static_cast<int32_t>(places.size()),
               static_cast<int32_t>(matrix().shape().length), job[*staged_rows_],
               static_cast<size_t>(staged_row_bytes(matrix()))});
  }
  for (const PanelPlace& place : places) {
    if (place.input_offset != args.input_offset) enter_group(place);
    args.panel = place.panel;
    args.weights = args.bias + place.offset;
    matrix().typed().gemm[place.panel.narrow != 0 ? 0 : place.panel.vectors](args);
  }
}

// Does nothing and returns false if tiles would be faster.
bool Multiplier::skip_zeros(const Job& job, std::span<const PanelPlace> places,
                            GemmArgs& args) const {
  const bool is_single = args.pixels <= kMostSinglePixels;
  if (!skipping_ || (!is_single && skipping_->most_marks == 0) || !matrix().is_finite(args.bias))
    return false;
  const TypedKernels& typed = matrix().typed();
  const int64_t marks = typed.mark(args, job[skipping_->marks]);
  if (!is_single && marks > skipping_->most_marks * args.pixels) return false;

  while (!places.empty()) {
    const auto run = take_run(typed, places);
    const Panel& first = run.front().panel;
    args.panel = {first.first, run.back().panel.last,
                  static_cast<int32_t>(run.size()) * first.vectors};
    args.weights = args.bias + run.front().offset;
    typed.skipping[first.vectors][run.size()](
        args, {job[skipping_->marks], matrix().panel_stride(first.vectors),
               job[skipping_->partial_sums]});
  }
  return true;
}

}  // namespace tenon::cpu
