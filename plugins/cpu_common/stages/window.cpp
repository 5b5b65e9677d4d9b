// Depthwise convolution and pooling, which share the window kernels.
#include <algorithm>
#include <cmath>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxChunkPixels = 128;

// Packed parameters are WindowArgs' start and high bias for each channel, and then its weights.
struct Layout {
  int64_t channels;
  int64_t lanes;
  int64_t taps;

  int64_t header() const { return round_up(channels, kMaxLanes); }
  int64_t vectors() const { return divide_up(channels, lanes); }
  size_t bytes() const { return (2 * header() + vectors() * taps * lanes) * sizeof(float); }
};

// What a window does with its taps.
struct WindowArithmetic {
  enum class Kind : uint8_t { kWeighted, kSum, kMaximum };

  Kind kind;
  Storage storage;  // of the tensors that are multiplied, even if the input holds them as floats
  float padding;    // the stored value that lies outside the input
  std::vector<float> scales;
  bool has_high_bias;
};

class WindowStage {
 public:
  WindowStage(const KernelSet& kernels, Stage& stage, const Geometry& geometry, const Map& input,
              WindowArithmetic arithmetic)
      : kernels_(&kernels),
        geometry_(geometry),
        input_(stage.inputs[stage.read(geometry.input_map(input), geometry.needs())].map),
        arithmetic_(std::move(arithmetic)),
        padding_(filled(input.format, input.channels, arithmetic_.padding)) {}

  void add_piece(Stage& stage, Piece piece, const Map& parameters) {
    const AxisPlan& plan = piece.columns;
    const Kernel kernel = kernel_for(plan);
    chunk_ = std::min(
        chunk_,
        round_up(std::min(plan.count, divide_up(2 * kMaxChunkPixels, plan.in_step)), kWindowTile));
    const int64_t pixels = geometry_.images * piece.rows.count * piece.middle.count *
                           round_up(plan.count, kWindowTile);
    stage.cycles += static_cast<double>(pixels * divide_up(input_.channels, kernels_->lanes)) *
                    (0.7 * static_cast<double>(piece.lines() * plan.taps) + 3);
    stage.weight_bytes += parameters.bytes();
    parts_.push_back({std::move(piece), kernel, stage.read_whole(parameters)});
  }

  void finish(Lowering& lowering, const std::string& kind, Stage stage, Outlet outlet) && {
    int64_t entries = 0;
    for (const Part& part : parts_)
      entries = std::max(entries, part.piece.lines() * columns(part.piece.columns, chunk_));
    inputs_ = stage.reserve<Pointer>(entries);
    outputs_ = stage.reserve<Pointer>(outlet.slots() * chunk_);
    dump_ = stage.reserve<std::byte>(input_.channels * sizeof(float));
    outlet_.emplace(std::move(outlet));
    const std::string name = kind + "/" + std::to_string(geometry_.taps());
    stage.run = std::move(*this);
    lowering.add(name, std::move(stage));
  }

