#include "core/graph/evaluate.hpp"

#include <algorithm>

#include "core/graph/graph_view.hpp"
#include "core/graph/require.hpp"

extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version);

namespace tenon::graph {
namespace {

Bytes share(Tensor tensor) {
  const auto owner = std::make_shared<Tensor>(std::move(tensor));
  return {owner, static_cast<const std::byte*>(owner->data())};
}

// The one node of a derivation, whose first tensors are its inputs.
Graph graph_of(const Derivation& derivation) {
  Graph graph;
  Node& node = graph.nodes.push_back(Node{derivation.operation});
  for (const ConstantPtr& input : derivation.inputs) {
    node.inputs.push_back(input ? static_cast<TensorId>(graph.tensors.size()) : TENON_ABSENT);
    graph.tensors.push_back({input ? Form(*input) : Form(), {}, input});
  }
  for (const Form& output : derivation.outputs) {
    node.outputs.push_back(static_cast<TensorId>(graph.tensors.size()));
    graph.tensors.push_back({output, {}, nullptr, 0});
  }
  graph.outputs = node.outputs;
  return graph;
}

struct Operands {
  const GraphView* view;
  std::span<const Bytes> bytes;
};

// The reference kernels pack no weights, so they need no cache.
constexpr TenonHost kHost{
    .size = sizeof(TenonHost),
    .thread_count = 1,
    .log = [](void*, TenonLogLevel, const char*) {},
    .run_workers = [](void*, int32_t, void (*job)(void*, int32_t), void* data) { job(data, 0); },
    .acquire_constant = [](const TenonGraph* graph, int32_t tensor) -> const void* {
      const auto& operands = *static_cast<const Operands*>(graph->host_data);
      return operands.bytes[operands.view->tensor_id(tensor)].get();
    },
    .release_constant = [](const TenonGraph*, int32_t) {},
};

void run_reference(const Operation& operation, const TenonGraph& graph,
                   const TenonBuffer* outputs) {
  const TenonPlugin& plugin = *tenon_reference_plugin(TENON_ABI_VERSION);
  TenonReason reason;
  const auto check = [&](TenonStatus status) {
    if (status == TENON_OK) return;
    fail("cannot compute a constant {}: {}", display_name(operation), std::string(reason.text));
  };

  TenonBackend* backend = nullptr;
  check(plugin.open(&kHost, nullptr, 0, &backend, &reason));
  const std::unique_ptr<TenonBackend, decltype(plugin.close)> opened(backend, plugin.close);

  TenonProgram* program = nullptr;
  size_t scratch_bytes = 0;
  check(plugin.create(backend, &graph, &program, &scratch_bytes, &reason));
  const std::unique_ptr<TenonProgram, decltype(plugin.destroy)> created(program, plugin.destroy);

  const Tensor scratch(TENON_UINT8, {static_cast<int64_t>(scratch_bytes)});
  TenonInstance* instance = nullptr;
  check(plugin.setup(program, scratch.data(), &instance, &reason));
  const std::unique_ptr<TenonInstance, decltype(plugin.release)> set_up(instance, plugin.release);

  const TenonRun run{sizeof(TenonRun), nullptr, outputs};
  check(plugin.run(instance, &run, &reason));
}

}  // namespace

Bytes evaluate(const Derivation& derivation, size_t output, std::span<const Bytes> inputs) {
  if (derivation.operation.op == TENON_OP_RESHAPE) return aligned(derivation.outputs[0], inputs[0]);

  const Graph graph = graph_of(derivation);
  GraphView view(graph);
  Operands operands{&view, inputs};
  view.set_host_data(&operands);

  std::vector<Tensor> results;
  std::vector<TenonBuffer> buffers;
  buffers.reserve(derivation.outputs.size());
  for (const Form& form : derivation.outputs) {
    buffers.push_back({TENON_BUFFER_HOST, results.emplace_back(form.type(), form.shape).data(), 0});
  }
  run_reference(derivation.operation, view.abi(), buffers.data());
  return share(std::move(results[output]));
}

Bytes aligned(const Form& form, Bytes bytes) {
  if (reinterpret_cast<uintptr_t>(bytes.get()) % byte_count(form.type(), 1) == 0) return bytes;
  return copy_of(form, bytes.get());
}

Bytes copy_of(const Form& form, const void* bytes) {
  return share(Tensor::copy_of({form.type(), form.shape, bytes}));
}

}  // namespace tenon::graph
