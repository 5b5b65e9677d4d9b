// Conversions between plain types that no vector kernel reads or writes.
#pragma once

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

bool is_cast(const Node& node);
void lower_cast(Lowering& lowering, const Node& node);

}  // namespace tenon::cpu
