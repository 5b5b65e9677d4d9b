// Removes reshapes and transposes by putting them off.
//
// A reshape or transpose becomes a note on its result: which tensor holds the elements, and in what
// order. An operator that can work in any order of axes does so in the order that it finds, and
// passes the note on. Only an operator that needs its own order pays, with at most one transpose
// for the whole chain. So those that wrap the spatial operators of an NCHW model cancel.
#pragma once

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

Order propagate_layouts(Builder::State& state, const Order& order);

}  // namespace tenon::passes
