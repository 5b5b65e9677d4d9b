// Small random graphs. Each centres on one operator, and some go on to a node that could be fused.
#pragma once

#include "frontends/conformance/sketch.hpp"

namespace tenon::conformance::drawings {

// arithmetic.cpp
Values unary(Sketch& sketch, TenonUnaryKind kind);
Values binary(Sketch& sketch, TenonBinaryKind kind);
Values elementwise_chain(Sketch& sketch);
Values integer_chain(Sketch& sketch);
Values selection(Sketch& sketch);
Values requantization(Sketch& sketch);
Values pooling(Sketch& sketch);
Values pooled_positions(Sketch& sketch);
Values resizing(Sketch& sketch);
Values reduction(Sketch& sketch);
Values reduced_positions(Sketch& sketch);
Values softmax(Sketch& sketch);
Values normalization(Sketch& sketch);

// plain.cpp
Values integer_unary(Sketch& sketch, TenonUnaryKind kind);
Values integer_binary(Sketch& sketch, TenonBinaryKind kind);
Values division_by_zero(Sketch& sketch);
Values plain_selection(Sketch& sketch);
Values plain_reduction(Sketch& sketch, TenonReduceKind kind);
Values cumulation(Sketch& sketch, TenonReduceKind kind);
Values cast(Sketch& sketch);
Values per_channel_conversion(Sketch& sketch);

// products.cpp
Values pointwise_conv(Sketch& sketch);
Values any_conv(Sketch& sketch);
Values narrow_conv(Sketch& sketch);
Values grouped_conv(Sketch& sketch);
Values depthwise_conv(Sketch& sketch);
// The three numbers are the window's along a row.
Values sliding_depthwise_conv(Sketch& sketch, int64_t size, int64_t stride, int64_t dilation);
Values transposed_conv(Sketch& sketch);
Values three_by_three_conv(Sketch& sketch);
Values wide_sum_conv(Sketch& sketch);
Values integer_conv(Sketch& sketch);
Values batched_matmul(Sketch& sketch);
Values attention(Sketch& sketch);
Values integer_matmul(Sketch& sketch);
Values four_bit_matmul(Sketch& sketch);
Values recurrent_layer(Sketch& sketch, bool is_lstm);
Values fourier_transform(Sketch& sketch);

// movement.cpp
Values reshaping(Sketch& sketch);
Values transposition(Sketch& sketch);
Values interleaving(Sketch& sketch);
Values slice(Sketch& sketch);
Values concatenation(Sketch& sketch);
Values padding(Sketch& sketch);
Values broadcast(Sketch& sketch);
Values gather(Sketch& sketch);

// indexing.cpp
Values gather_out_of_range(Sketch& sketch);
Values gather_nd(Sketch& sketch);
Values scatter_nd(Sketch& sketch);
Values unpooling(Sketch& sketch);
Values top_k(Sketch& sketch);
Values suppression(Sketch& sketch);

// network.cpp
Values network(Sketch& sketch);

}  // namespace tenon::conformance::drawings
