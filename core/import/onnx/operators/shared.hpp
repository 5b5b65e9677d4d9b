// Parts of lowerings that more than one family uses, such as a float operator and its QLinear twin.
#pragma once

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {

// ---- window.cpp

// The node's strides, dilations and pads, one for each axis of `size`, with "auto_pad" not applied.
Window written_window(const Call& c, const Shape& size);
// The same, with the pads worked out for these spatial sizes.
Window window_over(const Call& c, const Shape& size, const Shape& input);
// How many input positions one window spans along an axis.
int64_t window_extent(const Window& window, size_t axis);
Shape spatial_sizes(const Shape& channels_last);
// Pads channels-last x as the window says, and takes those pads out of the window.
Value apply_pads(Builder& b, Value x, Window& window, Value value = {});

// ---- Their families' files

// On channels-first tensors.
Value convolve(Builder& b, const Call& c, Value x, Value weights, Value bias, const Result& result);
// These two are on channels-last tensors.
Value average_pool(Builder& b, const Call& c, Value x, const Result& result);
Value global_pool(Builder& b, TenonReduceKind kind, Value x, const Result& result = {});

// Before opset 13, a softmax runs over all axes from `axis` on.
Value softmax_in_opset(Builder& b, Value x, int64_t axis, int64_t opset, bool logarithm,
                       const Result& result = {});

// [C] -> [C, 1, 1...], to broadcast along axis 1 of a tensor of `rank`.
Value per_channel(Builder& b, Value x, int rank);

// One of the activations that recurrent and fused operators name, such as "LeakyRelu". It takes
// from the front of `alphas` and `betas` what it needs, or its defaults once they run out.
Activation named_activation(Builder& b, std::string_view name, std::span<const float>& alphas,
                            std::span<const float>& betas);

}  // namespace tenon::onnx
