// Threads of one work group that share an item, such as a row, and combine what each finds.
#pragma once

#include "plugins/gpu_common/lowering.hpp"

namespace tenon::gpu {

// Includes kernels/combine.kernel, and defines KIND. A mean is a sum.
void attach_combining(Launch& launch, TenonReduceKind kind);

class Team {
 public:
  // No member may take more steps than this: lavapipe ends a thread's loops after 65,535.
  static constexpr int64_t kMaxSteps = 4096;
  // The most that one team of any device can take on.
  static constexpr int64_t kMaxWork = kMaxSteps * Launch::kDefaultThreads;

  // For `items` of `steps` each. Runs of `neighbours` items lie side by side in memory, and go to
  // neighbouring threads; with 1, it is an item's steps that do.
  Team(const Lowering& lowering, int64_t items, int64_t steps, int64_t neighbours = 1);

  int64_t size() const { return size_; }
  // Whether more items would find idle compute units.
  bool leaves_room() const { return leaves_room_; }

  // Of kernels/KERNEL.kernel, with kernels/team.kernel. p.items is the number of items.
  Launch launch(std::string_view kernel, TenonReduceKind kind = TENON_REDUCE_SUM) const;

 private:
  int64_t items_;
  int threads_;
  int64_t spacing_;  // between the threads of a team; this and the size are powers of two
  int64_t size_;
  bool leaves_room_;
};

}  // namespace tenon::gpu
