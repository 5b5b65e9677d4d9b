// What several passes do with a product's constant weights.
#pragma once

#include <span>

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

// The axes of a product's weights that run over its output channels, and over its input channels.
int output_channel_axis(const Builder& builder, const Node& product);
int input_channel_axis(const Builder& builder, const Node& product);

// Whether picked() can take the constant: it has whole bytes, and no blocks.
bool is_pickable(const Builder& builder, Value constant);
// The given positions of an axis, with their own scales.
Value picked(Builder& builder, Value constant, int axis, const std::vector<int32_t>& positions);

// Whether the node multiplies each row along its input's last axis by one constant matrix: a fully
// connected layer, or a convolution with a window of one pixel.
bool is_pointwise(const Builder& builder, const Node& node);
// Such a node's weights as [outputs, inputs].
Value pointwise_matrix(Builder& builder, const Node& node);

}  // namespace tenon::passes
