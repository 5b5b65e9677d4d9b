// Where a tensor's elements are: a block of device memory, and a stride for each axis.
//
// Every tensor is held as floats. Codes are centred, so that real zero is 0, and bools are 0 or 1.
// A plain int32 or int64 is an int32's bits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plugins/gpu_common/device.hpp"

namespace tenon::gpu {

using Dims = std::vector<int64_t>;

int64_t product(std::span<const int64_t> dims);
constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// Of the block that holds this many elements.
constexpr size_t block_bytes(int64_t count, Storage storage) {
  return round_up(count * static_cast<int64_t>(element_bytes(storage)), 16);
}

struct View {
  int32_t block = -1;
  Storage storage = Storage::kFloat;
  int64_t offset = 0;  // in elements, as the strides are
  Dims dims;
  Dims strides;

  static View dense(int32_t block, Storage storage, Dims dims);

  int rank() const { return static_cast<int>(dims.size()); }
  int64_t count() const { return product(dims); }
  // Whether the last axis is made of contiguous runs of `length`, each aligned to its size.
  bool has_aligned_runs(int64_t length) const;
  bool has_aligned_quads() const { return has_aligned_runs(4); }
  bool has_same_elements(const View& other) const;

  // The same elements in the same order under other dims, if strides can say so.
  std::optional<View> reshaped(Dims new_dims) const;
  // As [all axes but the last, the last].
  std::optional<View> as_rows() const;
  // Axis i is this view's axis order[i].
  View permuted(std::span<const int32_t> order) const;
  View sliced(int axis, int64_t begin, int64_t size, int64_t step = 1) const;
  // Axes of size 1 repeat, and missing axes lead.
  View broadcast(const Dims& new_dims) const;
};

}  // namespace tenon::gpu
