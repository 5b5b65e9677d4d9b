// 3x3 convolution by Winograd's F(m x m, 3 x 3): (m + 2)^2 products in place of 9 m^2.
//
// A block of tiles is transformed once. Each panel of output channels then takes one matrix product
// for each of the (m + 2)^2 positions, and is transformed back into the epilogue.
#include <algorithm>
#include <array>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/multiplier.hpp"
#include "plugins/cpu_common/stages/winograd_weights.hpp"

namespace tenon::cpu {
namespace {

struct Tiling {
  int m;
  int n = m + 2;
  int positions = n * n;
  int64_t columns = 0;  // tiles across and, in one image, down
  int64_t rows = 0;
  int64_t block = 0;  // tiles at a time
  Matrix matrix;
  double transform_cycles = 0;
  double cycles = 0;

  Tiling(const Machine& machine, const KernelSet& kernels, const Product& product,
         const Geometry& geometry, int m)
      : m(m),
        columns(divide_up(geometry.columns.out_size, m)),
        rows(divide_up(geometry.rows.out_size, m)),
        matrix(kernels, is_real(product.node.input(0)) ? Format{} : Format{Storage::kInt16, 2},
               {1, product.filter.outputs, 1, product.input.channels}, positions) {
    const int64_t tiles = geometry.images * rows * columns;
    const int64_t tile_bytes = positions * matrix.words() * 4;
    const bool weights_stay = matrix.bytes() <= machine.l2_bytes / 2;
    const auto room = static_cast<int64_t>(machine.l2_bytes / (weights_stay ? 6 : 2));
    block = std::clamp<int64_t>(room / tile_bytes / 12 * 12, weights_stay ? 12 : 24, 48);
    const int64_t blocks = std::max<int64_t>((tiles + block / 2) / block, 1);
    const double lanes = kernels.lanes;
    const double vector_cycles = positions * (1.4 + 0.2 * m);
    transform_cycles = static_cast<double>(tiles) *
                       std::ceil(static_cast<double>(matrix.words()) / lanes) * vector_cycles;
    const double products = static_cast<double>(blocks * positions) *
                            (matrix.cycles(divide_up(tiles, blocks)) +
                             40.0 * static_cast<double>(matrix.panels().size()));
    cycles = streaming(machine, products, blocks, matrix.bytes()) + transform_cycles +
             static_cast<double>(tiles) *
                 std::ceil(static_cast<double>(matrix.channels()) / lanes) * vector_cycles;
  }

  // Arithmetic mostly hides the reading of weights that do not stay in cache, unless that is
  // slower.
  static double streaming(const Machine& machine, double arithmetic, int64_t passes, size_t bytes) {
    if (bytes <= machine.l2_bytes / 2) return arithmetic;
    const double reading =
        static_cast<double>(bytes) * (0.16 + 0.06 * static_cast<double>(passes - 1));
    return std::max(arithmetic, reading) + 0.3 * std::min(arithmetic, reading);
  }
};

class WinogradStage {
 public:
  WinogradStage(Lowering& lowering, Stage& stage, const Product& product, const Geometry& geometry,
                const Tiling& tiling)
      : kernels_(&lowering.kernels()),
        geometry_(geometry),
        tiling_(tiling),
        input_(stage.inputs[stage.read(product.input, geometry.needs())].map),
        weights_(stage, product.node, product.filter, tiling.matrix,
                 pack_winograd(lowering, product.filter, tiling.matrix, tiling.m,
                               product.input.format.zero)),
        outlet_(*kernels_, stage, product.chain, product.result),

        padding_(filled(input_.format, input_.channels, static_cast<float>(input_.format.zero))),
        capacity_(tiling.block * 3 / 2),
        input_stride_(round_up(tiling.matrix.words(), kernels_->lanes) * 4),
        product_stride_(int64_t{4} * tiling.matrix.panels().front().panel.vectors *
                        kernels_->lanes),
        input_layer_(layer_bytes(input_stride_)),
        product_layer_(layer_bytes(product_stride_)),
        transformed_(stage.reserve<std::byte>(input_layer_ * tiling.positions)),
        products_(stage.reserve<std::byte>(product_layer_ * tiling.positions)),
        columns_(stage.reserve<Pointer>(tiling.n * (capacity_ * tiling.m + 2))),
        tables_(stage.reserve<Pointer>(2 * capacity_)),
        outputs_(stage.reserve<Pointer>(outlet_.slots() * capacity_ * tiling.m * tiling.m)),
        dump_(stage.reserve<std::byte>(product.filter.outputs * sizeof(float))) {}

