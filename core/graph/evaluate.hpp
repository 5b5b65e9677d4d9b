// Computes a constant with the reference kernels.
#pragma once

#include <span>
#include <vector>

#include "core/graph/constants.hpp"

namespace tenon::graph {

// One output of the derivation, from the bytes of its inputs. Throws Error if the kernel fails.
Bytes evaluate(const Derivation& derivation, size_t output, std::span<const Bytes> inputs);

// The same bytes if they are aligned for the form's type, and otherwise a copy.
Bytes aligned(const Form& form, Bytes bytes);
Bytes copy_of(const Form& form, const void* bytes);

}  // namespace tenon::graph
