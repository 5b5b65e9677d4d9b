// A convolution whose groups are too narrow for a matrix product: most often a depthwise one.
#pragma once

#include "plugins/gpu_common/products/weights.hpp"
#include "plugins/gpu_common/products/window.hpp"

namespace tenon::gpu {

class NarrowConvolution {
 public:
  static bool suits(const Node& node);

  NarrowConvolution(Lowering& lowering, const Node& node);

  const Tensor& result() const { return completion_.epilogue.tensor(); }
  const Window& window() const { return window_; }
  int64_t multiply_accumulates() const { return pixels_ * filters_.count(); }

  Launch launch() const;
  // Whether it is cheap enough to compute within a product that sums in this way.
  bool can_feed(bool exact) const;
  // Defines narrow_sum() and feed(), after kernels/sums.kernel.
  void attach_as_feed(Launch& launch) const;

 private:
  bool is_depthwise() const { return group_depth_ == 1 && group_width_ == 1; }
  void attach_sum(Launch& launch) const;

  Window window_;
  View filters_;
  int64_t pixels_;
  int64_t group_depth_;
  int64_t group_width_;
  Completion completion_;
};

}  // namespace tenon::gpu
