// Any convolution as a matrix product: a table points each output pixel at its window's taps.
//
// With few input channels a whole line of the window is one segment, and the pixels at a row's ends
// get padded copies of theirs. With few output channels, adjacent pixels are folded into one so
// that they fill the vectors.
#include <algorithm>
#include <cstring>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/multiplier.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxFold = 16;
constexpr int64_t kMaxFoldedTaps = 64;
// Below this a segment's pointers cost more than copies at the edges do.
constexpr size_t kShortPixelBytes = 64;

// The cheapest way along the columns, in vector operations for one row.
std::vector<AxisPlan> plan_columns(const KernelSet& kernels, const Product& product,
                                   const Geometry& geometry, bool may_fold) {
  const Axis& axis = geometry.columns;
  const int64_t outputs = product.filter.outputs;
  const int64_t lines = divide_up(geometry.rows.size * geometry.middle.size,
                                  axis.transposed ? geometry.rows.stride : 1);
  const auto cost = [&](const std::vector<AxisPlan>& plans) {
    double total = 0;
    for (const AxisPlan& plan : plans) {
      const int64_t words =
          lines * divide_up(plan.taps * static_cast<int64_t>(product.input.pixel_bytes()), 4);
      const int64_t vectors = divide_up(plan.fold * outputs, kernels.lanes);
      const int64_t epilogue = plan.fold * outputs < kernels.lanes ? 12 : 4;
      // Each broadcast input and each pointer is shared by all the vectors.
      total += static_cast<double>(plan.count) *
               (static_cast<double>(vectors * (words + epilogue)) +
                0.2 * static_cast<double>(words) + 2.0 * static_cast<double>(lines));
    }
    return total;
  };
  std::vector<AxisPlan> best = axis.phases();
  if (!may_fold || (axis.size - 1) * axis.dilation >= kMaxFoldedTaps) return best;
  for (int64_t fold = 2; fold <= kMaxFold; ++fold) {
    if (axis.out_size % fold != 0 ||
        (axis.transposed ? fold % axis.stride != 0 : fold * axis.stride > kMaxFoldedTaps))
      continue;
    std::vector<AxisPlan> folded{axis.folded(fold)};
    if (cost(folded) < cost(best)) best = std::move(folded);
  }
  return best;
}

class DirectStage {
 public:
  DirectStage(Lowering& lowering, Stage& stage, const Product& product, const Geometry& geometry,
              int64_t groups)
      : kernels_(&lowering.kernels()),
        geometry_(geometry),
        input_(stage.inputs[stage.read(geometry.input_map(product.input), geometry.needs())].map) {
    const bool may_merge = groups == 1 && input_.dense();
    const auto columns = plan_columns(*kernels_, product, geometry,
                                      may_merge && Outlet::can_fold(product.chain, product.result));
    const Map result = geometry.output_map(product.result);
    outlet_.emplace(*kernels_, stage, product.chain, result, columns.front().fold);

    int64_t segments = 0;
    int64_t taps = 1;
    size_t patch_bytes = 0;
    for (Piece& piece : geometry.pieces(columns)) {
      const AxisPlan& plan = piece.columns;
      const bool has_edges = plan.in_first < 0 ||
                             plan.input(plan.count - 1, plan.taps - 1) >= geometry.columns.in_size;
      const bool merged = may_merge && plan.taps > 1 && plan.spacing == 1 &&
                          (!has_edges || input_.pixel_bytes() < kShortPixelBytes);
      const Part& part = add_part(lowering, stage, product, std::move(piece), groups, merged);
      segments = std::max(segments, part.multiplier.matrix().shape().segments);
      if (merged) taps = std::max(taps, part.piece.columns.taps);
      if (merged && has_edges) patch_bytes = std::max<size_t>(patch_bytes, piece_bytes(part.piece));
    }
    padding_ =
        filled(input_.format, taps * input_.channels, static_cast<float>(input_.format.zero));
    inputs_ = stage.reserve<Pointer>(segments * chunk_);
    outputs_ = stage.reserve<Pointer>(outlet_->slots() * chunk_);
    patches_ = stage.reserve<std::byte>(patch_bytes * chunk_);
    stage.cycles += outlet_->cycles() * static_cast<double>(result.elements()) / kernels_->lanes;
    stage.efficient_pixels *= std::ssize(parts_) * columns.front().fold;
  }

