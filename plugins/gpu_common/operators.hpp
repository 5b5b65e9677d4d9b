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

// POOL, ARG_MAX_POOL and UNPOOL.
void check_pooling(const Node& node);
void lower_pool(Lowering& lowering, const Node& node);
void lower_unpool(Lowering& lowering, const Node& node);

// SOFTMAX and NORMALIZE.
void check_rows(const Node& node);
void lower_softmax(Lowering& lowering, const Node& node);
void lower_normalize(Lowering& lowering, const Node& node);

void check_reduce(const Node& node);
void lower_reduce(Lowering& lowering, const Node& node);

void check_arg_reduce(const Node& node);
void lower_arg_reduce(Lowering& lowering, const Node& node);

void check_resize(const Node& node);
void lower_resize(Lowering& lowering, const Node& node);

void check_pad(const Node& node);
void lower_pad(Lowering& lowering, const Node& node);

void check_gather(const Node& node);
void lower_gather(Lowering& lowering, const Node& node);

}  // namespace tenon::gpu
