// The input of a convolution or a pooling, and the pixels of it that each output pixel reads.
#pragma once

#include <array>

#include "plugins/gpu_common/lowering.hpp"

namespace tenon::gpu {

// Of a node whose attributes begin with a TenonWindow. Output position o and tap t read the input
// at (o * stride + t * dilation - pad) / spacing, if that is a whole number and inside.
class Window {
 public:
  // Throws a Refusal if positions do not fit the kernels' integers.
  static void check(const Node& node);
  // Whether each output pixel reads just the input pixel at its own place.
  static bool is_pointwise(const Node& node);

  Window(Lowering& lowering, const Node& node);

  const View& source() const { return source_; }
  int64_t taps() const { return axes_[0].taps * axes_[1].taps * axes_[2].taps; }
  // Equal for windows that cost about the same.
  std::string label() const;

  // Binds `source`, and includes kernels/window.kernel.
  void attach(Launch& launch) const;
  // The side of a small square window, whose loops are worth unrolling, and otherwise 0.
  int64_t small_side() const;

 private:
  struct Axis {
    int64_t size = 1;
    int64_t outputs = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;
    int64_t spacing = 1;
  };

  std::array<Axis, TENON_MAX_SPATIAL_RANK> axes_;  // x, y, z
  bool is_planar_ = true;                          // with neither a z axis nor spacing
  View source_;
};

}  // namespace tenon::gpu
