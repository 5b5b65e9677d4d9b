// The operators that run on a GPU. Each has a check, which throws a Refusal, and a lowering.
#pragma once

#include "plugins/gpu_common/lowering.hpp"

namespace tenon::gpu {

// Leaves an int room for the sum of two indices.
inline constexpr int64_t kMaxElements = int64_t{1} << 30;

// No tensor of a node that passes is empty, or has kMaxElements or more.
void check_node(const Node& node);
void lower_node(Lowering& lowering, const Node& node);

// CONV, CONV_TRANSPOSE and MATMUL.
void check_product(const Node& node);
void lower_convolution(Lowering& lowering, const Node& node);
void lower_matmul(Lowering& lowering, const Node& node);

// UNARY, BINARY, SELECT and CONVERT.
void check_elementwise(const Node& node);
void lower_elementwise(Lowering& lowering, const Node& node);

// RESHAPE, TRANSPOSE, SLICE, BROADCAST and CONCAT.
void check_rearrangement(const Node& node);
void lower_rearrangement(Lowering& lowering, const Node& node);

}  // namespace tenon::gpu
