#pragma once

#include <vector>

#include "plugins/cpu_common/backend.hpp"

namespace tenon::cpu {

// Every set that has kernels, and whether this processor can run it.
std::vector<InstructionSet> instruction_sets();

}  // namespace tenon::cpu
