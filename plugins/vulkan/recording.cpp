#include "plugins/vulkan/recording.hpp"

#include <array>

#include "plugins/gpu_common/view.hpp"
#include "plugins/vulkan/kernel.hpp"

namespace tenon::vulkan {
namespace {

const Kernel& kernel_of(const gpu::Dispatch& dispatch) {
  return static_cast<const Kernel&>(*dispatch.kernel);
}

bool pushes_parameters(const gpu::Dispatch& dispatch) {
  return kernel_of(dispatch).interface.pushed_bytes != 0;
}

Owned<VkDescriptorPool> make_descriptor_pool(const Context& context,
                                             std::span<const gpu::Dispatch> dispatches) {
  // No count may be zero.
  const auto sets = static_cast<uint32_t>(dispatches.size() + 1);
  uint32_t ranges = 1;
  for (const gpu::Dispatch& dispatch : dispatches) ranges += dispatch.ranges.size();
  const std::array sizes{VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, ranges},
                         VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, ranges},
                         VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets}};
  return context.create("record commands", api().vkCreateDescriptorPool,
                        api().vkDestroyDescriptorPool,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                         .maxSets = sets,
                         .poolSizeCount = sizes.size(),
                         .pPoolSizes = sizes.data()});
}

}  // namespace

Recording::Recording(const Context& context, Allocator& allocator, gpu::Commands commands)
    : context_(context),
      dispatch_count_(commands.dispatches.size()),
      descriptors_(make_descriptor_pool(context, commands.dispatches)),
      commands_(context) {
  for (gpu::Dispatch& dispatch : commands.dispatches)
    dispatch.parameters.push_back(dispatch.groups);
  move_parameters_to_buffer(allocator, commands.dispatches);

  commands_.begin();
  if (commands.timed) {
    timestamps_ = context.create("time kernels", api().vkCreateQueryPool, api().vkDestroyQueryPool,
                                 {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = dispatch_count_ + 1});
    api().vkCmdResetQueryPool(commands_.handle(), timestamps_.get(), 0, dispatch_count_ + 1);
  }
  record_upload(commands.input);
  record_time(0);
  for (uint32_t i = 0; i < dispatch_count_; ++i) {
    const gpu::Dispatch& dispatch = commands.dispatches[i];
    if (i > 0 && (dispatch.waits || commands.timed)) commands_.barrier(kKernelWrites, kKernels);
    record_dispatch(dispatch);
    record_time(i + 1);
  }
  commands_.barrier(kKernelWrites, kHostReads);
  commands_.end();
}

// Each dispatch that cannot push its parameters gains a last range, which holds them.
void Recording::move_parameters_to_buffer(Allocator& allocator,
                                          std::vector<gpu::Dispatch>& dispatches) {
  std::vector<uint32_t> words;
  for (gpu::Dispatch& dispatch : dispatches) {
    if (pushes_parameters(dispatch)) continue;
    const size_t first = words.size();
    words.insert(words.end(), dispatch.parameters.begin(), dispatch.parameters.end());
    words.resize(gpu::round_up(words.size(), gpu::kRangeAlignment / sizeof(uint32_t)));
    dispatch.ranges.push_back(
        {nullptr, first * sizeof(uint32_t), (words.size() - first) * sizeof(uint32_t)});
  }
  if (words.empty()) return;
  parameters_ = allocator.constant(std::as_bytes(std::span(words)));
  for (gpu::Dispatch& dispatch : dispatches) {
    if (!pushes_parameters(dispatch)) dispatch.ranges.back().buffer = parameters_.get();
  }
}

VkBufferView Recording::view_as_texels(const VkDescriptorBufferInfo& place) {
  views_.push_back(context_.create("record commands", api().vkCreateBufferView,
                                   api().vkDestroyBufferView,
                                   {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                    .buffer = place.buffer,
                                    .format = VK_FORMAT_R32G32B32A32_UINT,
                                    .offset = place.offset,
                                    .range = place.range}));
  return views_.back().get();
}

VkDescriptorSet Recording::describe(const gpu::Dispatch& dispatch) {
  VkDescriptorSetLayout layout = kernel_of(dispatch).set_layout.get();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptors_.get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(api().vkAllocateDescriptorSets(context_.device(), &info, &set), "record commands");
  for (uint32_t i = 0; i < dispatch.ranges.size(); ++i) {
    const gpu::Range& range = dispatch.ranges[i];
    const auto& buffer = static_cast<const Buffer&>(*range.buffer);
    const VkDescriptorBufferInfo place{buffer.storage->buffer.get(), buffer.offset + range.offset,
                                       range.bytes};
    const VkDescriptorType type = kernel_of(dispatch).interface.descriptors[i];
    VkBufferView view =
        type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER ? view_as_texels(place) : VK_NULL_HANDLE;
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = i,
                                     .descriptorCount = 1,
                                     .descriptorType = type,
                                     .pBufferInfo = &place,
                                     .pTexelBufferView = &view};
    api().vkUpdateDescriptorSets(context_.device(), 1, &write, 0, nullptr);
  }
  return set;
}

void Recording::record_upload(const gpu::Range& input) {
  const auto* buffer = static_cast<const Buffer*>(input.buffer);
  if (buffer == nullptr || !buffer->staging) return;
  commands_.copy(buffer->staging->buffer.get(), buffer->storage->buffer.get(), 0, input.bytes);
  commands_.barrier(kCopyWrites, kKernels);
}

void Recording::record_dispatch(const gpu::Dispatch& dispatch) {
  const Kernel& kernel = kernel_of(dispatch);
  VkCommandBuffer commands = commands_.handle();
  VkDescriptorSet set = describe(dispatch);
  api().vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline.get());
  api().vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout.get(), 0, 1,
                                &set, 0, nullptr);
  if (pushes_parameters(dispatch)) {
    api().vkCmdPushConstants(commands, kernel.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             dispatch.parameters.size() * sizeof(uint32_t),
                             dispatch.parameters.data());
  }
  const int64_t rows =
      gpu::divide_up(dispatch.groups, context_.limits().maxComputeWorkGroupCount[0]);
  api().vkCmdDispatch(commands, gpu::divide_up(dispatch.groups, rows), rows, 1);
}

void Recording::record_time(uint32_t moment) {
  if (!timestamps_) return;
  api().vkCmdWriteTimestamp(commands_.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                            timestamps_.get(), moment);
}

std::vector<double> Recording::seconds() const {
  std::vector<uint64_t> ticks(dispatch_count_ + 1);
  check(api().vkGetQueryPoolResults(context_.device(), timestamps_.get(), 0, ticks.size(),
                                    ticks.size() * sizeof(uint64_t), ticks.data(), sizeof(uint64_t),
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "time kernels");
  const uint64_t valid = UINT64_MAX >> (64 - context_.adapter().timestamp_bits);
  std::vector<double> times(dispatch_count_);
  for (size_t i = 0; i < times.size(); ++i) {
    times[i] = 1e-9 * context_.limits().timestampPeriod *
               static_cast<double>((ticks[i + 1] - ticks[i]) & valid);
  }
  return times;
}

}  // namespace tenon::vulkan
