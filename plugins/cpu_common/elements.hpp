// How tensors' elements are stored, and how to read them from the model's own types.
#pragma once

#include <cmath>
#include <vector>

#include <tenon/plugin.hpp>

#include "plugins/cpu_common/map.hpp"

namespace tenon::cpu {

using plugin::Node;
using plugin::require;
using plugin::Tensor;

inline bool is_real(const Tensor& tensor) { return tensor.type() == TENON_FLOAT32; }
bool is_eight_bit(const Tensor& tensor);
inline bool is_plain_int32(const Tensor& tensor) {
  return tensor.type() == TENON_INT32 && tensor.quantization() == nullptr;
}
inline bool is_clamped(const Node& node) {
  return std::isfinite(node.clamp_min()) || std::isfinite(node.clamp_max());
}
// 8-bit or int16, quantised per tensor.
bool is_codes(const Tensor& tensor);

// As the tensor crosses the partition's edge.
Format native_format(const Tensor& tensor);
// As stages hold it.
Format working_format(const Tensor& tensor, const KernelSet& kernels);

// The quantisation of a tensor that is quantised per tensor. Plain integers have a scale of 1.
numerics::Codes codes_of(const Tensor& tensor);

// Which of a quantised tensor's scales an element has.
int64_t scale_position(const Tensor& tensor, int64_t index);

// `count` elements, `stride` apart from element `first`, that share the zero point of `position`.
void read_centred(const Tensor& tensor, const std::byte* data, int64_t first, int64_t stride,
                  int64_t count, int64_t position, int16_t* values);
// The same elements' real values, whatever their type and quantisation.
void read_reals(const Tensor& tensor, const std::byte* data, int64_t first, int64_t stride,
                int64_t count, float* values);
// Of a tensor of integers, as stored.
int64_t read_integer(const Tensor& tensor, const std::byte* data, int64_t index);

// The least value that a real, 8-bit or int16 tensor can hold in a format.
float lowest_stored(const Tensor& tensor, Format format);

// `count` elements of a format, each `value`, and slack.
std::vector<std::byte> filled(Format format, int64_t count, float value);

}  // namespace tenon::cpu