  void operator()(const Job& job) const {
    for (const Part& part : parts_) {
      const Piece& piece = part.piece;
      Pointer patch = job[patches_];
      const int64_t total = divide_up(job.rows.size(), piece.rows.out_step) * piece.middle.count *
                            piece.columns.count;
      Chunks chunks(Matrix::balanced_chunk(total, chunk_), [&](int32_t pixels) {
        part.multiplier.multiply(job, 0, job[inputs_], chunk_, pixels,
                                 outlet_->sink(job[outputs_], chunk_));
        patch = job[patches_];
      });
      geometry_.for_lines(piece, job.rows, [&](int64_t y, int64_t x, const auto& line_start) {
        const AxisPlan& plan = piece.columns;
        chunks.add(plan.count, [&](int64_t entry, int64_t first, int64_t count) {
          outlet_->point(job, job[outputs_] + entry, chunk_, y,
                         x + plan.out_first + first * plan.out_step, plan.out_step, count);
          Pointer* table = job[inputs_] + entry;
          for (int64_t line = 0; line < piece.lines(); ++line) {
            const Pointer start = line_start(line, job.inputs[0]);
            for (int64_t tap = 0; tap < (part.merged ? 1 : plan.taps); ++tap, table += chunk_) {
              point_along(*kernels_, table, count, start, input_.pixel_stride,
                          geometry_.columns.in_size, plan.input(first, tap), plan.in_step,
                          const_cast<Pointer>(padding_.data()));
              if (part.merged && start != nullptr)
                patch_edges(plan, table, start, first, count, patch);
            }
          }
        });
      });
      chunks.finish();
    }
  }

 private:
  struct Part {
    Piece piece;
    bool merged;
    Multiplier multiplier;
  };

  const Part& add_part(Lowering& lowering, Stage& stage, const Product& product, Piece piece,
                       int64_t groups, bool merged) {
    const Filter& filter = product.filter;
    const AxisPlan& plan = piece.columns;
    const int64_t channels = input_.channels / groups;
    const Matrix matrix(
        *kernels_, input_.format,
        {groups, plan.fold * filter.outputs / groups, piece.lines() * (merged ? 1 : plan.taps),
         channels * (merged ? plan.taps : 1)},
        filter);
    Matrix::Arrangement arrangement{channels, piece.lines() * plan.taps,
                                    geometry_.kernel_taps(piece)};
    PackedFilter weights(
        stage, product.node, filter, matrix,
        pack_filter(lowering, filter, matrix.packing(filter, std::move(arrangement))));
    chunk_ = std::min(chunk_, matrix.chunk_limit(lowering.machine));
    const bool rectified = lowering.is_rectified(product.node.input(0));
    stage.cycles += Multiplier::cycles(
        matrix, geometry_.images * piece.rows.count * piece.middle.count * plan.count, rectified);
    return parts_.emplace_back(
        Part{std::move(piece), merged, Multiplier(stage, std::move(weights), chunk_, rectified)});
  }

  size_t piece_bytes(const Piece& piece) const {
    return piece.lines() * piece.columns.taps * input_.pixel_stride;
  }

  // Points the pixels whose line crosses an end of the row at padded copies of it.
  void patch_edges(const AxisPlan& plan, Pointer* table, const std::byte* line, int64_t first,
                   int64_t count, Pointer& patch) const {
    const size_t pixel = input_.pixel_stride;
    const auto patched = [&](int64_t i) {
      const int64_t begin = plan.input(first + i, 0);
      const RowRange inside{std::max<int64_t>(begin, 0),
                            std::min(begin + plan.taps, geometry_.columns.in_size)};
      if (inside.size() == plan.taps) return false;
      std::memcpy(patch, padding_.data(), plan.taps * pixel);
      if (!inside.empty()) {
        std::memcpy(patch + (inside.begin - begin) * pixel, line + inside.begin * pixel,
                    inside.size() * pixel);
      }
      table[i] = std::exchange(patch, patch + plan.taps * pixel);
      return true;
    };
    int64_t left = 0;
    while (left < count && patched(left)) ++left;
    for (int64_t right = count - 1; right > left && patched(right);) --right;
  }

  const KernelSet* kernels_;
  Geometry geometry_;
  Map input_;
  std::optional<Outlet> outlet_;
  std::vector<Part> parts_;
  int64_t chunk_ = INT32_MAX;
  std::vector<std::byte> padding_;
  Scratch<Pointer> inputs_;
  Scratch<Pointer> outputs_;
  Scratch<std::byte> patches_;
};

}  // namespace

void add_direct(Lowering& lowering, const Product& product, const Geometry& geometry,
                int64_t groups) {
  Stage stage;
  stage.multiply_accumulates = product.multiply_accumulates();
  stage.run = DirectStage(lowering, stage, product, geometry, groups);
  lowering.add("convolution/" + std::to_string(product.filter.depth), std::move(stage));
}

}  // namespace tenon::cpu
