// Expands sparse tensors.
//
// The stored values are the leaves of a tree. Each level of it steps along one axis of the tensor,
// or along one axis within a block, and lists either every position or only some, as CSR does.
#include <algorithm>
#include <fmt/core.h>
#include <utility>

#include "core/import/tflite/file/readers.hpp"

namespace tenon::tflite {
namespace {

// Each table's fields, by position.
struct SparsityField {
  enum { kOrder, kBlockAxes, kLevels };
};
struct LevelField {
  enum { kIsSparse, kSize, kSegmentsType, kSegments, kIndicesType, kIndices };
};

struct Level {
  int64_t size = 0;
  int64_t stride = 0;  // in elements of the dense tensor
  bool is_sparse = false;
  // The children of node n are nodes segments[n] up to segments[n + 1], at those `indices`.
  Shape segments;
  Shape indices;
};

void expect(bool holds, std::string_view rule) {
  if (!holds) throw Error(fmt::format("its sparse layout is damaged: {}", rule));
}

template <class T>
Shape widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

Shape read_index_vector(const FlatTable& level, int type_field, int field) {
  const FlatTable holder = level.table(field);
  switch (level.scalar<uint8_t>(type_field)) {
    case 1: return widened(holder.vector<int32_t>(0));
    case 2: return widened(holder.vector<uint16_t>(0));
    case 3: return widened(holder.vector<uint8_t>(0));
    default: return {};
  }
}

std::vector<Level> read_levels(const FlatTable& sparsity, const Shape& shape) {
  const Shape order = sparsity.shape(SparsityField::kOrder);
  const Shape block_axes = sparsity.shape(SparsityField::kBlockAxes);
  const std::vector<FlatTable> tables = sparsity.tables(SparsityField::kLevels);
  const size_t rank = shape.size();
  expect(block_axes.size() <= rank && order.size() == rank + block_axes.size() &&
             tables.size() == order.size(),
         "it needs one level for each axis and each block axis");

  // The level of each axis, then of each block axis.
  std::vector<size_t> level_of;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    level_of.push_back(std::ranges::find(order, axis) - order.begin());
    expect(level_of.back() < order.size(), "its order leaves an axis out");
  }

  std::vector<Level> levels(order.size());
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= shape[axis]) {
    levels[level_of[axis]] = {shape[axis], stride};
  }
  for (size_t block = 0; block < block_axes.size(); ++block) {
    Level& outer = levels[level_of[checked_index(block_axes[block], rank, "sparse block axis")]];
    const int64_t size = tables[level_of[rank + block]].scalar<int32_t>(LevelField::kSize);
    expect(size > 0 && outer.size % size == 0, "a block does not divide its axis");
    levels[level_of[rank + block]] = {size, outer.stride};
    outer = {outer.size / size, outer.stride * size};
  }

  for (size_t i = 0; i < levels.size(); ++i) {
    const FlatTable& table = tables[i];
    levels[i].is_sparse = table.scalar<uint8_t>(LevelField::kIsSparse) != 0;
    levels[i].segments = read_index_vector(table, LevelField::kSegmentsType, LevelField::kSegments);
    levels[i].indices = read_index_vector(table, LevelField::kIndicesType, LevelField::kIndices);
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

std::vector<std::byte> densify(const FlatTable& sparsity, std::span<const std::byte> values,
                               Type type, const Shape& shape, Budget& budget) {
  expect(bit_width(type) >= 8, "its elements are narrower than a byte");
  const int64_t count = element_count(shape);
  if (count == 0) return {};
  const size_t element_size = bit_width(type) / 8;
  budget.spend(byte_count(type, count));

  std::vector<std::byte> dense(count * element_size);
  Expansion{values, dense, element_size}.visit(read_levels(sparsity, shape), 0, 0);
  return dense;
}

}  // namespace tenon::tflite
