// Holding a caller's inputs against a signature.
#pragma once

#include <span>
#include <string>

#include <tenon/tenon.hpp>

namespace tenon {

// Throws unless there is one for each input.
void check_input_count(const Signature& signature, size_t count);

// Throws an Error that shows what was given and what the model takes, if the count, a type, a rank
// or a layout is wrong. Any other size is left for the graph to judge.
void check_inputs(const Signature& signature, std::span<const TensorView> inputs);

// A line for each input that overrides a declared size, as context for a failure; or "".
std::string describe_overrides(const Signature& signature, std::span<const TensorView> inputs);

// Whether every size is declared.
bool has_fixed_shapes(std::span<const TensorInfo> ports);

}  // namespace tenon
