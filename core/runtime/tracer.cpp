#include "core/runtime/tracer.hpp"

#include <algorithm>
#include <chrono>

#include "core/runtime/pages.hpp"
#include "core/runtime/processor.hpp"

namespace tenon {
namespace {

using graph::TensorId;

std::vector<TenonBuffer> buffers_of(std::span<const TensorId> ids, std::span<const Tensor> values) {
  std::vector<TenonBuffer> buffers;
  buffers.reserve(ids.size());
  for (const TensorId id : ids) buffers.push_back({TENON_BUFFER_HOST, values[id].data(), 0});
  return buffers;
}

// Gives the least time of a few runs, of which the first is cold.
double run_alone(const Program& program, std::span<const Tensor> values) {
  constexpr int kRuns = 3;
  using Clock = std::chrono::steady_clock;
  const Pages scratch(program.scratch_bytes());
  const Program::Instance instance = program.setup(scratch.data());
  const std::vector<TenonBuffer> inputs = buffers_of(program.view().inputs(), values);
  const std::vector<TenonBuffer> outputs = buffers_of(program.view().outputs(), values);
  const processor::FlushedDenormals flushed;
  Clock::duration least = Clock::duration::max();
  for (int i = 0; i < kRuns; ++i) {
    const Clock::time_point start = Clock::now();
    program.run(instance.get(), {sizeof(TenonRun), inputs.data(), outputs.data()});
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

}  // namespace

void Tracer::begin_stage(const Executable& executable, std::span<const Elements> ports) {
  const graph::Graph& graph = executable.graph();
  std::vector<Tensor> values(graph.tensors.size());
  for (const TensorId id : graph.inputs) {
    const Elements& port = ports[executable.port_of(id)];
    values[id] = Tensor::copy_of(
        {graph.tensors[id].type(), graph.tensors[id].shape, port.data.get(), port.device});
  }
  std::vector<int32_t> uses_left = graph::use_counts(graph);
  // So that every result is an output of its program, even one that nothing reads.
  const std::vector<int32_t> endless_uses(graph.tensors.size(), INT32_MAX);

  std::vector<PlannedNode> nodes = executable.explain().nodes;
  std::ranges::sort(nodes, {}, &PlannedNode::id);
  for (PlannedNode& planned : nodes) {
    const Program program(executable.backend_of(planned.partition), graph, {planned.id},
                          endless_uses, *weights_);
    TracedNode traced{std::move(planned)};
    for (const PlannedTensor& output : traced.node.outputs) {
      values[output.id] = traced.outputs.emplace_back(output.encoding.type, output.shape);
    }
    traced.seconds = run_alone(program, values);
    (*visit_)(traced);
    for (const PlannedTensor& input : traced.node.inputs) {
      if (--uses_left[input.id] == 0) values[input.id] = {};
    }
  }
}

}  // namespace tenon
