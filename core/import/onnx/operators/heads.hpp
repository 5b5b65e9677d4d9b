// The parts that attention operators are made of. Tensors of heads are [batch, head, step, depth].
#pragma once

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {

// From [batch, step, heads * depth], and back.
Value split_heads(Builder& b, Value x, int64_t heads);
Value merge_heads(Builder& b, Value x);

// x times y, head by head. Where y has fewer heads, each serves a run of x's.
Value head_product(Builder& b, Value x, Value y, bool y_transposed);
// queries times keys, times `scale` or, if that is 0, one over the root of their depth.
Value attention_scores(Builder& b, Value queries, Value keys, float scale);
// cap * tanh(scores / cap), if the cap is positive.
Value soft_cap(Builder& b, Value scores, float cap);

// `past`, which may be absent, and then the new steps.
Value after_past(Builder& b, Value past, Value steps);
// int64 [batch or 1, steps]: the positions of steps that start at `first`, int64 [batch or 1].
Value step_positions(Builder& b, Value first, int64_t steps);
// Writes the steps of `update` [batch, steps, ...] into `cache` at their `positions`.
Value write_steps(Builder& b, Value cache, Value positions, Value update);

// The sum of two biases, of which the first may be absent.
Value with_bias(Builder& b, Value bias, Value more);
// 0 where a key lies at most `before` positions before its query and `after` after it, and -inf
// elsewhere. A negative bound is none.
Value band_bias(Builder& b, Value query_positions, int64_t key_count, int64_t before, int64_t after,
                Type type);
// 0 where `allowed`, and `penalty` elsewhere.
Value mask_bias(Builder& b, Value allowed, Type type,
                double penalty = -std::numeric_limits<double>::infinity());

// Turns pairs of x's first channels by angles whose cosines and sines are [batch or 1, step, pair].
// A pair is two neighbours if `interleaved`, and otherwise one from each half.
Value rotate_pairs(Builder& b, Value x, Value cosines, Value sines, bool interleaved);

}  // namespace tenon::onnx
