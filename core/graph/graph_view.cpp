#include "core/graph/graph_view.hpp"

#include <algorithm>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

#include "core/graph/constants.hpp"

namespace tenon::graph {
namespace {

// No operator has been revised yet.
constexpr uint32_t kRevision = 1;

std::vector<NodeId> all_nodes(const Graph& graph) {
  std::vector<NodeId> nodes(graph.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

template <class T>
std::vector<const T*> addresses(const std::vector<T>& items) {
  std::vector<const T*> pointers(items.size());
  std::iota(pointers.begin(), pointers.end(), items.data());
  return pointers;
}

template <class Container>
int32_t count_of(const Container& items) {
  return static_cast<int32_t>(items.size());
}

}  // namespace

GraphView::GraphView(const Graph& graph) : GraphView(graph, all_nodes(graph), use_counts(graph)) {}

GraphView::GraphView(const Graph& graph, std::span<const NodeId> nodes,
                     std::span<const int32_t> uses) {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<TensorId, int32_t> indices(2 * nodes.size(), &arena);
  std::vector<int32_t> uses_within;
  const auto index_of = [&](TensorId id, bool is_read) {
    const auto [entry, is_new] = indices.try_emplace(id, count_of(tensor_ids_));
    if (is_new) {
      tensor_ids_.push_back(id);
      uses_within.push_back(0);
      if (is_read && !graph.tensors[id].constant) {
        inputs_.push_back(entry->second);
        input_ids_.push_back(id);
      }
    }
    if (is_read) ++uses_within[entry->second];
    return entry->second;
  };
  for (const NodeId id : nodes) {
    for (const TensorId input : graph.nodes[id].inputs) {
      operands_.push_back(input == TENON_ABSENT ? input : index_of(input, true));
    }
    for (const TensorId output : graph.nodes[id].outputs) {
      operands_.push_back(index_of(output, false));
    }
  }

  nodes_.reserve(nodes.size());
  const int32_t* operand = operands_.data();
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    const std::span attributes = node.attributes.bytes();
    nodes_.push_back(
        {sizeof(TenonNode), node.op, kRevision, node.name.c_str(), count_of(node.inputs),
         count_of(node.outputs), operand, operand + node.inputs.size(),
         attributes.empty() ? nullptr : attributes.data(), node.clamp.min, node.clamp.max});
    operand += node.inputs.size();
    for (const TensorId output : node.outputs) {
      const int32_t index = *operand++;
      if (uses_within[index] == uses[output]) continue;
      outputs_.push_back(index);
      output_ids_.push_back(output);
    }
  }

  describe_tensors(graph);
  tensor_pointers_ = addresses(tensors_);
  node_pointers_ = addresses(nodes_);
  abi_ = {sizeof(TenonGraph),    count_of(tensors_),
          count_of(nodes_),      count_of(inputs_),
          count_of(outputs_),    tensor_pointers_.data(),
          node_pointers_.data(), inputs_.data(),
          outputs_.data(),       nullptr};
}

void GraphView::describe_tensors(const Graph& graph) {
  // Reserved, so that pointers into it stay valid.
  quantizations_.reserve(tensor_ids_.size());
  tensors_.reserve(tensor_ids_.size());
  for (const TensorId id : tensor_ids_) {
    const GraphTensor& tensor = graph.tensors[id];
    TenonTensor& view =
        tensors_.emplace_back(TenonTensor{sizeof view, tensor.type(), tensor.rank()});
    std::ranges::copy(tensor.shape, view.dims);
    view.name = tensor.name.c_str();
    view.constant = tensor.constant ? tensor.constant->id() : 0;
    if (const Quantization* q = tensor.encoding.quantization.get()) {
      view.quantization = &quantizations_.emplace_back(
          TenonQuantization{sizeof(TenonQuantization), q->axis, q->block_size,
                            std::ssize(q->scales), q->scales.data(), q->zero_points.data()});
    }
  }
}

}  // namespace tenon::graph
