// Learning the types of outputs that a model does not declare.
#pragma once

#include <tenon/tenon.hpp>

#include "core/graph/constants.hpp"
#include "core/runtime/routine.hpp"

namespace tenon {

// Fills in each output that has no rank, by specialising `routine` on made-up sizes and data. Its
// shape is fixed only if nothing had to be made up. If no trial succeeds the outputs stay as they
// are, and a session reports the fault. `initial_state` may be null.
void infer_outputs(Signature& signature, const Routine& routine, const Routine* initial_state,
                   graph::ConstantStore& constants);

}  // namespace tenon
