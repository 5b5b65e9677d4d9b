// What the rules on quantisation share.
#pragma once

#include <span>

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

// The quantised tensor that x is exactly the float32 value of, or absent.
Value codes_of(Rewriter& r, Value x);

// How many of the first inputs an operator picks its result's elements from, unchanged: 0 unless it
// only moves them or takes extremes. Such an operator commutes with any increasing map of values.
size_t picked_input_count(const Rewriter& r, const Node& node);

// Whether it also writes real zeros of its own.
bool fills_with_zeros(const Node& node);

}  // namespace tenon::passes
