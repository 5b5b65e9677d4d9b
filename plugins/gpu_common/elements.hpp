// Converts between a tensor's own elements and the floats that the device holds.
#pragma once

#include <tenon/plugin.hpp>

#include "plugins/gpu_common/view.hpp"

namespace tenon::gpu {

using plugin::Node;
using plugin::require;
using plugin::Tensor;

inline Dims dims_of(const Tensor& tensor) { return {tensor.dims().begin(), tensor.dims().end()}; }

inline bool is_real(const Tensor& tensor) { return tensor.type() == TENON_FLOAT32; }
inline bool is_eight_bit(const Tensor& tensor) {
  return tensor.type() == TENON_INT8 || tensor.type() == TENON_UINT8;
}
// 8-bit, quantised per tensor.
bool is_codes(const Tensor& tensor);
inline bool is_real_or_codes(const Tensor& tensor) { return is_real(tensor) || is_codes(tensor); }
// Plain 8-bit integers and bools, which are held as their values.
bool is_small_integer(const Tensor& tensor);
inline bool is_int32(const Tensor& tensor) {
  return tensor.type() == TENON_INT32 && tensor.quantization() == nullptr;
}
// Whether the device holds every value exactly. An int64 saturates, so it serves only as an index.
inline bool is_held(const Tensor& tensor) {
  return is_real_or_codes(tensor) || is_small_integer(tensor) || is_int32(tensor);
}

// Elements [first, last) of a tensor.
struct Stretch {
  int64_t first = 0;
  int64_t last = 0;
};

// To the form that the device holds, and back. Both pointers are to the tensor's start.
void widen(const Tensor& tensor, Stretch part, const std::byte* elements, float* held);
void narrow(const Tensor& tensor, Stretch part, const float* held, std::byte* elements);
std::vector<float> held_values(const Tensor& tensor, const std::byte* elements);
// The real values of floats, or of codes quantised in any way.
std::vector<float> real_values(const Tensor& tensor, const std::byte* elements);

// Names a constant's values: its bytes, and how they are quantised.
std::vector<int64_t> key_of(const Tensor& constant);

// A device's buffer of these values.
std::unique_ptr<Buffer> upload(Device& device, std::span<const float> values, Storage storage);

}  // namespace tenon::gpu
