#include "plugins/reference/walk.hpp"

#include <cstring>

namespace tenon::reference {

Strides strides_of(std::span<const int64_t> dims) {
  Strides strides{};
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    strides[axis] = dims[axis] == 1 ? 0 : stride;
    stride *= dims[axis];
  }
  return strides;
}

Walk::Walk(std::span<const int64_t> dims, std::initializer_list<Strides> arrays) {
  for (size_t i = 0; i < dims.size(); ++i) {
    empty_ = empty_ || dims[i] == 0;
    if (dims[i] == 1) continue;
    Axis axis{dims[i]};
    bool merges = rank_ > 0;
    for (size_t a = 0; a < arrays.size(); ++a) {
      axis.strides[a] = arrays.begin()[a][i];
      merges = merges && axes_[rank_ - 1].strides[a] == axis.strides[a] * axis.size;
    }
    if (merges) axis.size *= axes_[--rank_].size;
    axes_[rank_++] = axis;
  }
}

Walk::Axis Walk::take_innermost() { return rank_ == 0 ? Axis{} : axes_[--rank_]; }

Walk::Axis Walk::take_densest() {
  const std::span axes(axes_.data(), rank_);
  const auto densest = std::min_element(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
    return std::abs(a.strides[0]) < std::abs(b.strides[0]);
  });
  if (densest != axes.end()) std::rotate(densest, densest + 1, axes.end());
  return take_innermost();
}

bool Walk::advance(Strides& index, Offsets& offsets) const {
  for (int i = rank_ - 1; i >= 0; --i) {
    const bool carries = index[i] + 1 == axes_[i].size;
    const int64_t move = carries ? -index[i] : 1;
    index[i] += move;
    for (size_t a = 0; a < offsets.size(); ++a) offsets[a] += move * axes_[i].strides[a];
    if (!carries) return true;
  }
  return false;
}

StridedCopy::StridedCopy(int64_t width, const Walk& walk)
    : width_(width),
      planes_(walk),
      columns_(planes_.take_innermost()),
      rows_(planes_.take_densest()) {}

// A transposition goes tile by tile, so that it uses the whole of each cache line that it touches.
// Tiles are small because lines a power of two apart compete for a few places in the cache.
template <int64_t kWidth>
void StridedCopy::copy_plane(const std::byte* from, std::byte* to) const {
  constexpr int64_t kTileRows = 16;
  const Walk::Axis rows = rows_;
  const int64_t columns = columns_.size;
  const int64_t from_step = columns_.strides[0] * kWidth;
  const int64_t to_step = columns_.strides[1] * kWidth;
  const bool contiguous = from_step == kWidth && to_step == kWidth;
  const int64_t tile_columns = contiguous ? columns : 8;
  for (int64_t top = 0; top < rows.size; top += kTileRows) {
    for (int64_t left = 0; left < columns; left += tile_columns) {
      const int64_t count = std::min(tile_columns, columns - left);
      for (int64_t row = top; row < std::min(top + kTileRows, rows.size); ++row) {
        const std::byte* x = from + row * rows.strides[0] * kWidth + left * from_step;
        std::byte* y = to + row * rows.strides[1] * kWidth + left * to_step;
        if (contiguous) {
          std::memcpy(y, x, count * kWidth);
        } else {
#pragma GCC unroll 8
          for (int64_t i = 0; i < count; ++i) {
            std::memcpy(y + i * to_step, x + i * from_step, kWidth);
          }
        }
      }
    }
  }
}

void StridedCopy::operator()(const std::byte* from, std::byte* to) const {
  planes_.for_each([&](const Walk::Offsets& at) {
    const std::byte* x = from + at[0] * width_;
    std::byte* y = to + at[1] * width_;
    switch (width_) {
      case 1: return copy_plane<1>(x, y);
      case 2: return copy_plane<2>(x, y);
      case 4: return copy_plane<4>(x, y);
      default: return copy_plane<8>(x, y);
    }
  });
}

}  // namespace tenon::reference
