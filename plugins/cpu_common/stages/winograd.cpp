// Convolution by Winograd's method, which along an axis takes m + r - 1 products for m outputs of r
// taps. It serves square windows of 3 to 5 taps, those twice as wide with a stride of 2, and
// windows of one column or of a single axis.
//
// A block of tiles is transformed once. Each panel of output channels then takes one matrix product
// for each position, and is transformed back into the epilogue.
#include <algorithm>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/multiplier.hpp"
#include "plugins/cpu_common/stages/polyphase.hpp"
#include "plugins/cpu_common/stages/winograd_weights.hpp"

namespace tenon::cpu {
namespace {

struct Tiling {
  WinogradTile tile;
  int positions = tile.positions();
  int64_t columns = 0;  // tiles across and, in one image, down
  int64_t rows = 0;
  int64_t block = 0;  // tiles at a time
  Matrix matrix;
  double transform_cycles = 0;
  double cycles = 0;

  Tiling(const Machine& machine, const KernelSet& kernels, const Product& product,
         const Geometry& geometry, const WinogradTile& tile)
      : tile(tile),
        columns(divide_up(geometry.columns.out_size, tile.columns.outputs)),
        rows(divide_up(geometry.rows.out_size, tile.rows.outputs)),
        matrix(kernels, is_real(product.node.input(0)) ? Format{} : Format{Storage::kInt16, 2},
               {1, product.filter.outputs, 1, product.input.channels}, positions) {
    const int64_t tiles = geometry.images * rows * columns;
    const int64_t tile_bytes = positions * matrix.words() * 4;
    const bool weights_stay = matrix.bytes() <= machine.l2_bytes / 2;
    const auto room = static_cast<int64_t>(machine.l2_bytes / (weights_stay ? 6 : 2));
    block = std::clamp<int64_t>(room / tile_bytes / 12 * 12, weights_stay ? 12 : 24,
                                tile.is_column() ? 96 : 48);
    const int64_t blocks = std::max<int64_t>((tiles + block / 2) / block, 1);
    const double lanes = kernels.lanes;
    const double vector_cycles =
        positions * (tile.is_column() ? 2 : 1.0 + 0.2 * tile.rows.points());
    transform_cycles = static_cast<double>(tiles) *
                       std::ceil(static_cast<double>(matrix.words()) / lanes) * vector_cycles;
    const double products = static_cast<double>(blocks * positions) *
                            (matrix.cycles(divide_up(tiles, blocks)) +
                             15.0 * static_cast<double>(matrix.panels().size()));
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
                const Tiling& tiling, const std::vector<int64_t>& weight_order)
      : kernels_(&lowering.kernels()),
        geometry_(geometry),
        tiling_(tiling),
        input_(stage.inputs[stage.read(geometry.input_map(product.input), geometry.needs())].map),
        weights_(stage, product.node, product.filter, tiling.matrix,
                 pack_winograd(lowering, product.filter, tiling.matrix, tiling.tile,
                               product.input.format.zero, weight_order)),
        outlet_(*kernels_, stage, product.chain, geometry.output_map(product.result)),

        padding_(filled(input_.format, input_.channels, static_cast<float>(input_.format.zero))),
        capacity_(tiling.block * 3 / 2),
        input_stride_(round_up(tiling.matrix.words(), kernels_->lanes) * 4),

        input_layer_(layer_bytes(input_stride_)),
        product_layer_(layer_bytes(size_t{4} * tiling.matrix.panels().front().panel.vectors *
                                   kernels_->lanes)),
        transformed_(stage.reserve<std::byte>(input_layer_ * tiling.positions)),
        products_(stage.reserve<std::byte>(product_layer_ * tiling.positions)),
        columns_(stage.reserve<Pointer>(tiling.tile.rows.points() * input_width(capacity_))),

        outputs_(stage.reserve<Pointer>(outlet_.slots() * output_stride())),
        dump_(stage.reserve<std::byte>(product.filter.outputs * sizeof(float))) {}

