#include "plugins/gpu_common/products/window.hpp"

#include <cstdlib>
#include <fmt/core.h>

#include "plugins/gpu_common/operators.hpp"

namespace tenon::gpu {

void Window::check(const Node& node) {
  const TenonWindow& window = node.attributes<TenonWindow>();
  for (int i = 0; i < node.input(0).rank() - 2; ++i) {
    const int64_t reach = node.input(0).dim(i + 1) + node.output().dim(i + 1) + window.stride[i] +
                          int64_t{window.size[i]} * window.dilation[i] +
                          std::abs(int64_t{window.pad_begin[i]}) +
                          std::abs(int64_t{window.pad_end[i]});
    require(reach < kMaxElements, "the window reaches 2^30 positions or more");
  }
}

Window::Window(Lowering& lowering, const Node& node) {
  const TenonWindow& window = node.attributes<TenonWindow>();
  const Tensor x = node.input(0);
  const int spatial_rank = x.rank() - 2;
  for (int i = 0; i < spatial_rank; ++i) {
    Axis& axis = axes_[spatial_rank - 1 - i];
    axis = {x.dim(i + 1),     node.output().dim(i + 1), window.size[i],
            window.stride[i], window.dilation[i],       window.pad_begin[i]};
    if (node.op() == TENON_OP_CONV_TRANSPOSE || node.op() == TENON_OP_UNPOOL) {
      std::swap(axis.stride, axis.spacing);
      axis.dilation = -axis.dilation;
      axis.pad = -axis.pad;
    }
    is_planar_ = is_planar_ && axis.spacing == 1 && i < 2;
  }
  Dims dims{x.dim(0), axes_[1].size, axes_[0].size, x.dim(-1)};
  if (!is_planar_) dims.insert(dims.begin() + 1, axes_[2].size);
  source_ = lowering.input(x, dims);
}

bool Window::is_pointwise(const Node& node) {
  const TenonWindow& window = node.attributes<TenonWindow>();
  for (int i = 0; i < node.input(0).rank() - 2; ++i) {
    if (window.size[i] != 1 || window.stride[i] != 1) return false;
    if (window.pad_begin[i] != 0 || window.pad_end[i] != 0) return false;
  }
  return true;
}

std::string Window::label() const {
  return fmt::format("{} taps by {}/{}", taps(), axes_[0].stride, axes_[0].spacing);
}

int64_t Window::small_side() const {
  const int64_t side = axes_[0].taps;
  return is_planar_ && axes_[1].taps == side && (side == 3 || side == 5) ? side : 0;
}

void Window::attach(Launch& launch) const {
  launch.define("PLANAR", static_cast<int>(is_planar_));
  launch.reads("source", source_);
  launch.integer("taps", taps());
  for (int i = 0; i < (is_planar_ ? 2 : 3); ++i) {
    const Axis& axis = axes_[i];
    const std::string suffix{'_', "xyz"[i]};
    launch.divisor("outputs" + suffix, axis.outputs);
    if (i < (is_planar_ ? 1 : 2)) launch.divisor("taps" + suffix, axis.taps);
    if (!is_planar_) launch.divisor("spacing" + suffix, axis.spacing);
    launch.integer("last" + suffix, axis.size - 1);
    launch.integer("stride" + suffix, axis.stride);
    launch.integer("dilation" + suffix, axis.dilation);
    launch.integer("pad" + suffix, axis.pad);
  }
  launch.include("window");
}

}  // namespace tenon::gpu
