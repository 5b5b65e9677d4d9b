// The device's matrix instruction. Vulkan leaves open which thread holds which element, so a device
// must show that it holds A and the sums as kernels/emulated_matrices.kernel does, and how it holds
// B.
#pragma once

#include <optional>

#include "plugins/gpu_common/context.hpp"

namespace tenon::gpu {

// Nothing if the matrix loop cannot be used.
std::optional<MatrixOrder> probe_matrices(const Context& context);

// Gives a launch the instruction or its emulation. Returns the quads of shared memory that it
// takes.
int64_t attach_matrices(Launch& launch, const Context& context, int threads);

}  // namespace tenon::gpu
