// Kernels in OpenCL C.
#pragma once

#include <string>

#include "plugins/gpu_common/device.hpp"

namespace tenon::opencl {

// The program's one kernel has the source's name with this suffix, as the bare name may be
// reserved.
inline constexpr const char* kEntrySuffix = "_kernel";

// Its arguments are a buffer for each binding, and then one struct of 32-bit words: the parameters,
// and each binding's offset in units of kRangeAlignment. Sub-buffers would need coarser offsets.
std::string opencl_c(const gpu::KernelSource& source);

}  // namespace tenon::opencl