  void operator()(const Job& job) const {
    const int64_t image_rows = geometry_.rows.out_size;
    const auto next_row = [&](int64_t y) {
      return std::min(y + tiling_.tile.rows.outputs, round_up(y + 1, image_rows));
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
  size_t layer_bytes(size_t tile_bytes) const {
    return ((tile_bytes * capacity_ + kLineBytes - 1) / kLineBytes | 1) * kLineBytes;
  }

  size_t output_stride() const { return capacity_ * tiling_.tile.pixels(); }
  int64_t input_width(int64_t tiles) const {
    return tiles * tiling_.tile.columns.outputs + tiling_.tile.columns.taps - 1;
  }

  const WinogradKernels& transforms() const {
    const TypedKernels& typed = kernels_->typed[input_.format.storage];
    const WinogradAxis& rows = tiling_.tile.rows;
    return (tiling_.tile.is_column() ? typed.column_winograd
                                     : typed.winograd[rows.points()])[rows.outputs];
  }

  void transform_inputs(const Job& job, int64_t y, int64_t entry, int64_t first,
                        int64_t count) const {
    const Axis& rows = geometry_.rows;
    const int64_t image = y / rows.out_size;
    const int64_t top = y - image * rows.out_size - rows.pad;
    // Rows that only the tile's unused outputs would read may not be computed.
    const int64_t bottom = std::min(rows.in_size, rows.out_size - rows.pad + rows.size - 1);
    const int64_t width = input_width(count);
    for (int64_t i = 0; i < tiling_.tile.rows.points(); ++i) {
      const Pointer line = top + i >= 0 && top + i < bottom
                               ? job.inputs[0].row(image * rows.in_size + top + i)
                               : nullptr;
      point_along(*kernels_, job[columns_] + i * width, width, line, input_.pixel_stride,
                  geometry_.columns.in_size,
                  first * tiling_.tile.columns.outputs - geometry_.columns.pad, 1,
                  const_cast<Pointer>(padding_.data()));
    }
    transforms().input({job[columns_], static_cast<size_t>(width), static_cast<int32_t>(count),
                        static_cast<int32_t>(input_.channels),
                        job[transformed_] + entry * input_stride_, input_layer_, input_stride_});
  }

  void point_outputs(const Job& job, RowRange rows, int64_t entry, int64_t first,
                     int64_t count) const {
    const int64_t m = tiling_.tile.rows.outputs;
    if (tiling_.tile.is_column()) return point_columns(job, rows, entry, first, count);
    for (int64_t i = 0; i < m; ++i) {
      Pointer* table = job[outputs_] + (i * capacity_ + entry) * m;
      const int64_t used =
          i < rows.size() ? std::min(count * m, geometry_.columns.out_size - first * m) : 0;
      if (used > 0) outlet_.point(job, table, output_stride(), rows.begin + i, first * m, 1, used);
      outlet_.discard(table + used, output_stride(), count * m - used, job[dump_]);
    }
  }

  void point_columns(const Job& job, RowRange rows, int64_t entry, int64_t first,
                     int64_t count) const {
    const int64_t m = tiling_.tile.rows.outputs;
    for (int64_t i = 0; i < count; ++i) {
      Pointer* table = job[outputs_] + (entry + i) * m;
      for (int64_t y = rows.begin; y < rows.end; ++y)
        outlet_.point(job, table++, output_stride(), y, first + i, 1, 1);
      outlet_.discard(table, output_stride(), m - rows.size(), job[dump_]);
    }
  }

  void finish_block(const Job& job, int32_t tiles) const {
    const Matrix& matrix = tiling_.matrix;
    const std::byte* packed = weights_.packed(job);
    for (const PanelPlace& place : matrix.panels(job)) {
      matrix.typed().layered[place.panel.vectors](
          {job[transformed_], input_layer_, input_stride_, packed + place.offset, job[products_],
           product_layer_, tiling_.positions, static_cast<int32_t>(matrix.depth()), tiles});
      transforms().output({job[products_], product_layer_, tiles,
                           static_cast<int32_t>(capacity_ * tiling_.tile.columns.outputs),
                           place.panel, packed, weights_.scaling(packed),
                           outlet_.sink(job[outputs_], output_stride())});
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
  size_t input_stride_;

  size_t input_layer_;
  size_t product_layer_;
  Scratch<std::byte> transformed_;
  Scratch<std::byte> products_;
  Scratch<Pointer> columns_;

  Scratch<Pointer> outputs_;
  Scratch<std::byte> dump_;
};

// Smallest first.
std::vector<WinogradTile> valid_tiles(const Lowering& lowering, const Product& product,
                                      const Geometry& geometry) {
  const auto has_taps = [](const Axis& axis, int64_t taps) {
    return axis.size == taps && axis.stride == 1 && axis.dilation == 1 && !axis.transposed;
  };
  const Tensor x = product.node.input(0);
  const Filter& filter = product.filter;
  const int lanes = lowering.kernels().lanes;
  if (x.rank() > 4 || filter.outputs < lanes || !filter.is_constant() ||
      !(is_real(x) ? product.input.channels >= lanes : is_codes(x) && is_eight_bit(x)))
    return {};
  std::vector<WinogradTile> tiles;
  if (has_taps(geometry.rows, 3) && has_taps(geometry.columns, 3)) {
    const int64_t largest = is_real(x) ? 6 : largest_exact_tile(lowering, filter);
    for (int m = 2; m <= largest; m += 2) tiles.push_back({{m, 3}, {m, 3}});
  }
  for (const int taps : {4, 5}) {
    if (is_real(x) && has_taps(geometry.rows, taps) && has_taps(geometry.columns, taps))
      tiles.push_back({{9 - taps, taps}, {9 - taps, taps}});
  }
  for (const int taps : {3, 5, 7}) {
    if (is_real(x) && has_taps(geometry.rows, taps) && has_taps(geometry.columns, 1))
      tiles.push_back({{9 - taps, taps}, {}});
  }
  return tiles;
}

double direct_cycles(const Lowering& lowering, const Product& product, const Geometry& geometry) {
  const Matrix direct(lowering.kernels(), product.input.format,
                      {1, product.filter.outputs, geometry.taps(), product.input.channels},
                      product.filter);
  const int64_t pixels = product.result.pixels();
  return Tiling::streaming(
      lowering.machine,
      Multiplier::cycles(direct, pixels, lowering.is_rectified(product.node.input(0))),
      divide_up(pixels, direct.chunk_limit(lowering.machine)), direct.bytes());
}

}  // namespace

bool add_winograd(Lowering& lowering, const Product& original, const Geometry& window) {
  if (lowering.tuning.winograd == 0) return false;
  const Machine& machine = lowering.machine;
  const KernelSet& kernels = lowering.kernels();
  const std::optional<Polyphase> polyphase =
      is_real(original.node.input(0))
          ? Polyphase::of(window, original.input.channels, kernels.lanes)
          : std::nullopt;
  Product product = original;
  Geometry geometry = window;
  if (polyphase) {
    product.input = {polyphase->blocks()};
    geometry = polyphase->geometry();
  } else {
    geometry.stand_row_up();
  }
  const std::vector<WinogradTile> tiles = valid_tiles(lowering, product, geometry);
  if (tiles.empty()) return false;

  double least = direct_cycles(lowering, original, window) - (polyphase ? polyphase->cycles() : 0);
  std::optional<Tiling> best;
  for (const WinogradTile& tile : tiles) {
    Tiling tiling(machine, kernels, product, geometry, tile);
    if (lowering.tuning.winograd > 0 ? tile.columns.outputs > lowering.tuning.winograd
                                     : tiling.cycles >= least)
      continue;
    least = tiling.cycles;
    best = std::move(tiling);
  }
  if (!best) return false;
  if (polyphase) product.input = polyphase->add_blocks(lowering, original.input);

  Stage stage;
  stage.row_block = best->tile.rows.outputs;
  stage.image_rows = geometry.rows.out_size;

  stage.cycles = best->cycles;
  stage.repeated_cycles = best->transform_cycles;

  stage.multiply_accumulates = product.multiply_accumulates();
  stage.run = WinogradStage(lowering, stage, product, geometry, *best,
                            polyphase ? polyphase->weight_order() : std::vector<int64_t>{});
  stage.efficient_pixels = best->block * best->tile.pixels();
  lowering.add("winograd" + std::to_string(best->tile.rows.outputs) + "/" +
                   std::to_string(product.filter.depth),
               std::move(stage));
  return true;
}

}  // namespace tenon::cpu
