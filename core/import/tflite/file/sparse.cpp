// Expands sparse tensors.
#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <utility>

#include "core/import/tflite/file/file.hpp"

namespace tenon::tflite {
namespace {

struct Level : SparseLevel {
  int64_t stride = 0;  // in elements of the dense tensor
};

void expect(bool holds, std::string_view rule) {
  if (!holds) throw Error(fmt::format("its sparse layout is damaged: {}", rule));
}

std::vector<Level> levels_of(SparseLayout layout, const Shape& shape) {
  const Shape& order = layout.order;
  const Shape& block_axes = layout.block_axes;
  const size_t rank = shape.size();
  expect(block_axes.size() <= rank && order.size() == rank + block_axes.size() &&
             layout.levels.size() == order.size(),
         "it needs one level for each axis and each block axis");

  // The level of each axis, then of each block axis.
  std::vector<size_t> level_of;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    level_of.push_back(std::ranges::find(order, axis) - order.begin());
    expect(level_of.back() < order.size(), "its order leaves an axis out");
  }

  std::vector<Level> levels;
  levels.reserve(layout.levels.size());
  for (SparseLevel& level : layout.levels) levels.push_back({std::move(level)});
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= shape[axis]) {
    levels[level_of[axis]].size = shape[axis];
    levels[level_of[axis]].stride = stride;
  }
  for (size_t block = 0; block < block_axes.size(); ++block) {
    Level& outer = levels[level_of[checked_index(block_axes[block], rank, "sparse block axis")]];
    Level& inner = levels[level_of[rank + block]];
    expect(inner.size > 0 && outer.size % inner.size == 0, "a block does not divide its axis");
    inner.stride = outer.stride;
    outer.size /= inner.size;
    outer.stride *= inner.size;
  }
  return levels;
}

struct Expansion {
  std::span<const std::byte> values;
  std::span<std::byte> dense;
  size_t element_size;

  void visit(std::span<const Level> levels, int64_t node, int64_t position) const {
    if (levels.empty()) {
      expect(std::cmp_less(node, values.size() / element_size), "it has too few values");
      std::memcpy(&dense[position * element_size], &values[node * element_size], element_size);
      return;
    }
    const Level& level = levels.front();
    if (!level.is_sparse) {
      for (int64_t i = 0; i < level.size; ++i) {
        visit(levels.subspan(1), node * level.size + i, position + i * level.stride);
      }
      return;
    }
    expect(node + 1 < std::ssize(level.segments), "it has too few segments");
    const int64_t first = level.segments[node];
    const int64_t end = level.segments[node + 1];
    expect(
        0 <= first && first <= end && end <= std::ssize(level.indices) && end - first <= level.size,
        "a segment is out of range");
    for (int64_t child = first; child < end; ++child) {
      const int64_t index = checked_index(level.indices[child], level.size, "sparse index");
      visit(levels.subspan(1), child, position + index * level.stride);
    }
  }
};

}  // namespace

std::vector<std::byte> densify(SparseLayout layout, std::span<const std::byte> values, Type type,
                               const Shape& shape) {
  expect(bit_width(type) >= 8, "its elements are narrower than a byte");
  const int64_t count = element_count(shape);
  if (count == 0) return {};
  const size_t element_size = bit_width(type) / 8;

  std::vector<std::byte> dense(count * element_size);
  Expansion{values, dense, element_size}.visit(levels_of(std::move(layout), shape), 0, 0);
  return dense;
}

}  // namespace tenon::tflite
