// The lowerings that the table in kinds.cpp names, by the file that defines them.
#pragma once

#include "core/import/tflite/lower/call.hpp"

namespace tenon::tflite::lowerings {

using Lowering = Values(Builder& b, Call& op);

// weighted.cpp
Lowering conv_2d, depthwise_conv_2d, conv_3d, transpose_conv, conv_3d_transpose,
    transpose_conv_with_bias, fully_connected, batch_matmul;

// spatial.cpp
Lowering average_pool, max_pool, l2_pool, arg_max_pool, max_unpool, resize_bilinear, resize_nearest,
    depth_to_space, space_to_depth, batch_to_space, space_to_batch;

// elementwise.cpp
Lowering relu_0_to_1, elu, gelu, hard_swish, leaky_relu, add_n, select, select_v2, cast, bitcast,
    quantize, fake_quant, bucketize;

template <TenonUnaryKind kKind>
Values unary(Builder& b, Call& op) {
  return {b.unary(kKind, op.input(0), op.result())};
}
template <Activation kActivation>
Values activation(Builder& b, Call& op) {
  return {b.unary(TENON_UNARY_IDENTITY, op.input(0), {op.output(), clamp_of(kActivation)})};
}
template <TenonBinaryKind kKind>
Values binary(Builder& b, Call& op) {
  return {b.binary(kKind, op.input(0), op.input(1), op.result())};
}
template <TenonBinaryKind kKind>
Values swapped(Builder& b, Call& op) {
  return {b.binary(kKind, op.input(1), op.input(0), op.result())};
}

// reductions.cpp
Lowering softmax, log_softmax, l2_normalize, local_response_normalize, cumsum, top_k, segment_sum;
Values reduce(TenonReduceKind kind, Builder& b, Call& op);
Values unsorted_segments(TenonReduceKind kind, Builder& b, Call& op);

template <TenonReduceKind kKind>
Values reduce(Builder& b, Call& op) {
  return reduce(kKind, b, op);
}
template <TenonReduceKind kKind>
Values unsorted_segments(Builder& b, Call& op) {
  return unsorted_segments(kKind, b, op);
}
template <TenonReduceKind kKind>
Values arg_reduce(Builder& b, Call& op) {
  return {b.arg_reduce(kKind, op.input(0), op.integer(1), false)};
}

// shapes.cpp
Lowering identity, shape, rank, broadcast_args, fill, zeros_like, range, reshape, squeeze,
    expand_dims, transpose, broadcast_to, tile, concatenation, pack, unpack, split, split_v, pad,
    mirror_pad, reverse, reverse_sequence;

// slices.cpp
Lowering slice, strided_slice, dynamic_update_slice;

// indexing.cpp
Lowering gather, gather_nd, embedding_lookup, scatter_nd, sparse_to_dense, one_hot, matrix_diag,
    matrix_set_diag, where, unique;
// bool [rows, columns]
Value diagonal_mask(Builder& b, int64_t rows, int64_t columns);

// recurrent.cpp
Lowering rnn, bidirectional_rnn, lstm, bidirectional_lstm, svdf;

// detection.cpp
Lowering detection_post_process, non_max_suppression, soft_non_max_suppression;

// spectral.cpp
Lowering rfft_2d, real_part, imaginary_part, complex_abs;

}  // namespace tenon::tflite::lowerings
