// GLSL to SPIR-V.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::vulkan {

// A compute shader for Vulkan 1.1. Calls may overlap. Throws the compiler's messages.
std::vector<uint32_t> compile_to_spirv(const std::string& name, const std::string& source);

}  // namespace tenon::vulkan
