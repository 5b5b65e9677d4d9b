// Holding a caller's inputs against a signature.
#pragma once

#include <span>
#include <string>

#include <tenon/tenon.hpp>

namespace tenon {

// Its index, or an Error that lists those there are. "" means the first.
size_t find_signature(std::span<const Signature> signatures, std::string_view name);

// Throws an Error that shows what was given and what the model takes, if the count, a type, a rank
// or a layout is wrong. Any other size is left for the graph to judge.
void check_inputs(const Signature& signature, std::span<const TensorView> inputs);

// Inputs without data, which refer to `shapes` and have passed check_inputs().
std::vector<TensorView> checked_placeholders(const Signature& signature,
                                             std::span<const Shape> shapes);

// A line for each input that overrides a declared size, as context for a failure; or "".
std::string describe_overrides(const Signature& signature, std::span<const TensorView> inputs);

// Whether every size is declared.
bool has_fixed_shapes(std::span<const TensorInfo> ports);

}  // namespace tenon
