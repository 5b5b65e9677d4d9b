// The geometry that convolutions and poolings share.
#pragma once

#include <array>

#include "plugins/reference/elements.hpp"

namespace tenon::reference {

// One window for each pixel of `anchors`, lying over the pixels of `field`. The anchors are a
// convolution's output, and a transposed convolution's input.
class Sliding {
 public:
  Sliding(const TenonWindow& window, const Tensor& anchors, const Tensor& field)
      : batch_(anchors.count() == 0 || field.count() == 0 ? 0 : anchors.dim(0)) {
    for (int i = 0; i < anchors.rank() - 2; ++i) {
      axes_[i] = {anchors.dim(i + 1), field.dim(i + 1),   window.size[i],
                  window.stride[i],   window.dilation[i], window.pad_begin[i]};
    }
  }

  int64_t taps() const { return axes_[0].size * axes_[1].size * axes_[2].size; }

  // Calls visit(anchor, tap, pixel) for each tap that falls inside the field, ordered by anchor and
  // then by tap. All three are row-major positions.
  template <class Visit>
  void for_each_tap(const Visit& visit) const {
    const auto& [depth, height, width] = axes_;
    const int64_t anchors = batch_ * depth.anchors * height.anchors * width.anchors;
    for (int64_t anchor = 0; anchor < anchors; ++anchor) {
      const int64_t row = anchor / width.anchors;
      const int64_t plane = row / height.anchors;
      const int64_t image = plane / depth.anchors;
      const Reach z = depth.reach(plane % depth.anchors);
      const Reach y = height.reach(row % height.anchors);
      const Reach x = width.reach(anchor % width.anchors);
      for (int64_t i = z.first; i < z.last; ++i) {
        const int64_t field_plane = image * depth.field + z.origin + i * depth.dilation;
        for (int64_t j = y.first; j < y.last; ++j) {
          const int64_t field_row = field_plane * height.field + y.origin + j * height.dilation;
          for (int64_t k = x.first; k < x.last; ++k) {
            visit(anchor, (i * height.size + j) * width.size + k,
                  field_row * width.field + x.origin + k * width.dilation);
          }
        }
      }
    }
  }

 private:
  // Where tap 0 lies, and the taps [first, last) that are inside the field.
  struct Reach {
    int64_t origin;
    int64_t first;
    int64_t last;
  };

  struct Axis {
    int64_t anchors = 1;
    int64_t field = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;

    Reach reach(int64_t anchor) const {
      const int64_t origin = anchor * stride - pad;
      const auto taps_before = [&](int64_t position) {
        return std::clamp<int64_t>((position - origin + dilation - 1) / dilation, 0, size);
      };
      return {origin, taps_before(0), taps_before(field)};
    }
  };

  int64_t batch_;
  std::array<Axis, TENON_MAX_SPATIAL_RANK> axes_;
};

}  // namespace tenon::reference
