// The device's matrix instruction. Vulkan leaves open which thread holds which element, and the
// matrix loop depends on it, so a device must show that it keeps the expected order.
#pragma once

#include "plugins/gpu_common/context.hpp"

namespace tenon::gpu {

bool can_multiply_matrices(const Context& context);

// Gives a launch the instruction or its emulation. Returns the quads of shared memory that it
// takes.
int64_t attach_matrices(Launch& launch, const Context& context, int threads);

}  // namespace tenon::gpu
