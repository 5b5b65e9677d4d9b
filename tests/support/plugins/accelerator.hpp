// The "accelerator" backend simulates a device with all of an accelerator's needs. Its memory is
// private: a handle is no address. It adds and multiplies float32 tensors of one shape, by running
// machine code that is slow to compile, on weights that it has uploaded.
//
// Options: precision=bfloat16 rounds each result. byte_seconds=X and partition_seconds=X are the
// costs that it declares; each node is estimated at a nanosecond.
#pragma once

#include <atomic>

#include <tenon/plugin.h>

// Where it is linked statically.
extern "C" const TenonPlugin* accelerator_plugin(uint32_t host_abi_version);

namespace tenon::test {

struct AcceleratorCounts {
  std::atomic<int> compilations = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> buffers_alive = 0;
  std::atomic<int> uploads = 0;
  std::atomic<int> downloads = 0;
};

inline AcceleratorCounts accelerator_counts;

}  // namespace tenon::test
