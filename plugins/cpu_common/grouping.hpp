// Chooses where groups of stages begin and end, and how each is cut for the threads.
#pragma once

#include <vector>

#include "plugins/cpu_common/dataflow.hpp"

namespace tenon::cpu {

struct Cut {
  int32_t first_stage = 0;
  int32_t last_stage = 0;
  int bands = 1;
  int parts = 1;
};

// How many rows a stage computes at a time within a group.
int64_t strip_rows(const Stage& stage, const Tuning& tuning);

// The cheapest cuts that cover all stages, in order.
std::vector<Cut> choose_cuts(const Dataflow& flow, const Machine& machine, const Tuning& tuning,
                             int threads);

}  // namespace tenon::cpu
