// The weights of a convolution, transformed for Winograd's method.
#pragma once

#include "plugins/cpu_common/stages/matrix.hpp"

namespace tenon::cpu {

// F(outputs, taps). An axis of one output and one tap is left as it is.
struct WinogradAxis {
  int outputs = 1;
  int taps = 1;

  int points() const { return outputs + taps - 1; }
};

// Position x * rows.points() + y of a transformed tile holds its row y and column x.
struct WinogradTile {
  WinogradAxis rows;
  WinogradAxis columns;

  bool is_column() const { return columns.taps == 1; }
  int positions() const { return rows.points() * columns.points(); }
  int pixels() const { return rows.outputs * columns.outputs; }
};

// For constant 8-bit 3x3 weights: the largest m whose integer arithmetic is exact, or 0.
int64_t largest_exact_tile(const Lowering& lowering, const Filter& filter);

// `matrix` has a layer for each of the tile's positions. `zero` is the input's. Unless it is empty,
// `order` is a Polyphase's weight_order().
Map pack_winograd(Lowering& lowering, const Filter& filter, const Matrix& matrix,
                  const WinogradTile& tile, int32_t zero, const std::vector<int64_t>& order);

}  // namespace tenon::cpu
