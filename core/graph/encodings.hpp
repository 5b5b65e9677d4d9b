// Kinds of encoding, and how scales follow the elements that they belong to.
#pragma once

#include <optional>

#include "core/graph/graph.hpp"

namespace tenon::graph {

inline bool is_plain(const Encoding& encoding) { return encoding.quantization == nullptr; }

// Per channel or per block.
inline bool is_per_axis(const Encoding& encoding) {
  return !is_plain(encoding) && encoding.quantization->scales.size() > 1;
}

// What quantised arithmetic reads and writes: 8 or 16 bits, with one scale.
inline bool is_activation_codes(const Encoding& encoding) {
  const int bits = bit_width(encoding.type);
  return !is_plain(encoding) && !is_per_axis(encoding) && (bits == 8 || bits == 16);
}

// Of a per-axis quantisation's scales, for a tensor of this shape.
Shape scale_shape(const Quantization& quantization, const Shape& shape);

// The encoding that keeps each element's meaning after a move, if there is one.
std::optional<Encoding> reshaped_encoding(const Form& from, const Shape& to);
Encoding transposed_encoding(const Form& from, const Axes& order);
std::optional<Encoding> sliced_encoding(const Form& from, const TenonSlice& slice,
                                        const Shape& size);

}  // namespace tenon::graph
