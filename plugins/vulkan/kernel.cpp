#include "plugins/vulkan/kernel.hpp"

#include <algorithm>
#include <cstring>

#include "plugins/vulkan/spirv.hpp"

namespace tenon::vulkan {
namespace {

using Bytes = std::vector<std::byte>;

Owned<VkDescriptorSetLayout> make_set_layout(const Context& context,
                                             std::span<const VkDescriptorType> descriptors) {
  plugin::require(std::ranges::count(descriptors, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) <=
                      context.limits().maxPerStageDescriptorStorageBuffers,
                  "a kernel needs more buffers than the device allows");
  std::vector<VkDescriptorSetLayoutBinding> bindings(descriptors.size());
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    bindings[i] = {i, descriptors[i], 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  return context.create("prepare a kernel", api().vkCreateDescriptorSetLayout,
                        api().vkDestroyDescriptorSetLayout,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                         .bindingCount = static_cast<uint32_t>(bindings.size()),
                         .pBindings = bindings.data()});
}

Owned<VkPipelineLayout> make_layout(const Context& context, VkDescriptorSetLayout set,
                                    uint32_t pushed_bytes) {
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_bytes};
  return context.create("prepare a kernel", api().vkCreatePipelineLayout,
                        api().vkDestroyPipelineLayout,
                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                         .setLayoutCount = 1,
                         .pSetLayouts = &set,
                         .pushConstantRangeCount = pushed_bytes != 0 ? 1U : 0U,
                         .pPushConstantRanges = &pushed});
}

// SPIR-V depends on the text alone.
std::vector<uint32_t> cached_spirv(const plugin::DiskCache& cache, const std::string& name,
                                   const std::string& text) {
  const std::string key = "SPIR-V\n" + text;
  std::vector<uint32_t> words;
  if (const auto bytes = cache.load(key)) {
    words.resize(bytes->size() / sizeof(uint32_t));
    std::memcpy(words.data(), bytes->data(), words.size() * sizeof(uint32_t));
  } else {
    words = compile_to_spirv(name, text);
    cache.store(key, std::as_bytes(std::span(words)));
  }
  return words;
}

Bytes contents_of(const Context& context, VkPipelineCache cache) {
  size_t size = 0;
  check(api().vkGetPipelineCacheData(context.device(), cache, &size, nullptr), "save a kernel");
  Bytes bytes(size);
  check(api().vkGetPipelineCacheData(context.device(), cache, &size, bytes.data()),
        "save a kernel");
  return bytes;
}

Owned<VkPipeline> make_pipeline(const Context& context, VkPipelineLayout layout,
                                std::span<const uint32_t> spirv, VkPipelineCache cache) {
  const auto module =
      context.create("load a kernel", api().vkCreateShaderModule, api().vkDestroyShaderModule,
                     {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                      .codeSize = spirv.size_bytes(),
                      .pCode = spirv.data()});
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(api().vkCreateComputePipelines(context.device(), cache, 1, &info, nullptr, &pipeline),
        "compile a kernel");
  return context.own(pipeline, api().vkDestroyPipeline);
}

}  // namespace

Kernel::Kernel(const Context& context, const plugin::DiskCache& cache,
               const gpu::KernelSource& source)
    : interface(source, context.adapter()),
      set_layout(make_set_layout(context, interface.descriptors)),
      layout(make_layout(context, set_layout.get(), interface.pushed_bytes)) {
  const gpu::DeviceTraits& traits = context.adapter().traits;
  const std::string text = glsl(source, traits, interface);
  const std::string key = traits.identity + "\n" + text;
  const Bytes saved = cache.load(key).value_or(Bytes());
  const auto machine_code =
      context.create("load a kernel", api().vkCreatePipelineCache, api().vkDestroyPipelineCache,
                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                      .initialDataSize = saved.size(),
                      .pInitialData = saved.data()});
  pipeline = make_pipeline(context, layout.get(), cached_spirv(cache, source.name, text),
                           machine_code.get());
  if (saved.empty()) cache.store(key, contents_of(context, machine_code.get()));
}

}  // namespace tenon::vulkan
