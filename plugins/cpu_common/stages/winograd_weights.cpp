#include "plugins/cpu_common/stages/winograd_weights.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace tenon::cpu {
namespace {

using WeightTransform = std::array<std::array<float, 3>, 8>;

// The matrix G that goes with kernels/winograd.hpp. For codes it is scaled to whole numbers: by 2,
// or by 24 with the last row at a quarter.
WeightTransform weight_transform(int m, bool whole) {
  WeightTransform g{};
  const auto pair = [&](int row, float point, float factor) {
    g[row] = {factor, factor * point, factor * point * point};
    g[row + 1] = {factor, -factor * point, factor * point * point};
  };
  if (m == 2) {
    g[0][0] = g[3][2] = whole ? 2 : 1;
    pair(1, 1, whole ? 1 : 0.5F);
  } else if (m == 4) {
    g[0][0] = whole ? 6 : 0.25F;
    pair(1, 1, whole ? -4 : -1 / 6.0F);
    pair(3, 2, whole ? 1 : 1 / 24.0F);
    g[5][2] = whole ? 6 : 1;
  } else {
    g[0][0] = g[7][2] = 1;
    pair(1, 1, -2 / 9.0F);
    pair(3, 2, 1 / 90.0F);
    pair(5, 0.5F, 32 / 45.0F);
  }
  return g;
}

// One output channel's weights [3][3][channels] to position x * n + y of `positions`.
template <class Value>
void transform_weights(const WeightTransform& g, int n, const Value* row, int64_t channels,
                       Value* columns, Value* positions, int64_t position_stride) {
  const auto combine = [channels](const std::array<float, 3>& factors, const Value* from,
                                  int64_t stride, Value* to) {
    const auto a = static_cast<Value>(factors[0]);
    const auto b = static_cast<Value>(factors[1]);
    const auto c = static_cast<Value>(factors[2]);
    for (int64_t i = 0; i < channels; ++i) {
      to[i] = static_cast<Value>(a * from[i] + b * from[stride + i] + c * from[2 * stride + i]);
    }
  };
  for (int x = 0; x < n; ++x) {
    for (int ky = 0; ky < 3; ++ky)
      combine(g[x], row + ky * 3 * channels, channels, columns + ky * channels);
    for (int y = 0; y < n; ++y)
      combine(g[y], columns, channels, positions + (x * n + y) * position_stride);
  }
}

// Transformed weights must fit 16 bits, and results 30 bits for m = 2 or 26 bits for m = 4.
int64_t measure_exact_tile(const Filter& filter) {
  std::vector<int16_t> row(filter.depth);
  int64_t tile = 4;
  for (int64_t output = 0; output < filter.outputs; ++output) {
    filter.read(output, row.data());
    int32_t sum = 0;
    int32_t magnitude = 0;
    int32_t largest = 0;
    for (const int32_t weight : row) {
      sum += weight;
      magnitude += std::abs(weight);
      largest = std::max(largest, std::abs(weight));
    }
    const int64_t reach = int64_t{255} * (magnitude + std::abs(sum)) / 2;
    if (largest * 144 > INT16_MAX || reach >= 1 << 25) tile = 2;
    if (reach >= 1 << 29) return 0;
  }
  return tile;
}

template <class Value>
void pack(const Matrix& matrix, int m, int lanes, int32_t zero, const Filter& filter,
          Pointer workspace, Pointer packed) {
  constexpr bool kIsFloat = std::is_same_v<Value, float>;
  const int positions = (m + 2) * (m + 2);
  const WeightTransform g = weight_transform(m, !kIsFloat);
  const int64_t channels = matrix.shape().length;
  const int64_t row_size = matrix.words() * 4 / static_cast<int64_t>(sizeof(Value));
  auto* row = reinterpret_cast<Value*>(workspace);
  Value* columns = row + 9 * row_size;
  Value* transformed = columns + 3 * row_size;

  for (const PanelPlace& place : matrix.panels()) {
    const int64_t width = place.panel.last + lanes - place.panel.first;
    if (row_size != channels) std::fill_n(transformed, positions * width * row_size, Value{});
    for (int64_t c = 0; c < width; ++c) {
      const int64_t output = place.panel.first + c;
      filter.read(output, row);
      transform_weights(g, m + 2, row, channels, columns, transformed + c * row_size,
                        width * row_size);
      int32_t sum = 0;
      if constexpr (!kIsFloat) sum = std::accumulate(row, row + filter.depth, 0);
      matrix.pack_bias(filter, output, -int64_t{zero} * sum, packed);
    }
    for (int64_t position = 0; position < positions; ++position) {
      matrix.interleave(
          place.panel, reinterpret_cast<Pointer>(transformed + position * width * row_size),
          matrix.words() * 4, 4, packed + place.offset + position * (place.bytes / positions));
    }
  }
}

}  // namespace

int64_t largest_exact_tile(const Lowering& lowering, const Filter& filter) {
  return measure_filter(lowering, filter, 'x', measure_exact_tile);
}

Map pack_winograd(Lowering& lowering, const Filter& filter, const Matrix& matrix, int m,
                  int32_t zero) {
  const int lanes = lowering.kernels().lanes;
  const int64_t widest = matrix.panels().front().panel.vectors;
  const bool is_float = matrix.input().storage == Storage::kFloat;
  const int64_t workspace_rows = 9 + 3 + (m + 2) * (m + 2) * widest * lanes;
  return pack_filter(lowering, filter,
                     {{'w', m, is_float ? -1 : zero, widest},
                      matrix.bytes(),
                      static_cast<size_t>(workspace_rows * matrix.words() * 4),
                      [=](const Filter& loaded, Pointer workspace, Pointer packed) {
                        (is_float ? pack<float> : pack<int16_t>)(matrix, m, lanes, zero, loaded,
                                                                 workspace, packed);
                      }});
}

}  // namespace tenon::cpu