  void operator()(const Job& job) const {
    const int64_t image_rows = geometry_.rows.out_size;
    const auto next_row = [&](int64_t y) {
      return std::min(y + tiling_.m, round_up(y + 1, image_rows));
    };
    int64_t tiles = 0;
    for (int64_t y = job.rows.begin; y < job.rows.end; y = next_row(y)) tiles += tiling_.columns;
    const int64_t blocks = std::max<int64_t>((tiles + tiling_.block / 2) / tiling_.block, 1);
    Chunks chunks(std::min(divide_up(tiles, blocks), capacity_),
                  [&](int32_t count) { finish_block(job, count); });
    for (int64_t y = job.rows.begin; y < job.rows.end; y = next_row(y)) {
      chunks.add(tiling_.columns, [&](int64_t entry, int64_t first, int64_t count) {
        transform_inputs(job, y, entry, first, count);
        point_outputs(job, {y, next_row(y)}, entry, first, count);
      });
    }
    chunks.finish();
  }

 private:
  // An odd number of cache lines, so that a tile's positions fall in different sets.
  int64_t layer_bytes(int64_t tile_bytes) const {
    return (divide_up(tile_bytes * capacity_, 64) | 1) * 64;
  }

  size_t output_stride() const { return capacity_ * tiling_.m * tiling_.m; }

  const WinogradKernels& transforms() const {
    return kernels_->typed[input_.format.storage].winograd[tiling_.m / 2 - 1];
  }

  void transform_inputs(const Job& job, int64_t y, int64_t entry, int64_t first,
                        int64_t count) const {
    const Axis& rows = geometry_.rows;
    const int64_t image = y / rows.out_size;
    const int64_t top = y - image * rows.out_size - rows.pad;
    // Rows that only the tile's unused outputs would read may not be computed.
    const int64_t bottom = std::min(rows.in_size, rows.out_size - rows.pad + 2);
    const int64_t width = count * tiling_.m + 2;
    for (int64_t i = 0; i < tiling_.n; ++i) {
      const Pointer line = top + i >= 0 && top + i < bottom
                               ? job.inputs[0].row(image * rows.in_size + top + i)
                               : nullptr;
      point_along(*kernels_, job[columns_] + i * width, width, line, input_.pixel_stride,
                  geometry_.columns.in_size, first * tiling_.m - geometry_.columns.pad, 1,
                  const_cast<Pointer>(padding_.data()));
    }
    transforms().input({job[columns_], static_cast<size_t>(width), static_cast<int32_t>(count),
                        static_cast<int32_t>(input_.channels),
                        job[transformed_] + entry * input_stride_,
                        static_cast<size_t>(input_layer_), static_cast<size_t>(input_stride_)});
  }

  void point_outputs(const Job& job, RowRange rows, int64_t entry, int64_t first,
                     int64_t count) const {
    const int64_t m = tiling_.m;
    for (int64_t i = 0; i < m; ++i) {
      Pointer* table = job[outputs_] + (i * capacity_ + entry) * m;
      const int64_t used =
          i < rows.size() ? std::min(count * m, geometry_.columns.out_size - first * m) : 0;
      if (used > 0) outlet_.point(job, table, output_stride(), rows.begin + i, first * m, 1, used);
      outlet_.discard(table + used, output_stride(), count * m - used, job[dump_]);
    }
  }