  void operator()(const Job& job) const {
    const int64_t header = Layout{input_.channels}.header();
    for (const Part& part : parts_) {
      const AxisPlan& plan = part.piece.columns;
      const auto* parameters = reinterpret_cast<const float*>(job.inputs[part.parameters].base);
      WindowArgs args{
          job[inputs_],
          static_cast<size_t>(columns(plan, chunk_)),
          static_cast<int32_t>(part.piece.lines()),
          static_cast<int32_t>(plan.taps),
          static_cast<int32_t>(plan.in_step),
          static_cast<int32_t>(plan.spacing),
          0,
          static_cast<int32_t>(input_.channels),
          parameters + 2 * header,
          parameters,
          {arithmetic_.scales.data(), arithmetic_.has_high_bias ? parameters + header : nullptr},
          outlet_->sink(job[outputs_], chunk_)};
      geometry_.for_lines(part.piece, job.rows, [&](int64_t y, int64_t x, const auto& line_start) {
        for (int64_t first = 0; first < plan.count; first += chunk_) {
          const int64_t count = std::min(chunk_, plan.count - first);
          args.pixels = static_cast<int32_t>(round_up(count, kWindowTile));
          for (int32_t line = 0; line < args.rows; ++line) {
            point_along(*kernels_, job[inputs_] + line * args.stride, columns(plan, args.pixels),
                        line_start(line, job.inputs[0]), input_.pixel_stride,
                        geometry_.columns.in_size, plan.input(first, 0), 1,
                        const_cast<Pointer>(padding_.data()));
          }
          outlet_->point(job, job[outputs_], chunk_, y, x + plan.out_first + first * plan.out_step,
                         plan.out_step, count);
          outlet_->discard(job[outputs_] + count, chunk_, args.pixels - count, job[dump_]);
          part.kernel(args);
        }
      });
    }
  }

 private:
  using Kernel = void (*)(const WindowArgs&);

  struct Part {
    Piece piece;
    Kernel kernel;
    int parameters;
  };

  Kernel kernel_for(const AxisPlan& plan) const {
    const TypedKernels& typed = kernels_->typed[arithmetic_.storage];
    if (arithmetic_.kind == WindowArithmetic::Kind::kMaximum) return typed.window_max;
    if (arithmetic_.kind == WindowArithmetic::Kind::kSum) return typed.window_sum;
    for (int i = 0; i < kSlidingShapeCount && input_.channels >= kernels_->lanes; ++i) {
      const WindowShape& shape = kSlidingShapes[i];
      if (shape.taps == plan.taps && shape.step == plan.in_step && shape.spacing == plan.spacing)
        return typed.sliding[i];
    }
    return typed.depthwise;
  }

  // The input pixels that `pixels` outputs span.
  static int64_t columns(const AxisPlan& plan, int64_t pixels) {
    return (pixels - 1) * plan.in_step + std::max<int64_t>(plan.taps - 1, 0) * plan.spacing + 1;
  }

  const KernelSet* kernels_;
  Geometry geometry_;
  Map input_;
  WindowArithmetic arithmetic_;
  std::vector<std::byte> padding_;
  std::vector<Part> parts_;
  std::optional<Outlet> outlet_;
  int64_t chunk_ = kMaxChunkPixels;
  Scratch<Pointer> inputs_;
  Scratch<Pointer> outputs_;
  Scratch<std::byte> dump_;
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

// How many taps of each output's window lie inside the input.
std::vector<int64_t> taps_inside(const Axis& axis) {
  std::vector<int64_t> counts(axis.out_size);
  for (int64_t i = 0; i < axis.out_size; ++i) {
    for (int64_t k = 0; k < axis.size; ++k) {
      counts[i] += axis.is_inside(i * axis.stride - axis.pad + k * axis.dilation) ? 1 : 0;
    }
  }
  return counts;
}

bool reads_padding(const Axis& axis) {
  return axis.pad > 0 ||
         !axis.is_inside((axis.out_size - 1) * axis.stride + (axis.size - 1) * axis.dilation);
}

// For each pixel of one image, what turns its window's sum into the mean.
Operand mean_multipliers(Lowering& lowering, const Node& node, const Geometry& geometry) {
  const Extent whole = Extent::of(node.output().dims());
  const Extent image{whole.rows / geometry.images, whole.width, 1};
  std::vector<std::byte> bytes = filled({}, image.elements(), 0);
  auto* multiplier = reinterpret_cast<float*>(bytes.data());
  const std::vector<int64_t> middle = taps_inside(geometry.middle);
  const std::vector<int64_t> columns = taps_inside(geometry.columns);
  for (const int64_t a : taps_inside(geometry.rows)) {
    for (const int64_t b : middle) {
      for (const int64_t c : columns) {
        *multiplier++ =
            numerics::mean_multiplier(codes_of(node.input(0)).scale, codes_of(node.output()).scale,
                                      std::max<int64_t>(a * b * c, 1));
      }
    }
  }
  return {lowering.table(image, {}, std::move(bytes)), image.rows, false, true, image.width > 1};
}

}  // namespace

