#include "plugins/vulkan/spirv.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <stdexcept>

namespace tenon::vulkan {

std::vector<uint32_t> compile_to_spirv(const std::string& name, const std::string& source) {
  [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): these are flags
  constexpr auto kRules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  constexpr int kGlslVersion = 450;
  constexpr int kVulkanGlslVersion = 100;

  const auto failure = [&](const char* log) {
    return std::runtime_error("cannot compile " + name + ": " + log);
  };

  glslang::TShader shader(EShLangCompute);
  const char* text = source.c_str();
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan,
                     kVulkanGlslVersion);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);
  if (!shader.parse(GetDefaultResources(), kGlslVersion, false, kRules)) {
    throw failure(shader.getInfoLog());
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(kRules)) throw failure(program.getInfoLog());

  std::vector<uint32_t> words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);
  return words;
}

}  // namespace tenon::vulkan
