// Which input pixels each output pixel of a windowed operator reads.
//
// The first spatial axis runs over rows, the last along a row, and a third one between them. A
// single spatial axis runs along the row. A transposed convolution is several ordinary ones, each
// writing one phase of its stride.
#pragma once

#include <array>
#include <vector>

#include "plugins/cpu_common/elements.hpp"
#include "plugins/cpu_common/stage.hpp"

namespace tenon::cpu {

// Position j < count writes `fold` adjacent outputs from out_first + j * out_step, and its tap t
// reads input in_first + j * in_step + t * spacing.
struct AxisPlan {
  int64_t count = 1;
  int64_t fold = 1;
  int64_t out_first = 0;
  int64_t out_step = 1;
  int64_t in_first = 0;
  int64_t in_step = 1;
  int64_t taps = 1;
  int64_t spacing = 1;
  std::vector<int32_t> kernel{0};  // [fold][tap]: the index along the weights' axis, or -1 for zero

  int64_t input(int64_t position, int64_t tap) const {
    return in_first + position * in_step + tap * spacing;
  }
};

struct Axis {
  int64_t in_size = 1;
  int64_t out_size = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
  bool transposed = false;

  bool is_inside(int64_t input) const { return input >= 0 && input < in_size; }
  // Between them they write each output once.
  std::vector<AxisPlan> phases() const;
  // One plan for `fold` outputs at a time. `fold` divides out_size, and is a multiple of the stride
  // if transposed.
  AxisPlan folded(int64_t fold) const;
};

// One phase of each axis.
struct Piece {
  AxisPlan rows;
  AxisPlan middle;
  AxisPlan columns;

  // A window is `lines` runs of taps along the columns.
  int64_t lines() const { return rows.taps * middle.taps; }
};

struct Geometry {
  int64_t images = 1;
  Axis rows;
  Axis middle;
  Axis columns;

  Geometry(const Tensor& input, const Tensor& output, const TenonWindow& window, bool transposed);

  // Refuses strides, dilations and pads so large that tables of pointers would dwarf the tensors.
  static void check(const Tensor& input, const TenonWindow& window);

  Map input_map(const Map& map) const {
    return map.regrouped({images * rows.in_size, middle.in_size * columns.in_size, map.channels});
  }
  Map output_map(const Map& map) const {
    return map.regrouped(
        {images * rows.out_size, middle.out_size * columns.out_size, map.channels});
  }
  // Takes an image that is one pixel wide as a single row, along which kernels can slide and fold.
  void lay_column_flat();
  // Takes an image of a single row as one column.
  void stand_row_up();
  int64_t taps() const { return rows.size * middle.size * columns.size; }
  Needs needs() const;
  std::vector<Piece> pieces(const std::vector<AxisPlan>& column_plans) const;

  // The index among the weights' taps that output `lane` of a folded pixel multiplies a tap by.
  int64_t kernel_tap(const Piece& piece, int64_t line, int64_t lane, int64_t tap) const;
  // All of them, as [lane][line][tap].
  std::vector<int64_t> kernel_taps(const Piece& piece) const;

  // Calls body(y, x, line_start) for each output line of the piece within `range`: its pixels are
  // x + out_first + j * out_step of row y. line_start(line, input) gives the first pixel of the
  // window's line, or null if the line is padding.
  template <class Body>
  void for_lines(const Piece& piece, RowRange range, const Body& body) const {
    int64_t image = images == 1 ? 0 : range.begin / rows.out_size;
    for (int64_t y = range.begin; y < range.end; ++y) {
      if (y == (image + 1) * rows.out_size) ++image;
      int64_t position = y - image * rows.out_size - piece.rows.out_first;
      if (piece.rows.out_step != 1) {
        if (position % piece.rows.out_step != 0) continue;
        position /= piece.rows.out_step;
      }
      for (int64_t m = 0; m < piece.middle.count; ++m) {
        const int64_t x = (piece.middle.out_first + m * piece.middle.out_step) * columns.out_size;
        body(y, x, [&](int64_t line, const View& input) -> Pointer {
          const bool flat = piece.middle.taps == 1;
          const int64_t in_y = piece.rows.input(position, flat ? line : line / piece.middle.taps);
          const int64_t in_m = piece.middle.input(m, flat ? 0 : line % piece.middle.taps);
          if (!rows.is_inside(in_y) || !middle.is_inside(in_m)) return nullptr;
          return input.pixel(image * rows.in_size + in_y, in_m * columns.in_size);
        });
      }
    }
  }
};

// Points `count` entries at the pixels first, first + step... of a line of `size` pixels, or at
// `padding` where those fall outside or the line is null.
inline void point_along(const KernelSet& kernels, Pointer* table, int64_t count, Pointer line,
                        size_t pixel_stride, int64_t size, int64_t first, int64_t step,
                        Pointer padding) {
  int64_t begin = 0;
  int64_t end = line == nullptr ? 0 : count;
  while (begin < end && first + begin * step < 0) table[begin++] = padding;
  while (end > begin && first + (end - 1) * step >= size) --end;
  if (begin < end) {
    kernels.sequence(table + begin, line + (first + begin * step) * pixel_stride,
                     static_cast<ptrdiff_t>(step * pixel_stride), end - begin);
  }
  for (; end < count; ++end) table[end] = padding;
}

}  // namespace tenon::cpu
