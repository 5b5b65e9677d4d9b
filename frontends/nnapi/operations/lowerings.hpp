// The lowerings that the table names, by the file that defines them. Each may rely on the kinds and
// the number of its operands, but not on their shapes.
#pragma once

#include "frontends/nnapi/operations/call.hpp"

namespace tenon::nnapi::lowerings {

using Lowering = Values(Builder& b, Call& op);

// arithmetic.cpp
Lowering as_builtin, fused, divide, compare, cast, elu, batch_matmul, reduce, softmax, log_softmax,
    l2_normalize, local_response_normalize;

// shapes.cpp
Lowering concatenation, pack, split, squeeze, transpose, strided_slice, pad_with_value, mirror_pad,
    gather, channel_shuffle, hashtable_lookup;

// spatial.cpp
Lowering conv, depthwise_conv, grouped_conv, transpose_conv, average_pool, max_pool, l2_pool,
    resize, move_blocks, batch_to_space, space_to_batch, instance_normalize;

// recurrent.cpp
Lowering rnn, sequence_rnn, bidirectional_rnn, lstm, sequence_lstm, bidirectional_lstm, svdf;

// detection.cpp
Lowering roi_align, roi_pool, transform_boxes, suppress_boxes, generate_proposals,
    post_process_detections, heatmap_max_keypoint;

}  // namespace tenon::nnapi::lowerings
