// Kernels in GLSL.
#pragma once

#include <string>

#include "plugins/gpu_common/device.hpp"

namespace tenon::vulkan {

// The bindings are numbered in order. The parameters, and then the number of work groups, are push
// constants if `pushed`, and otherwise a uniform buffer in the next binding. The groups may be
// spread over x and y; those past the number do nothing.
std::string glsl(const gpu::KernelSource& source, const gpu::DeviceTraits& traits, bool pushed);

}  // namespace tenon::vulkan
