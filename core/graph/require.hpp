// Refusing bad input, with a message that is formatted only on failure.
#pragma once

#include <fmt/core.h>
#include <span>
#include <string>

#include "core/graph/graph.hpp"

namespace tenon::graph {

// As "float32", or "int8 (quantised)".
std::string describe(const Encoding& encoding);
// As "'image' (float32 [1, 3, 224, 224])".
std::string describe(const GraphTensor& tensor);
inline std::string describe(const Shape& shape) { return to_string(shape); }
template <class Plain>
Plain describe(Plain value) {
  return value;
}

// Arguments may be tensors, encodings and shapes as well as numbers and text.
template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view message,
                                                 const Arguments&... arguments) {
  throw Error(fmt::format(fmt::runtime(message), describe(arguments)...));
}

template <class... Arguments>
void require(bool condition, std::string_view message, const Arguments&... arguments) {
  if (!condition) fail(message, arguments...);
}

// No axis is longer than this, so positions along one fit in int32.
inline constexpr int64_t kMaxDimension = INT32_MAX;
// Nor do a tensor's sizes multiply to more than this, even leaving out those that are 0.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

void check_shape(const Shape& shape);
// Also that the quantisation has the scales that the shape calls for.
void check_form(const Form& form);

}  // namespace tenon::graph
