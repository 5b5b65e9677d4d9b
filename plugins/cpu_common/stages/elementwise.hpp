// Stages that only run a chain.
#pragma once

#include "plugins/cpu_common/chain.hpp"

namespace tenon::cpu {

// Extends a chain as far as it goes, and applies it to `input`, which has the chain's extent.
void add_elementwise(Lowering& lowering, const Map& input, Chain chain);

// Copies a tensor between its native and working formats.
void add_conversion(Lowering& lowering, const Tensor& tensor, const Map& from, const Map& to);

}  // namespace tenon::cpu
