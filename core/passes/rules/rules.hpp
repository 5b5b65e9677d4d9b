// The rules, one to a file. None reads weights, adds an 8-bit rounding or reorders float arithmetic
// by more than its rounding.
#pragma once

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

// These two remember what they have seen, so each serves one sweep.

// A node that repeats an earlier one.
Rule common_subexpressions();
// Computes on 16-bit floats in float32, and rounds only where the model converts or ends.
Rule widen_short_floats();

// Space-to-batch, convolution, batch-to-space. It precedes layout propagation.
Value recover_dilation(Rewriter& r, const Node& node);

// Reshapes of reshapes, slices of slices and of concatenations, and broadcasts that are implied.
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

// Does less work for the same result. It follows the rules above, whose patterns it would break.
Value reduce_work(Rewriter& r, const Node& node);

}  // namespace tenon::passes
