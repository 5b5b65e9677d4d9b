// A chain that is a function of one 8-bit code, such as a quantised activation, as one table.
#pragma once

#include "plugins/cpu_common/chain.hpp"

namespace tenon::cpu {

// Whether the chain is such a function of `input`, and is slower step by step.
bool suits_table(const KernelSet& kernels, const Map& input, const Chain& chain);

void add_table(Lowering& lowering, const Map& input, const Chain& chain);

}  // namespace tenon::cpu
