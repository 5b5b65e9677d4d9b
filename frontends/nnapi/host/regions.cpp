// Pools each region of interest onto a grid. Both axes are treated alike, and apart.
#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/nnapi/host/operators.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

// A region's extent along one axis of its image, in pixels.
struct Extent {
  float begin;
  float end;
  int64_t size;  // of the axis
};

// A pixel along one axis, and its share in a cell.
struct Tap {
  int64_t position;
  float weight;
};
using Cell = std::vector<Tap>;

Extent extent_of(float begin, float end, float stride, int64_t size) {
  const float scale = 1 / stride;
  const Extent extent{begin * scale, end * scale, size};
  require(0 <= extent.begin && extent.begin <= extent.end && extent.end <= static_cast<float>(size),
          "a region of interest is inside out, or outside its image");
  return extent;
}

std::vector<Cell> sampled_cells(const Extent& extent, int32_t count, int32_t samples) {
  const float step = std::max(extent.end - extent.begin, 1.0F) / static_cast<float>(count);
  if (samples == 0) samples = static_cast<int32_t>(std::ceil(step));
  const float share = 1 / static_cast<float>(samples);
  std::vector<Cell> cells(count);
  for (int32_t i = 0; i < count; ++i) {
    for (int32_t sample = 0; sample < samples; ++sample) {
      const float place = static_cast<float>(i) + (static_cast<float>(sample) + 0.5F) * share;
      const float at = extent.begin + step * place;
      const auto before = static_cast<int64_t>(at);
      const float past = at - static_cast<float>(before);
      cells[i].push_back({std::min(before, extent.size - 1), (1 - past) * share});
      cells[i].push_back({std::min(before + 1, extent.size - 1), past * share});
    }
  }
  return cells;
}

// The region's ends are rounded to pixels, and both belong to it.
std::vector<Cell> covered_cells(const Extent& extent, int32_t count) {
  const float first = std::round(extent.begin);
  const float step = (std::round(extent.end) - first + 1) / static_cast<float>(count);
  const auto edge = [&](int32_t i) { return first + step * static_cast<float>(i); };
  std::vector<Cell> cells(count);
  for (int32_t i = 0; i < count; ++i) {
    const int64_t end = std::min(static_cast<int64_t>(std::ceil(edge(i + 1))), extent.size);
    for (auto at = static_cast<int64_t>(edge(i)); at < end; ++at) cells[i].push_back({at, 1});
  }
  return cells;
}

// `cells_of(rows, columns)` gives the cells of both extents, and `combine(sum, pixel, weight,
// is_first)` takes one more pixel into a cell.
template <class CellsOf, class Combine>
void pool_regions(const RegionGrid& grid, Inputs inputs, const Tensor& output,
                  const CellsOf& cells_of, const Combine& combine) {
  const std::span<const int64_t> shape = inputs[0].shape;
  const int64_t channels = shape[3];
  const float* box = elements<float>(inputs[1]).data();
  float* cell = output.values<float>().data();
  for (const int32_t index : elements<int32_t>(inputs[2])) {
    require(index >= 0 && index < shape[0], "a region of interest names no image");
    const float* image = elements<float>(inputs[0]).data() + index * shape[1] * shape[2] * channels;
    const auto pool_cell = [&](const Cell& rows, const Cell& columns) {
      bool is_first = true;
      for (const Tap& row : rows) {
        for (const Tap& column : columns) {
          const float* pixel = image + (row.position * shape[2] + column.position) * channels;
          for (int64_t c = 0; c < channels; ++c) {
            cell[c] = combine(cell[c], pixel[c], row.weight * column.weight, is_first);
          }
          is_first = false;
        }
      }
      cell += channels;
    };
    const auto cells = cells_of(extent_of(box[1], box[3], grid.row_stride, shape[1]),
                                extent_of(box[0], box[2], grid.column_stride, shape[2]));
    for (const Cell& rows : cells[0]) {
      for (const Cell& columns : cells[1]) pool_cell(rows, columns);
    }
    box += 4;
  }
}

}  // namespace

std::vector<TensorInfo> RegionGrid::shapes(Declared inputs) const {
  return {{"", TENON_FLOAT32, {inputs[1].shape[0], height, width, inputs[0].shape[3]}}};
}

void RoiAlign::run(Inputs inputs, Outputs outputs) const {
  pool_regions(
      *this, inputs, outputs[0],
      [&](const Extent& rows, const Extent& columns) {
        return std::array{sampled_cells(rows, height, row_samples),
                          sampled_cells(columns, width, column_samples)};
      },
      [](float sum, float pixel, float weight, bool /*is_first*/) { return sum + pixel * weight; });
}

void RoiPool::run(Inputs inputs, Outputs outputs) const {
  pool_regions(
      *this, inputs, outputs[0],
      [&](const Extent& rows, const Extent& columns) {
        return std::array{covered_cells(rows, height), covered_cells(columns, width)};
      },
      [](float largest, float pixel, float /*weight*/, bool is_first) {
        return is_first ? pixel : std::max(largest, pixel);
      });
}

}  // namespace tenon::nnapi
