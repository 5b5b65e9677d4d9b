// Which nodes the CPU stages take, and how. For each family, check_* throws a Refusal that gives
// the reason, and lower_* adds the stages of a node that passed.
#pragma once

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

void check_node(const Node& node);
void lower_node(Lowering& lowering, const Node& node);

void check_convolution(const Node& node);
void lower_convolution(Lowering& lowering, const Node& node);
// Whether the node is a convolution for the depthwise kernels, which read codes as floats.
bool is_depthwise(const Node& node);
void check_matmul(const Node& node);
void lower_matmul(Lowering& lowering, const Node& node);
void check_pool(const Node& node);
void lower_pool(Lowering& lowering, const Node& node);
void check_positions(const Node& node);
void lower_arg_max_pool(Lowering& lowering, const Node& node);
void lower_unpool(Lowering& lowering, const Node& node);
void lower_resize(Lowering& lowering, const Node& node);
void check_elementwise(const Node& node);
void lower_elementwise(Lowering& lowering, const Node& node);

void check_reduce(const Node& node);
void lower_reduce(Lowering& lowering, const Node& node);
void lower_arg_reduce(Lowering& lowering, const Node& node);
void lower_softmax(Lowering& lowering, const Node& node);
void lower_normalize(Lowering& lowering, const Node& node);
void lower_recurrent(Lowering& lowering, const Node& node);
void lower_reshape(Lowering& lowering, const Node& node);
void lower_transpose(Lowering& lowering, const Node& node);
void lower_slice(Lowering& lowering, const Node& node);
void lower_concat(Lowering& lowering, const Node& node);
void lower_broadcast(Lowering& lowering, const Node& node);
void check_pad(const Node& node);
void lower_pad(Lowering& lowering, const Node& node);
void lower_gather(Lowering& lowering, const Node& node);
void lower_gather_nd(Lowering& lowering, const Node& node);
void lower_scatter_nd(Lowering& lowering, const Node& node);

// Refuses unless the first input and the output are both real or both codes of one width.
void check_numbers(const Node& node);

}  // namespace tenon::cpu
