// Keeps a float layer's 8-bit or 4-bit weights as codes, since large layers on few pixels wait for
// memory. Single pixels multiply them as they are; for more, each panel is unpacked first.
#include <algorithm>
#include <cstring>

#include "plugins/cpu_common/stages/multiplier.hpp"
#include "plugins/cpu_common/stages/pointwise.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMostSinglePixels = 2;
// Smaller weights stay in cache as floats.
constexpr size_t kLeastFloatBytes = 128 << 10;
// For one vector of weights.
constexpr double kUnpackingCycles = 1.5;

// How many adjacent inputs share a scale, or 0 if the scales do not run that way.
int64_t block_size(const Filter& filter) {
  const TenonQuantization& q = *filter.weights.quantization();
  const int last = filter.weights.rank() - 1;
  if (q.count == 1) return filter.depth;
  const bool runs_along_depth = q.axis == (filter.depth_major ? last - 1 : last) &&
                                filter.weights.dim(q.axis) == filter.depth;
  if (q.block_size > 0) return runs_along_depth ? std::min(q.block_size, filter.depth) : 0;
  return !runs_along_depth && q.count == filter.outputs ? filter.depth : 0;
}

struct Layout {
  int64_t bits;
  int64_t depth;
  int64_t block;

  int64_t channel_bytes() const { return divide_up(depth, block) * 8 + depth * bits / 8; }
};

void pack_panel(const Filter& filter, const Layout& layout, const Panel& panel, int64_t lanes,
                int16_t* row, Pointer packed) {
  const int64_t channels = panel.vectors * lanes;
  const int64_t step = filter.depth_major ? filter.outputs : 1;
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t origin = panel_channel(panel, lanes, c) * (filter.depth_major ? 1 : filter.depth);
    Pointer to = packed;
    for (int64_t first = 0; first < layout.depth; first += layout.block) {
      const int64_t count = std::min(layout.block, layout.depth - first);
      const int64_t position = scale_position(filter.weights, origin + first * step);
      const numerics::Codes codes = filter.weights.codes(position);
      const int32_t zero = codes.zero_point - codes.lowest;
      reinterpret_cast<float*>(to)[c] = codes.scale;
      reinterpret_cast<int32_t*>(to)[channels + c] = zero;
      to += 8 * channels;
      read_centred(filter.weights, filter.weight_data, origin + first * step, step, count, position,
                   row);
      for (int64_t k = 0; k < count; k += 8 / layout.bits, to += channels)
        to[c] = static_cast<std::byte>(row[k] + zero +
                                       (layout.bits == 4 ? (row[k + 1] + zero) << 4 : 0));
    }
  }
}

}  // namespace

std::optional<PixelProduct> packed_weight_product(Lowering& lowering, Stage& stage,
                                                  const Product& product) {
  const KernelSet& kernels = lowering.kernels();
  const Filter& filter = product.filter;
  if (!is_real(product.node.input(0)) || is_real(filter.weights) || !filter.is_constant() ||
      filter.outputs < kernels.lanes)
    return std::nullopt;
  const Layout layout{bit_width(filter.weights.type()), filter.depth, block_size(filter)};
  const Matrix floats(kernels, {}, {1, filter.outputs, 1, filter.depth});
  if (layout.block < 16 || layout.block % 2 != 0 || layout.depth % 2 != 0 ||
      floats.bytes() <= kLeastFloatBytes)
    return std::nullopt;

  const Matrix matrix(kernels, {}, {1, filter.outputs, 1, divide_up(layout.channel_bytes(), 4)});
  const auto pack = [&](const Filter& loaded, Pointer row, Pointer packed) {
    for (int64_t c = 0; c < filter.outputs; ++c) matrix.pack_bias(loaded, c, 0, packed);
    for (const PanelPlace& place : matrix.panels()) {
      pack_panel(loaded, layout, place.panel, kernels.lanes, reinterpret_cast<int16_t*>(row),
                 packed + place.offset);
    }
  };
  const PackedFilter weights(
      stage, product.node, filter, matrix,
      pack_filter(lowering, filter, {{'P'}, matrix.bytes(), layout.block * sizeof(int16_t), pack}));

  const int64_t pixels = product.result.pixels();
  std::optional<Scratch<float>> unpacked;
  if (pixels > kMostSinglePixels)
    unpacked = stage.reserve<float>(floats.panels().front().bytes / sizeof(float));
  const auto multiply = [weights, layout, unpacked](const Job& job, int64_t, const Pointer* inputs,
                                                    int32_t count, const Sink& sink) {
    const Matrix& matrix = weights.matrix();
    GemmArgs args = weights.arguments(job, 0, inputs, 0, count, sink);
    args.depth = static_cast<int32_t>(layout.depth);
    for (const PanelPlace& place : matrix.panels(job)) {
      const PackedKernels& packed = matrix.kernels().packed[place.panel.vectors][layout.bits / 8];
      const PackedWeights panel{args.bias + place.offset, args.depth,
                                static_cast<int32_t>(layout.block)};
      args.panel = place.panel;
      if (!unpacked) {
        packed.multiply(args, panel);
        continue;
      }
      packed.unpack(panel, job[*unpacked]);
      args.weights = reinterpret_cast<const std::byte*>(job[*unpacked]);
      matrix.typed().gemm[place.panel.vectors](args);
    }
  };
  const int64_t chunk = std::max(floats.chunk_limit(lowering.machine), 6 * kPixelGrain);
  const int64_t passes = unpacked ? divide_up(pixels, chunk) : pixels;
  const auto vectors =
      static_cast<double>(passes * filter.depth * divide_up(filter.outputs, kernels.lanes));
  return PixelProduct{product.input, chunk,
                      vectors * kUnpackingCycles + (unpacked ? floats.cycles(pixels) : 0),
                      multiply};
}

}  // namespace tenon::cpu
