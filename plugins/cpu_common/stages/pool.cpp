// Maximum and average pooling.
#include <algorithm>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"
#include "plugins/cpu_common/stages/window.hpp"

namespace tenon::cpu {
namespace {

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

  Chain chain(node);
  if (!divides_later) chain.extend(lowering, is_real(x) ? Repertoire::kFloat : Repertoire::kCodes);
  const Map result = divides_later ? lowering.temporary(Extent::of(node.output().dims()), {})
                                   : lowering.output(chain.result());
  Stage stage;
  WindowStage window(lowering.kernels(), stage, geometry, input,
                     std::vector<float>(WindowStage::header(input.channels), scale));
  const TypedKernels& typed = lowering.kernels().typed[input.format.storage];
  window.add_piece(stage, std::move(geometry.pieces(geometry.columns.phases()).front()),
                   is_maximum ? typed.window_max : typed.window_sum);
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