  void finish_block(const Job& job, int32_t tiles) const {
    static constexpr std::array<int32_t, 4 * kMaxLanes> kNoBias{};
    const Matrix& matrix = tiling_.matrix;
    const bool is_float = input_.format.storage == Storage::kFloat;
    const std::byte* packed = weights_.packed(job);
    Pointer* inputs = job[tables_];
    Pointer* outputs = inputs + capacity_;
    kernels_->sequence(inputs, job[transformed_], input_stride_, tiles);

    GemmArgs args =
        matrix.arguments(packed, inputs, 0, tiles, {{.storage = Storage::kInt32}, outputs});
    args.bias = reinterpret_cast<const std::byte*>(kNoBias.data());
    const TypedKernels& typed = kernels_->typed[is_float ? Storage::kFloat : Storage::kInt16];
    for (const PanelPlace& place : matrix.panels(job)) {
      const Panel& panel = place.panel;
      args.panel = {0, panel.last - panel.first, panel.vectors, 0};
      const size_t layer_bytes = place.bytes / tiling_.positions;
      for (int64_t position = 0; position < tiling_.positions; ++position) {
        args.input_offset = position * input_layer_;
        args.weights = packed + place.offset + position * layer_bytes;
        kernels_->sequence(outputs, job[products_] + position * product_layer_, product_stride_,
                           tiles);
        typed.gemm[panel.vectors](args);
      }
      transforms().output({job[products_], static_cast<size_t>(product_layer_),
                           static_cast<size_t>(product_stride_), tiles,
                           static_cast<int32_t>(capacity_ * tiling_.m), panel, packed,
                           weights_.scaling(packed), outlet_.sink(job[outputs_], output_stride())});
    }
  }

  const KernelSet* kernels_;
  Geometry geometry_;
  Tiling tiling_;
  Map input_;
  PackedFilter weights_;
  Outlet outlet_;

  std::vector<std::byte> padding_;
  int64_t capacity_;  // tiles
  int64_t input_stride_;
  int64_t product_stride_;
  int64_t input_layer_;
  int64_t product_layer_;
  Scratch<std::byte> transformed_;
  Scratch<std::byte> products_;
  Scratch<Pointer> columns_;
  Scratch<Pointer> tables_;
  Scratch<Pointer> outputs_;
  Scratch<std::byte> dump_;
};

bool is_valid(const Lowering& lowering, const Product& product, const Geometry& geometry) {
  const auto is_plain = [](const Axis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && !axis.transposed;
  };
  const Tensor x = product.node.input(0);
  const Filter& filter = product.filter;
  const int lanes = lowering.kernels().lanes;
  return x.rank() == 4 && is_plain(geometry.rows) && is_plain(geometry.columns) &&
         filter.outputs >= lanes &&
         (is_real(x) ? x.dim(-1) >= lanes : is_codes(x) && is_eight_bit(x)) && filter.is_constant();
}

}  // namespace

bool add_winograd(Lowering& lowering, const Product& product, const Geometry& geometry) {
  if (lowering.tuning.winograd == 0 || !is_valid(lowering, product, geometry)) return false;
  const Machine& machine = lowering.machine;
  const Filter& filter = product.filter;
  const KernelSet& kernels = lowering.kernels();
  const Matrix direct(kernels, product.input.format, {1, filter.outputs, 9, product.input.channels},
                      filter);
  const int64_t pixels = product.result.pixels();
  const double direct_cycles =
      Multiplier::cycles(direct, pixels, lowering.is_rectified(product.node.input(0)));
  double least = Tiling::streaming(machine, direct_cycles,
                                   divide_up(pixels, direct.chunk_limit(machine)), direct.bytes());
  const int64_t largest = is_real(product.node.input(0)) ? 6 : largest_exact_tile(lowering, filter);
  std::optional<Tiling> best;
  for (int m = 2; m <= largest; m += 2) {
    Tiling tiling(machine, kernels, product, geometry, m);
    if (lowering.tuning.winograd > 0 ? m > lowering.tuning.winograd : tiling.cycles >= least)
      continue;
    least = tiling.cycles;
    best = std::move(tiling);
  }
  if (!best) return false;

  Stage stage;
  stage.row_block = best->m;
  stage.image_rows = geometry.rows.out_size;

  stage.cycles = best->cycles;
  stage.repeated_cycles = best->transform_cycles;

  stage.multiply_accumulates = product.multiply_accumulates();
  stage.run = WinogradStage(lowering, stage, product, geometry, *best);
  stage.efficient_pixels = best->block * best->m * best->m;
  lowering.add("winograd" + std::to_string(best->m) + "/" + std::to_string(filter.depth),
               std::move(stage));
  return true;
}

}  // namespace tenon::cpu
