// Reductions, for REDUCE and for a POOL whose one window is the whole map.
#pragma once

#include "plugins/gpu_common/lowering.hpp"

namespace tenon::gpu {

// What turns a sum of `count` of a node's first input into their mean, in its output's units.
float mean_factor(const Node& node, int64_t count);

// Computes a node's output by reducing its first input.
void add_reduction(Lowering& lowering, const Node& node, const TenonReduce& op);

}  // namespace tenon::gpu
