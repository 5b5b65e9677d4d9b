// Orders a pipeline's work for the caches and the threads.
//
// Consecutive stages form groups. A group is cut into bands of rows, one task each; a band pulls
// its rows through all the group's stages in strips, so that what passes between them lives in
// small rings that stay in cache. Neighbouring bands recompute the rows that both need. A group of
// one stage may be cut by output channels too. Groups are chosen by estimated cost, and no kernel
// knows that it is in one.
#pragma once

#include <vector>

#include "plugins/cpu_common/dataflow.hpp"

namespace tenon::cpu {

struct Strip {
  int32_t stage;
  RowRange rows;
};

struct Task {
  std::vector<Strip> strips;
  int part = 0;
  int parts = 1;
};

// Its tasks may run at once, after all those of the groups before it.
struct Group {
  int32_t first_stage;
  int32_t last_stage;
  std::vector<Task> tasks;
};

struct Schedule {
  std::vector<Group> groups;
  // For each buffer: if not 0, each task holds it in a ring of its own, of this many rows.
  std::vector<int64_t> ring_rows;

  // The most tasks of any group.
  size_t workers() const;
};

Schedule make_schedule(const Dataflow& flow, const Machine& machine, const Tuning& tuning,
                       int threads);

}  // namespace tenon::cpu
