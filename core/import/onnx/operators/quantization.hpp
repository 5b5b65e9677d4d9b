// ONNX keeps quantised codes in plain integer tensors, with scales and zero points beside them.
// Where those are constants they become an Encoding; otherwise they take part in arithmetic.
#pragma once

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {

struct Scaling {
  Value scale;
  Value zero_point;  // zeros if absent
  int64_t axis = 1;  // matters only to more than one scale
  int64_t block_size = 0;
  EncodingMemo* memo = nullptr;
};

// From a scale input and the zero point after it.
inline Scaling scaling_at(const Call& c, size_t input, int64_t axis = 1) {
  return {c[input], c.optional(input + 1), axis};
}

// The encoding of codes of `type` that have x's shape, if Tenon's operators can take it: its
// numbers are constant and valid, and there is one scale unless x is constant too.
std::optional<Encoding> fixed_encoding(Builder& b, Value x, Type type, const Scaling& scaling);

// To float32.
Value dequantize(Builder& b, Value codes, const Scaling& scaling);
// To plain codes of `type`. The division by the scale is in x's type.
Value quantize(Builder& b, Value x, Type type, const Scaling& scaling);

// uint8 codes, their scale and their zero point, to cover x and zero.
std::array<Value, 3> quantize_dynamically(Builder& b, Value x);

// (x - x_zero) * (y - y_zero) in int32, from one product of the codes as they are.
Value integer_matmul(Builder& b, Value x, Value x_zero, Value y, Value y_zero);
// The same, scaled to float32.
Value scaled_matmul(Builder& b, Value x, const Scaling& x_scaling, Value y,
                    const Scaling& y_scaling);

}  // namespace tenon::onnx
