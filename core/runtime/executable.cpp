#include "core/runtime/executable.hpp"

#include <utility>

#include "core/planner/arena.hpp"
#include "core/planner/partitions.hpp"
#include "core/runtime/processor.hpp"
#include "core/runtime/profiler.hpp"

namespace tenon {

using graph::NodeId;
using graph::TensorId;

Executable::Executable(graph::Graph graph, std::span<const std::unique_ptr<const Backend>> backends,
                       Weights& weights)
    : graph_(std::move(graph)), locations_(graph_.tensors.size()) {
  create_programs(backends, weights);
  assign_ports();
  lay_out_arena();
}

void Executable::create_programs(std::span<const std::unique_ptr<const Backend>> backends,
                                 Weights& weights) {
  const graph::GraphView whole(graph_);
  std::vector<planner::Candidate> candidates;
  for (const auto& backend : backends) {
    candidates.push_back(
        {backend->name(), [&](NodeId node) { return backend->objection(whole.abi(), node); }});
  }
  planner::Assignment assignment(graph_, std::move(candidates));
  const std::vector<int32_t> uses = graph::use_counts(graph_);

  for (bool refused = true; refused;) {
    refused = false;
    // Until their successors exist, the last attempt's programs keep their weights in the cache.
    const auto last_attempt = std::exchange(programs_, {});
    for (const planner::Partition& partition : planner::partition(graph_, assignment.backends())) {
      try {
        programs_.push_back(std::make_unique<Program>(*backends[partition.backend], graph_,
                                                      partition.nodes, uses, weights));
      } catch (const Program::Refused& refusal) {
        assignment.withdraw(partition.nodes, refusal.what());
        refused = true;
      }
    }
  }
  refusals_ = assignment.refusals();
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

void Executable::lay_out_arena() {
  // First each program's scratch, then the tensors that pass between programs.
  std::vector<planner::Block> blocks(programs_.size());
  for (size_t i = 0; i < programs_.size(); ++i) {
    blocks[i] = {programs_[i]->scratch_bytes(), i, i};
  }
  std::map<TensorId, size_t> block_of;
  for (size_t i = 0; i < programs_.size(); ++i) {
    for (const TensorId input : programs_[i]->view().inputs()) {
      if (port_of(input) == kNoPort) blocks[block_of.at(input)].last = i;
    }
    for (const TensorId output : programs_[i]->view().outputs()) {
      if (port_of(output) != kNoPort) continue;
      block_of[output] = blocks.size();
      blocks.push_back({graph_.tensors[output].bytes(), i, i});
    }
  }

  planner::Arena arena = planner::plan_arena(blocks);
  for (const auto& [tensor, block] : block_of) locations_[tensor].offset = arena.offsets[block];
  arena_bytes_ = arena.bytes;
  scratch_offsets_ = std::move(arena.offsets);
  scratch_offsets_.resize(programs_.size());
}

size_t Executable::footprint() const {
  constexpr size_t kBytesPerNode = 4096;  // ours and the plugin's
  size_t bytes = (graph_.nodes.size() + 1) * kBytesPerNode;
  for (const auto& program : programs_) bytes += program->exclusive_weight_bytes();
  return bytes;
}

std::vector<PlannedNode> Executable::explain() const {
  std::vector<PlannedNode> planned;
  for (int partition = 0; partition < std::ssize(programs_); ++partition) {
    const Program& program = *programs_[partition];
    for (const NodeId id : program.nodes()) {
      const graph::Node& node = graph_.nodes[id];
      PlannedNode& entry = planned.emplace_back(
          PlannedNode{node.name, display_name(node), {}, program.backend().name(), partition});
      for (const TensorId output : node.outputs) {
        entry.output_shapes.push_back(graph_.tensors[output].shape);
      }
      if (refusals_.contains(id)) entry.refusals = refusals_.at(id);
    }
  }
  return planned;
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
  for (size_t i = 0; i < executable.programs_.size(); ++i) {
    const Program& program = *executable.programs_[i];
    calls_.push_back({&program, program.setup(arena + executable.scratch_offsets_[i]),
                      add_buffers(program.view().inputs()), add_buffers(program.view().outputs())});
  }
}

void Executable::Instance::run(std::span<const std::shared_ptr<const void>> ports,
                               Profiler* profiler) {
  for (const auto& [buffer, port] : ports_of_buffers_) {
    buffers_[buffer].handle = const_cast<void*>(ports[port].get());
  }
  const processor::FlushedDenormals flushed;
  for (const Call& call : calls_) {
    const TenonRun run{sizeof run, buffers_.data() + call.first_input,
                       buffers_.data() + call.first_output};
    if (profiler != nullptr) {
      profiler->run(*call.program, call.instance.get(), run);
    } else {
      call.program->run(call.instance.get(), run);
    }
  }
}

}  // namespace tenon
