// The weights and the bias of a convolution or a matrix product, in the forms that kernels read.
#pragma once

#include "plugins/gpu_common/epilogue.hpp"

namespace tenon::gpu {

// A node's weights as one matrix for each group.
struct Matrices {
  int64_t groups = 1;
  int64_t depth = 0;
  int64_t width = 0;
  bool by_columns = true;  // each is stored as [width, depth]
};

inline bool is_exact(const Node& node) { return !is_real(node.input(0)); }

// In their own shape: centred codes for exact sums, and otherwise reals. It may add a step.
View unpacked_weights(Lowering& lowering, const Node& node);
// Of constant weights. As [groups, panels, depth rounded up to quads, 16 columns].
View pack_panels(Lowering& lowering, const Node& node, const Matrices& matrices);
// As kernels/loop_matrix.kernel says, in a view of [1, panels, steps, 512].
View pack_fragments(Lowering& lowering, const Node& node, const Matrices& matrices);
// Of a convolution's weights, constant or not: [taps * the depth of a group, output channels].
View filters_by_tap(Lowering& lowering, const Node& node);

// What a product's sums start from and end in.
struct Completion {
  Completion(Lowering& lowering, const Node& node);

  // Defines EXACT, and includes kernels/sums.kernel.
  void define_sums(Launch& launch) const;

  bool exact;
  View bias;  // real sums start from it, and the epilogue adds it to exact ones
  Epilogue epilogue;
};

}  // namespace tenon::gpu