void add_depthwise(Lowering& lowering, const Product& product, const Geometry& geometry) {
  const Filter& filter = product.filter;
  const Storage storage = working_format(product.node.input(0), lowering.kernels()).storage;
  Stage stage;
  stage.multiply_accumulates = product.multiply_accumulates();
  WindowStage window(lowering.kernels(), stage, geometry, product.input,
                     {WindowArithmetic::Kind::kWeighted, storage, 0,
                      filter.scales(product.node, filter.outputs), filter.splits_bias});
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
    window.add_piece(stage, std::move(piece), pack_filter(lowering, filter, std::move(packing)));
  }
  Outlet outlet(lowering.kernels(), stage, product.chain, geometry.output_map(product.result));
  std::move(window).finish(lowering, "depthwise", std::move(stage), std::move(outlet));
}

void check_pool(const Node& node) {
  const auto& op = node.attributes<TenonPool>();
  const Tensor x = node.input(0);
  Geometry::check(x, op.window);
  if (op.kind == TENON_POOL_MAX && is_eight_bit(x)) return;
  check_numbers(node);
  const int64_t taps = Geometry(x, node.output(), op.window, false).taps();
  require(
      is_real(x) || op.kind == TENON_POOL_MAX || taps <= int64_t{1} << (24 - bit_width(x.type())),
      "the window's sum is not exact in float32");
}

void lower_pool(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonPool>();
  const Tensor x = node.input(0);
  Geometry geometry(x, node.output(), op.window, false);
  geometry.lay_column_flat();
  const Map input = lowering.input(x);
  const bool is_maximum = op.kind == TENON_POOL_MAX;
  // The number of taps then varies, and a second stage divides by it.
  const bool divides_later =
      !is_maximum && (reads_padding(geometry.rows) || reads_padding(geometry.middle) ||
                      reads_padding(geometry.columns));
  const float scale = is_maximum || divides_later
                          ? 1
                          : numerics::mean_multiplier(
                                codes_of(x).scale, codes_of(node.output()).scale, geometry.taps());
  const auto zero = static_cast<float>(input.format.zero);
  const int64_t header = Layout{input.channels}.header();

  Chain chain(node);
  if (!divides_later) chain.extend(lowering, is_real(x) ? Repertoire::kFloat : Repertoire::kCodes);
  const Map result = divides_later ? lowering.temporary(Extent::of(node.output().dims()), {})
                                   : lowering.output(chain.result());
  Stage stage;
  WindowStage window(lowering.kernels(), stage, geometry, input,
                     {is_maximum ? WindowArithmetic::Kind::kMaximum : WindowArithmetic::Kind::kSum,
                      input.format.storage, is_maximum ? lowest_stored(x) : zero,
                      std::vector<float>(header, scale), is_maximum});
  window.add_piece(
      stage, std::move(geometry.pieces(geometry.columns.phases()).front()),
      lowering.table(
          {1, 1, 2 * header}, {},
          filled({}, 2 * header, -zero * static_cast<float>(is_maximum ? 1 : geometry.taps()))));
  Outlet outlet = divides_later
                      ? Outlet(lowering.kernels(), stage, geometry.output_map(result))
                      : Outlet(lowering.kernels(), stage, chain, geometry.output_map(result));
  std::move(window).finish(lowering, is_maximum ? "max-pool" : "average-pool", std::move(stage),
                           std::move(outlet));
  if (!divides_later) return;
  chain.multiply_first(mean_multipliers(lowering, node, geometry));
  add_elementwise(lowering, result, std::move(chain));
}

}  // namespace tenon::cpu
