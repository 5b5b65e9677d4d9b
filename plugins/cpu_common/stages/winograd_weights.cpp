#include "plugins/cpu_common/stages/winograd_weights.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace tenon::cpu {
namespace {

constexpr int kMostTaps = 7;
using WeightTransform = std::array<std::array<float, kMostTaps>, 8>;

// The matrix G that goes with kernels/winograd.hpp. For codes it is scaled to whole numbers: by 2,
// or by 24 with the last row at a quarter.
WeightTransform weight_transform(const WinogradAxis& axis, bool whole) {
  WeightTransform g{};
  const auto pair = [&](int row, float point, float factor) {
    for (int k = 0; k < axis.taps; ++k, factor *= point) {
      g[row][k] = factor;
      g[row + 1][k] = k % 2 == 0 ? factor : -factor;
    }
  };
  float& last = g[axis.points() - 1][axis.taps - 1];
  g[0][0] = last = 1;
  if (axis.points() == 4) {
    g[0][0] = last = whole ? 2 : 1;
    pair(1, 1, whole ? 1 : 0.5F);
  } else if (axis.points() == 6) {
    g[0][0] = whole ? 6 : 0.25F;
    pair(1, 1, whole ? -4 : -1 / 6.0F);
    pair(3, 2, whole ? 1 : 1 / 24.0F);
    last = whole ? 6 : 1;
  } else if (axis.points() == 8) {
    pair(1, 1, -2 / 9.0F);
    pair(3, 2, 1 / 90.0F);
    pair(5, 0.5F, 32 / 45.0F);
  }
  return g;
}

// to = the sum over k < taps of factors[k] * (from + k * stride), for `count` values.
template <class Value>
void combine(const float* factors, int taps, const Value* from, int64_t stride, int64_t count,
             Value* to) {
  const auto add = [&]<int... k>(std::integer_sequence<int, k...>) {
    const std::array<Value, sizeof...(k)> weights{static_cast<Value>(factors[k])...};
    for (int64_t i = 0; i < count; ++i)
      to[i] = static_cast<Value>((... + (weights[k] * from[k * stride + i])));
  };
  if (taps == 1) add(std::make_integer_sequence<int, 1>{});
  if (taps == 3) add(std::make_integer_sequence<int, 3>{});
  if (taps == 4) add(std::make_integer_sequence<int, 4>{});
  if (taps == 5) add(std::make_integer_sequence<int, 5>{});
  if (taps == 7) add(std::make_integer_sequence<int, 7>{});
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
void pack(const Matrix& matrix, const WinogradTile& tile, int lanes, int32_t zero,
          const std::vector<int64_t>& order, const Filter& filter, Pointer workspace,
          Pointer packed) {
  constexpr bool kIsFloat = std::is_same_v<Value, float>;
  const int positions = tile.positions();
  const WeightTransform down = weight_transform(tile.rows, !kIsFloat);
  const WeightTransform across = weight_transform(tile.columns, !kIsFloat);
  const int64_t channels = matrix.shape().length;
  const int64_t row_size = matrix.words() * 4 / static_cast<int64_t>(sizeof(Value));
  auto* row = reinterpret_cast<Value*>(workspace);
  const int64_t taps = int64_t{tile.rows.taps} * tile.columns.taps;
  Value* as_stored = row + taps * row_size;
  Value* columns = as_stored + taps * row_size;
  Value* transformed = columns + kMostTaps * row_size;

  for (const PanelPlace& place : matrix.panels()) {
    const int64_t width = place.panel.last + lanes - place.panel.first;
    if (row_size != channels) std::fill_n(transformed, positions * width * row_size, Value{});
    for (int64_t c = 0; c < width; ++c) {
      const int64_t output = place.panel.first + c;
      filter.read(output, order.empty() ? row : as_stored);
      std::ranges::transform(order, row,
                             [&](int64_t place) { return place < 0 ? Value{} : as_stored[place]; });
      for (int x = 0, position = 0; x < tile.columns.points(); ++x) {
        for (int64_t ky = 0; ky < tile.rows.taps; ++ky)
          combine(across[x].data(), tile.columns.taps, row + ky * tile.columns.taps * channels,
                  channels, channels, columns + ky * channels);
        for (int y = 0; y < tile.rows.points(); ++y, ++position)
          combine(down[y].data(), tile.rows.taps, columns, channels, channels,
                  transformed + (position * width + c) * row_size);
      }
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

Map pack_winograd(Lowering& lowering, const Filter& filter, const Matrix& matrix,
                  const WinogradTile& tile, int32_t zero, const std::vector<int64_t>& order) {
  const int lanes = lowering.kernels().lanes;
  const int64_t widest = matrix.panels().front().panel.vectors;
  const bool is_float = matrix.input().storage == Storage::kFloat;
  const int64_t workspace_rows =
      2 * tile.rows.taps * tile.columns.taps + kMostTaps + tile.positions() * widest * lanes;
  return pack_filter(
      lowering, filter,
      {{'w', tile.rows.outputs, tile.columns.outputs, tile.rows.taps, is_float ? -1 : zero, widest},
       matrix.bytes(),
       static_cast<size_t>(workspace_rows * matrix.words() * 4),
       [=](const Filter& loaded, Pointer workspace, Pointer packed) {
         (is_float ? pack<float> : pack<int16_t>)(matrix, tile, lanes, zero, order, loaded,
                                                  workspace, packed);
       }});
}

}  // namespace tenon::cpu
