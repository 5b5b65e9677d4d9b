// The rules, one to a file. None reads weights, adds an 8-bit rounding or reorders float arithmetic
// by more than its rounding.
#pragma once

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

// These three remember what they have seen, so each serves one sweep.

// A node that repeats an earlier one.
Rule common_subexpressions();
// A concatenation that extends an earlier one, as in a densely connected block.
Rule common_prefixes();
// Computes on 16-bit floats in float32, and rounds only where the model converts or ends.
Rule widen_short_floats();

// These three precede layout propagation.

// Space-to-batch, convolution, batch-to-space.
Value recover_dilation(Rewriter& r, const Node& node);
// Elements read as wider or narrower ones and then back, as complex numbers are.
Value cancel_reinterpretations(Rewriter& r, const Node& node);
// The first bins of a real signal's Fourier transform, as two matrix products: every backend has a
// tuned one.
Value spectrum_as_products(Rewriter& r, const Node& node);

// a b' as (b a')', where its user wants it transposed and a is the smaller. The transposes that
// this adds cancel when layouts are propagated again.
Value orient_product(Rewriter& r, const Node& node);

// Reshapes of reshapes.
Value merge_reshapes(Rewriter& r, const Node& node);
// Those, slices of slices and of concatenations, and broadcasts that are implied.
Value merge_movement(Rewriter& r, const Node& node);
// Identities, and one spelling for each of square, root, clamp, mean and the like.
Value simplify_arithmetic(Rewriter& r, const Node& node);
// Hard sigmoid, hard swish, SiLU, GELU and leaky ReLU, from their expansions.
Value recover_activations(Rewriter& r, const Node& node);
// Layer and RMS normalisation, from their expansions.
Value recover_normalizations(Rewriter& r, const Node& node);
// Softmax and its logarithm, from their expansions, with any scale that precedes them.
Value recover_softmax(Rewriter& r, const Node& node);
// Constant scales and offsets per channel, into the weights and bias before them.
Value fold_affine(Rewriter& r, const Node& node);
// A clamp, into its producer.
Value fuse_clamps(Rewriter& r, const Node& node);
// Zero padding into a convolution's window, and an average of a whole map into a mean.
Value simplify_windows(Rewriter& r, const Node& node);

// Moves dequantisation and reinterpretation after the operators that only pick elements.
Value delay_decoding(Rewriter& r, const Node& node);
// Moves quantisation before those operators, and into an operator whose inputs are dequantised.
Value fuse_quantization(Rewriter& r, const Node& node);
// Gives a float product the quantised weights that its own were computed from.
Value keep_weights_quantized(Rewriter& r, const Node& node);

// These do less work for the same result. They follow the rules above, whose patterns they would
// break.

// Factors out of sums, one-hot products as gathers, and functions of a table's rows.
Value reduce_work(Rewriter& r, const Node& node);
// Moves a pointwise layer to where there are fewest pixels, or into the linear layer before it.
Value move_pointwise(Rewriter& r, const Node& node);
// Turns what a pointwise layer makes of one repeated pixel, such as a pooled branch, into a bias.
Value fold_uniform_map(Rewriter& r, const Node& node);
// Moves a slice or gather of rows ahead of the pointwise layers whose other rows it discards.
Value select_early(Rewriter& r, const Node& node);
// Takes extremes, or gathers, before a sigmoid or the like, as over a detector's scores.
Value pick_before_mapping(Rewriter& r, const Node& node);
// Gives rank 3, and so no reshape, to all between an attention's two products. A backend can then
// run them in strips of queries.
Value restack_attention(Rewriter& r, const Node& node);

}  // namespace tenon::passes
