// SOFTMAX and NORMALIZE, which pass over each row a few times.
#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/operators/team.hpp"

namespace tenon::gpu {
namespace {

// With the node's first input as x [rows, columns].
Launch launch_on_rows(Lowering& lowering, const Node& node, std::string_view kernel) {
  const Tensor x = node.input(0);
  const int64_t rows = x.count() / x.dim(-1);
  Launch launch = Team(lowering, rows, divide_up(x.dim(-1), 4)).launch(kernel);
  launch.reads("x", lowering.input(x, {rows, x.dim(-1)}));
  return launch;
}

// Neither infinite nor flushed to zero by the device.
float normal_float(double value) {
  using Limits = std::numeric_limits<float>;
  return value == 0 ? 0
                    : static_cast<float>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

}  // namespace

void check_rows(const Node& node) {
  const Tensor x = node.input(0);
  require(is_real_or_codes(x), "the GPU takes float32 and 8-bit codes here");
  require(divide_up(x.dim(-1), 4) <= Team::kMaxWork, "a row is too long for one work group");
}

void lower_softmax(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonSoftmax>();
  const auto scale = [](const Tensor& tensor) -> double {
    return is_codes(tensor) ? tensor.codes().scale : 1;
  };
  Launch launch = launch_on_rows(lowering, node, "softmax");
  launch.define("LOGARITHM", op.logarithm);
  launch.real("direction", std::copysign(1.0F, op.beta));
  launch.real("steepness", normal_float(std::abs(op.beta) * scale(node.input(0))));
  launch.real("factor", normal_float(1 / scale(node.output())));
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

void lower_normalize(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonNormalize>();
  const Tensor scale = node.input(1);
  const Tensor bias = node.input(2);
  Launch launch = launch_on_rows(lowering, node, "normalize");
  launch.define("CENTRED", op.centred);
  launch.define("SCALED", scale ? 1 : 0);
  launch.define("BIASED", bias ? 1 : 0);
  if (scale) launch.reads("scale", lowering.input(scale));
  if (bias) launch.reads("bias", lowering.input(bias));
  launch.real("epsilon", normal_float(op.epsilon));
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
