// Learning types and shapes, such as those of undeclared outputs, without running a model.
#pragma once

#include <tenon/tenon.hpp>

#include "core/runtime/specializer.hpp"

namespace tenon {

// Fills in each output that has no rank, by specialising `routine` on made-up sizes and data. Its
// shape is fixed only if nothing had to be made up. If no trial succeeds the outputs stay as they
// are, and a session reports the fault. `initial_state` may be null.
void infer_outputs(Signature& signature, const Routine& routine, const Routine* initial_state,
                   const Workshop& workshop);

// Adds stand-ins, without elements, for the state that a session would begin with.
void append_made_up_state(const Routine* initial_state, const Workshop& workshop,
                          std::vector<Datum>& arguments);

}  // namespace tenon
