// Visits every index of a shape, following up to three arrays that each have their own strides.
#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "plugins/reference/elements.hpp"

namespace tenon::reference {

// In elements.
using Strides = std::array<int64_t, TENON_MAX_RANK>;

// Row-major, but 0 along axes of size 1, so that they also broadcast.
Strides strides_of(std::span<const int64_t> dims);

class Walk {
 public:
  using Offsets = std::array<int64_t, 3>;
  struct Axis {
    int64_t size = 1;
    Offsets strides{};
  };

  // Neighbouring axes that every array runs through evenly become one.
  Walk(std::span<const int64_t> dims, std::initializer_list<Strides> arrays);

  // Takes an axis out of the walk, for the caller's own inner loop. With none left, its size is 1.
  Axis take_innermost();
  // The same, for the axis along which the first array's elements are closest.
  Axis take_densest();

  // Calls visit(offsets) for each index, in row-major order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    if (empty_) return;
    Strides index{};
    Offsets offsets{};
    do {
      visit(offsets);
    } while (advance(index, offsets));
  }

 private:
  bool advance(Strides& index, Offsets& offsets) const;

  std::array<Axis, TENON_MAX_RANK> axes_;
  int rank_ = 0;
  bool empty_ = false;
};

// Copies elements of `width` bytes, from the first array of a walk to the second.
class StridedCopy {
 public:
  StridedCopy(int64_t width, const Walk& walk);

  void operator()(const std::byte* from, std::byte* to) const;

 private:
  template <int64_t kWidth>
  void copy_plane(const std::byte* from, std::byte* to) const;

  int64_t width_;
  Walk planes_;
  Walk::Axis columns_;
  Walk::Axis rows_;
};

// A tensor seen as [outer, size, inner] around one axis.
struct AxisSplit {
  int64_t outer;
  int64_t size;
  int64_t inner;

  AxisSplit(const Tensor& tensor, int axis)
      : outer(tensor.extent(0, axis)),
        size(tensor.dim(axis)),
        inner(tensor.extent(axis + 1, tensor.rank())) {}

  // The lines along the axis: their count, and the offset at which each starts.
  int64_t lines() const { return outer * inner; }
  int64_t start(int64_t line) const { return line / inner * size * inner + line % inner; }
};

}  // namespace tenon::reference
