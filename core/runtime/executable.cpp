#include "core/runtime/executable.hpp"

#include <map>
#include <utility>

#include "core/planner/arena.hpp"
#include "core/runtime/explanation.hpp"
#include "core/runtime/processor.hpp"
#include "core/runtime/runtime_state.hpp"
#include "core/runtime/watcher.hpp"

namespace tenon {

using graph::TensorId;

Executable::Executable(graph::Graph graph, const Runtime::State& runtime, Weights& weights)
    : graph_(std::move(graph)),
      backends_(runtime.chosen),
      compiled_(compile_graph(graph_, runtime, weights)),
      locations_(graph_.tensors.size()) {
  assign_ports();
  find_port_devices();
  lay_out_arena();
}

void Executable::assign_ports() {
  const auto add_port = [this](TensorId tensor) {
    locations_[tensor].port = static_cast<Port>(port_bytes_.size());
    port_bytes_.push_back(graph_.tensors[tensor].bytes());
  };
  for (const TensorId input : graph_.inputs) add_port(input);
  for (const TensorId output : graph_.outputs) {
    if (!graph_.tensors[output].constant && port_of(output) == kNoPort) add_port(output);
  }
}

void Executable::find_port_devices() {
  port_devices_.resize(port_bytes_.size());
  std::vector<bool> is_touched(port_bytes_.size());
  const auto touch = [&](std::span<const TensorId> tensors, const Device* device) {
    for (const TensorId tensor : tensors) {
      const Port port = port_of(tensor);
      if (port == kNoPort) continue;
      port_devices_[port] = is_touched[port] && port_devices_[port] != device ? nullptr : device;
      is_touched[port] = true;
    }
  };
  for (const auto& program : compiled_.programs) {
    touch(program->view().inputs(), program->backend().device());
    touch(program->view().outputs(), program->backend().device());
  }
}

void Executable::lay_out_arena() {
  const auto& programs = compiled_.programs;
  // First each program's scratch, then the tensors that pass between programs.
  std::vector<planner::Block> blocks(programs.size());
  for (size_t i = 0; i < programs.size(); ++i) {
    blocks[i] = {programs[i]->scratch_bytes(), i, i};
  }
  std::map<TensorId, size_t> block_of;
  for (size_t i = 0; i < programs.size(); ++i) {
    for (const TensorId input : programs[i]->view().inputs()) {
      if (port_of(input) == kNoPort) blocks[block_of.at(input)].last = i;
    }
    for (const TensorId output : programs[i]->view().outputs()) {
      if (port_of(output) != kNoPort) continue;
      block_of[output] = blocks.size();
      blocks.push_back({graph_.tensors[output].bytes(), i, i});
    }
  }

  planner::Arena arena = planner::plan_arena(blocks);
  for (const auto& [tensor, block] : block_of) locations_[tensor].offset = arena.offsets[block];
  arena_bytes_ = arena.bytes;
  scratch_offsets_ = std::move(arena.offsets);
  scratch_offsets_.resize(programs.size());
}

size_t Executable::footprint() const {
  constexpr size_t kBytesPerNode = 4096;  // ours and the plugin's
  size_t bytes = (graph_.nodes.size() + 1) * kBytesPerNode;
  for (const auto& program : compiled_.programs) bytes += program->exclusive_weight_bytes();
  return bytes;
}

Plan Executable::explain() const {
  Plan plan = tenon::explain(graph_, compiled_.partitions, compiled_.decisions, backends_);
  plan.arena_bytes = arena_bytes_;
  return plan;
}

Executable::Instance::Instance(const Executable& executable, std::byte* arena) {
  const auto add_buffers = [&](const std::vector<TensorId>& tensors) {
    const size_t first = buffers_.size();
    for (const TensorId tensor : tensors) {
      const Location& location = executable.locations_[tensor];
      if (location.port != kNoPort) ports_of_buffers_.emplace_back(buffers_.size(), location.port);
      buffers_.push_back({TENON_BUFFER_HOST, arena + location.offset, 0});
    }
    return first;
  };
  for (size_t i = 0; i < executable.compiled_.programs.size(); ++i) {
    const Program& program = *executable.compiled_.programs[i];
    calls_.push_back({&program, program.setup(arena + executable.scratch_offsets_[i]),
                      add_buffers(program.view().inputs()), add_buffers(program.view().outputs())});
  }
}

void Executable::Instance::run(std::span<const Elements> ports, Watcher* watcher) {
  for (const auto& [buffer, port] : ports_of_buffers_) {
    buffers_[buffer].kind = ports[port].device != nullptr ? TENON_BUFFER_DEVICE : TENON_BUFFER_HOST;
    buffers_[buffer].handle = const_cast<void*>(ports[port].data.get());
  }
  const processor::FlushedDenormals flushed;
  for (const Call& call : calls_) {
    const TenonRun run{sizeof run, buffers_.data() + call.first_input,
                       buffers_.data() + call.first_output};
    if (watcher != nullptr) {
      watcher->run(*call.program, call.instance.get(), run);
    } else {
      call.program->run(call.instance.get(), run);
    }
  }
}

}  // namespace tenon
