// What a CPU plugin tells the common code about the processor.
#pragma once

#include "plugins/cpu_common/kernel_set.hpp"

namespace tenon::cpu {

struct Machine {
  KernelSet kernels{};
  // For maps whose channels would leave many of `kernels`' lanes idle. It stores codes the same
  // way.
  KernelSet narrow_kernels{};
  // How much faster `kernels` are when all their lanes are busy.
  double wide_speed = 1.125;
  size_t l2_bytes = 512 << 10;  // one core's share
  void (*relax)() = nullptr;    // one turn of a busy wait
};

// Choices that are normally made by cost. Forcing them changes speed, and the rounding of floats.
struct Tuning {
  int strip_rows = 0;  // if positive: fuse whatever can be fused, over strips of this height
  int winograd = -1;   // if not negative: this tile size wherever it is valid; 0 for never
};

}  // namespace tenon::cpu
