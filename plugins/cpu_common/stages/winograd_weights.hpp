// The weights of a 3x3 convolution, transformed for Winograd's F(m x m, 3 x 3).
#pragma once

#include "plugins/cpu_common/stages/matrix.hpp"

namespace tenon::cpu {

// For constant 8-bit weights: the largest m whose integer arithmetic is exact, or 0.
int64_t largest_exact_tile(const Lowering& lowering, const Filter& filter);

// `matrix` has a layer for each of the (m + 2)^2 positions. `zero` is the input's.
Map pack_winograd(Lowering& lowering, const Filter& filter, const Matrix& matrix, int m,
                  int32_t zero);

}  // namespace tenon::cpu
