// A run on Vulkan: one command buffer, recorded once.
#pragma once

#include "plugins/vulkan/memory.hpp"

namespace tenon::vulkan {

class Recording : public gpu::Recording {
 public:
  Recording(const Context& context, Allocator& allocator, gpu::Commands commands);

  void run() override { commands_.execute(); }
  std::vector<double> seconds() const override;

 private:
  void move_parameters_to_buffer(Allocator& allocator, std::vector<gpu::Dispatch>& dispatches);
  VkBufferView view_as_texels(const VkDescriptorBufferInfo& place);
  VkDescriptorSet describe(const gpu::Dispatch& dispatch);
  void record_upload(const gpu::Range& input);
  void record_dispatch(const gpu::Dispatch& dispatch);
  void record_time(uint32_t moment);

  const Context& context_;
  uint32_t dispatch_count_;
  std::unique_ptr<Buffer> parameters_;  // those that are too many to push
  std::vector<Owned<VkBufferView>> views_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> timestamps_;  // if timed: the start, and the end of each dispatch
  CommandBuffer commands_;
};

}  // namespace tenon::vulkan
