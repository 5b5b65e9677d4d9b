// Convolution in which each channel has its own window of weights.
#include <algorithm>

#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/window.hpp"

namespace tenon::cpu {
namespace {

// Of the parameters that WindowStage takes.
struct Layout {
  int64_t channels;
  int64_t lanes;
  int64_t taps;

  int64_t header() const { return WindowStage::header(channels); }
  int64_t vectors() const { return divide_up(channels, lanes); }
  size_t bytes() const { return (2 * header() + vectors() * taps * lanes) * sizeof(float); }
};

// `taps` picks the piece's taps from a filter row.
template <class Value>
void pack_depthwise(const Filter& filter, const Layout& layout, const std::vector<int64_t>& taps,
                    Value* row, float* packed) {
  std::fill_n(packed, layout.bytes() / sizeof(float), 0.0F);
  float* weights = packed + 2 * layout.header();
  for (int64_t vector = 0; vector < layout.vectors();
       ++vector, weights += layout.taps * layout.lanes) {
    const int64_t first =
        std::max<int64_t>(std::min(vector * layout.lanes, layout.channels - layout.lanes), 0);
    for (int64_t c = first; c < std::min(first + layout.lanes, layout.channels); ++c) {
      filter.read(c, row);
      for (int64_t t = 0; t < layout.taps; ++t)
        weights[t * layout.lanes + c - first] = row[taps[t]];
      if constexpr (std::is_same_v<Value, float>) {
        packed[c] = filter.real_bias(c);
      } else {
        const int64_t bias = filter.integer_bias(c);
        // In two parts that float32 holds exactly, so that only the final sum is rounded.
        const int64_t low = filter.splits_bias ? bias % 256 : bias;
        packed[c] = static_cast<float>(low);
        packed[layout.header() + c] = static_cast<float>(bias - low);
      }
    }
  }
}

WindowStage::Kernel choose_kernel(const KernelSet& kernels, Storage storage, int64_t channels,
                                  const AxisPlan& plan, int64_t width) {
  const TypedKernels& typed = kernels.typed[storage];
  const int64_t overhang =
      std::max(-plan.in_first, plan.input(plan.count - 1, plan.taps - 1) - (width - 1));
  if (channels < kernels.lanes || plan.count < kLeastSlidingPixels) return typed.depthwise;
  for (int i = 0; i < kSlidingShapeCount; ++i) {
    const WindowShape& shape = kSlidingShapes[i];
    if (shape.taps == plan.taps && shape.step == plan.in_step && shape.spacing == plan.spacing &&
        overhang <= shape.overhang())
      return typed.sliding[i];
  }
  return typed.depthwise;
}

}  // namespace

void add_depthwise(Lowering& lowering, const Product& product, const Geometry& geometry) {
  const Filter& filter = product.filter;
  const Storage storage = working_format(product.node.input(0), lowering.kernels()).storage;
  Stage stage;
  stage.multiply_accumulates = product.multiply_accumulates();
  WindowStage window(lowering.kernels(), stage, geometry, product.input,
                     filter.scales(product.node, filter.outputs));
  for (Piece& piece : geometry.pieces(geometry.columns.phases())) {
    const Layout layout{filter.outputs, lowering.kernels().lanes,
                        piece.lines() * piece.columns.taps};
    const std::vector<int64_t> taps = geometry.kernel_taps(piece);
    const bool is_float = storage == Storage::kFloat;
    Packing packing{
        {'d', is_float ? 1 : 0, layout.taps}, layout.bytes(), filter.depth * sizeof(float)};
    packing.key.insert(packing.key.end(), taps.begin(), taps.end());
    packing.pack = [=](const Filter& loaded, Pointer row, Pointer packed) {
      auto* floats = reinterpret_cast<float*>(packed);
      if (is_float)
        return pack_depthwise(loaded, layout, taps, reinterpret_cast<float*>(row), floats);
      pack_depthwise(loaded, layout, taps, reinterpret_cast<int16_t*>(row), floats);
    };
    const WindowStage::Kernel kernel = choose_kernel(lowering.kernels(), storage, filter.outputs,
                                                     piece.columns, geometry.columns.in_size);
    window.add_piece(stage, std::move(piece), kernel,
                     pack_filter(lowering, filter, std::move(packing)), filter.splits_bias);
  }
  Outlet outlet(lowering.kernels(), stage, product.chain, geometry.output_map(product.result));
  std::move(window).finish(lowering, "depthwise", std::move(stage), std::move(outlet));
}

}  // namespace tenon::cpu
