#include "plugins/gpu_common/schedule.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace tenon::gpu {
namespace {

// The waves that touch a block.
struct Use {
  int first = -1;
  int last = -1;
  int last_write = -1;
};

size_t padded(size_t bytes) { return round_up(static_cast<int64_t>(bytes), kRangeAlignment); }

// Puts each launch in the first wave after those that it depends on.
std::vector<int> assign_waves(std::span<const Launch> launches, std::vector<Use>& uses) {
  std::vector<int> waves;
  for (const Launch& launch : launches) {
    int wave = 0;
    for (const Launch::Access& access : launch.accesses()) {
      const Use& use = uses[access.block];
      wave = std::max(wave, (access.written ? use.last : use.last_write) + 1);
    }
    for (const Launch::Access& access : launch.accesses()) {
      Use& use = uses[access.block];
      if (use.first < 0) use.first = wave;
      use.last = std::max(use.last, wave);
      if (access.written) use.last_write = wave;
    }
    waves.push_back(wave);
  }
  return waves;
}

// Working blocks take turns in slots, each as large as its largest tenant. Returns the bytes in
// all.
size_t place_working_blocks(std::span<const Block> blocks, std::span<const Use> uses,
                            std::vector<size_t>& offsets) {
  std::multimap<int, size_t> by_first_wave;
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (blocks[block].role == Role::kWorking && uses[block].first >= 0) {
      by_first_wave.emplace(uses[block].first, block);
    }
  }
  std::vector<size_t> sizes;           // of each slot
  std::multimap<int, size_t> taken;    // the tenant's last wave -> slot
  std::multimap<size_t, size_t> free;  // size -> slot
  std::vector<size_t> slots(blocks.size());
  for (const auto& [wave, block] : by_first_wave) {
    while (!taken.empty() && taken.begin()->first < wave) {
      const size_t slot = taken.extract(taken.begin()).mapped();
      free.emplace(sizes[slot], slot);
    }
    if (free.empty()) {
      free.emplace(0, sizes.size());
      sizes.push_back(0);
    }
    const size_t bytes = padded(blocks[block].bytes);
    const auto fit = free.lower_bound(bytes);
    const size_t slot = free.extract(fit != free.end() ? fit : std::prev(fit)).mapped();
    sizes[slot] = std::max(sizes[slot], bytes);
    taken.emplace(uses[block].last, slot);
    slots[block] = slot;
  }
  std::vector<size_t> starts(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  for (const auto& [wave, block] : by_first_wave) offsets[block] = starts[slots[block]];
  return starts.back();
}

}  // namespace

Schedule::Schedule(const Context& context, const Pipeline& pipeline,
                   std::span<const size_t> choices)
    : context_(context), pipeline_(pipeline), offsets_(pipeline.blocks.size()) {
  std::vector<Launch> launches;
  std::vector<size_t> steps;
  for (size_t step = 0; step < pipeline.steps.size(); ++step) {
    std::ranges::move(pipeline.steps[step].methods[choices[step]].launches(),
                      std::back_inserter(launches));
    steps.resize(launches.size(), step);
  }
  std::vector<Use> uses(pipeline.blocks.size());
  const std::vector<int> waves = assign_waves(launches, uses);

  input_bytes_ = place_in_turn(Role::kInput);
  output_bytes_ = place_in_turn(Role::kOutput);
  working_bytes_ = place_working_blocks(pipeline.blocks, uses, offsets_);
  plugin::require(
      std::max({input_bytes_, output_bytes_, working_bytes_}) <= context.traits().max_buffer_bytes,
      "the partition needs more memory than one of the device's buffers holds");

  const std::vector<const Kernel*> kernels = context.kernels.get(context.host, launches);
  std::vector<size_t> order(launches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t launch) { return std::pair(waves[launch], launch); });
  int wave = -1;
  for (const size_t index : order) {
    const Launch& launch = launches[index];
    Entry entry{steps[index], {kernels[index], launch.groups(), {}, launch.parameters()}};
    entry.dispatch.waits = std::exchange(wave, waves[index]) != waves[index];
    for (const Launch::Access& access : launch.accesses()) {
      entry.blocks.push_back(access.block);
      entry.dispatch.ranges.push_back(
          {nullptr, offsets_[access.block], pipeline.blocks[access.block].bytes});
    }
    entries_.push_back(std::move(entry));
  }
}

size_t Schedule::place_in_turn(Role role) {
  size_t end = 0;
  for (size_t block = 0; block < offsets_.size(); ++block) {
    if (pipeline_.blocks[block].role != role) continue;
    offsets_[block] = std::exchange(end, end + padded(pipeline_.blocks[block].bytes));
  }
  return end;
}

Schedule::Bound Schedule::bind(const void* owner, bool timed) const {
  Bound bound{context_.buffers.get(owner, Role::kInput, input_bytes_),
              context_.buffers.get(owner, Role::kOutput, output_bytes_),
              context_.buffers.get(owner, Role::kWorking, working_bytes_)};
  const auto buffer_of = [&](const Block& block) -> const Buffer* {
    switch (block.role) {
      case Role::kInput: return bound.input.get();
      case Role::kOutput: return bound.output.get();
      case Role::kWorking: return bound.working.get();
      default: return block.constant;
    }
  };
  Commands commands{
      {bound.input.get(), 0, input_bytes_}, {bound.output.get(), 0, output_bytes_}, {}, timed};
  for (const Entry& entry : entries_) {
    Dispatch& dispatch = commands.dispatches.emplace_back(entry.dispatch);
    for (size_t i = 0; i < entry.blocks.size(); ++i) {
      dispatch.ranges[i].buffer = buffer_of(pipeline_.blocks[entry.blocks[i]]);
    }
  }
  bound.recording = context_.device->record(std::move(commands));
  return bound;
}

}  // namespace tenon::gpu
