// RESIZE, in one pass however many axes it has.
#include <fmt/core.h>

#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/operators/team.hpp"

namespace tenon::gpu {
namespace {

// Nearest, linear and cubic. The taps of an antialiased resize depend on its sizes.
constexpr int64_t kMaxConstantTaps = 4;

// An axis that the node lacks has no sources.
void attach_axis(Lowering& lowering, Launch& launch, char axis, const Tensor& sources,
                 const Tensor& weights) {
  const auto name = [axis](std::string_view stem) { return fmt::format("{}_{}", stem, axis); };
  const auto read = [&](std::string_view stem, const Tensor& table) {
    launch.reads(name(stem), lowering.input(table));
    return fmt::format("{0}_read({0}_at(i, tap))", name(stem));
  };
  const int64_t taps = sources ? sources.dim(1) : 1;
  launch.divisor(name("outputs"), sources ? sources.dim(0) : 1);
  if (taps > kMaxConstantTaps) launch.integer(name("taps"), taps);
  const std::string source = sources ? "as_int(" + read("sources", sources) + ")" : "0";
  const std::string weight = weights ? read("weights", weights) : "1.0f";
  launch.append(fmt::format(
      "#define TAPS_{0} {1}\n#define SOURCE_{0}(i, tap) {2}\n#define WEIGHT_{0}(i, tap) {3}\n",
      axis, taps > kMaxConstantTaps ? "p." + name("taps") : std::to_string(taps), source, weight));
}

}  // namespace

void check_resize(const Node& node) {
  const Tensor x = node.input(0);
  int64_t taps = 1;
  bool interpolates = false;
  for (int i = 1; i < node.input_count(); i += 2) {
    taps *= node.input(i).dim(1);
    require(taps <= Team::kMaxSteps, "the resize has more than 4,096 taps");
    interpolates = interpolates || node.input(i + 1);
  }
  require(is_real_or_codes(x) || (is_small_integer(x) && !interpolates),
          "the GPU does not resize this type");
}

void lower_resize(Lowering& lowering, const Node& node) {
  const Tensor x = node.input(0);
  const int missing_axes = TENON_MAX_SPATIAL_RANK + 2 - x.rank();
  Dims dims = dims_of(x);
  dims.insert(dims.begin() + 1, missing_axes, 1);

  Launch launch("resize");
  launch.reads("x", lowering.input(x, dims));
  for (int axis = 0; axis < TENON_MAX_SPATIAL_RANK; ++axis) {
    const int first = 2 * (axis - missing_axes) + 1;
    attach_axis(lowering, launch, "abc"[axis], first > 0 ? node.input(first) : Tensor(),
                first > 0 ? node.input(first + 1) : Tensor());
  }
  launch.cover_quads(dims_of(node.output()));
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
