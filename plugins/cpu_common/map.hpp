// Every tensor is a map: rows of pixels of channels, somewhere in a buffer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "plugins/cpu_common/kernel_set.hpp"

namespace tenon::cpu {

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }
// For a positive b.
constexpr int64_t divide_down(int64_t a, int64_t b) { return (a < 0 ? a - b + 1 : a) / b; }

struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
  bool empty() const { return end <= begin; }
  // The smallest range that holds both.
  RowRange hull(RowRange other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

// How many leading axes count rows. The last axis is the channels, and those between are the width.
constexpr int row_rank(size_t rank) { return rank >= 3 ? 2 : rank == 2 ? 1 : 0; }

struct Extent {
  int64_t rows = 1;
  int64_t width = 1;
  int64_t channels = 1;

  static Extent of(std::span<const int64_t> dims) {
    Extent extent;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const bool counts_rows = static_cast<int>(axis) < row_rank(dims.size());
      (counts_rows              ? extent.rows
       : axis + 1 < dims.size() ? extent.width
                                : extent.channels) *= dims[axis];
    }
    return extent;
  }

  int64_t pixels() const { return rows * width; }
  int64_t elements() const { return pixels() * channels; }
  bool operator==(const Extent&) const = default;
};

struct Format {
  Storage storage = Storage::kFloat;
  int32_t bytes = 4;
  int32_t zero = 0;  // the stored integer that means zero

  bool operator==(const Format&) const = default;
};

struct Map : Extent {
  Format format;
  int32_t buffer = -1;
  size_t offset = 0;
  size_t pixel_stride = 0;

  size_t pixel_bytes() const { return channels * format.bytes; }
  size_t row_stride() const { return width * pixel_stride; }
  size_t bytes() const { return elements() * format.bytes; }
  bool dense() const { return pixel_stride == pixel_bytes(); }

  // The same elements under another extent. Only a dense map may change its channels.
  Map regrouped(Extent extent) const {
    const size_t stride =
        extent.channels == channels ? pixel_stride : extent.channels * format.bytes;
    return {extent, format, buffer, offset, stride};
  }

  Map channel_range(int64_t first, int64_t count) const {
    return {{rows, width, count}, format, buffer, offset + first * format.bytes, pixel_stride};
  }

  bool operator==(const Map&) const = default;
};

// A map at run time. In a ring, only the last `ring` rows that were written are there.
struct View {
  Pointer base = nullptr;
  size_t row_stride = 0;
  size_t pixel_stride = 0;
  uint32_t ring = 0;

  int64_t slot(int64_t y) const { return ring == 0 ? y : static_cast<uint32_t>(y) % ring; }
  Pointer row(int64_t y) const { return base + slot(y) * row_stride; }
  Pointer pixel(int64_t y, int64_t x) const { return row(y) + x * pixel_stride; }
  // The end of the rows from y on, up to `end`, that follow each other in memory.
  int64_t run_end(int64_t y, int64_t end) const {
    return ring == 0 ? end : std::min(end, y + ring - slot(y));
  }
};

}  // namespace tenon::cpu
