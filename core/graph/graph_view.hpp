// A graph, or some of its nodes, as plugins see it.
#pragma once

#include <span>
#include <vector>

#include <tenon/plugin.h>

#include "core/graph/graph.hpp"

namespace tenon::graph {

// Points into the graph, which must outlive it unchanged. It numbers tensors in its own way. Its
// inputs are the run-time tensors that its nodes read and do not make; its outputs are those that
// they make and that other nodes, or the graph's outputs, use.
class GraphView {
 public:
  // Every node, at the index that it has in the graph.
  explicit GraphView(const Graph& graph);
  // `nodes` are in dependency order, and `uses` is use_counts(graph).
  GraphView(const Graph& graph, std::span<const NodeId> nodes, std::span<const int32_t> uses);
  GraphView(const GraphView&) = delete;
  GraphView& operator=(const GraphView&) = delete;

  const TenonGraph& abi() const { return abi_; }
  void set_host_data(void* data) { abi_.host_data = data; }

  // The graph's id for one of the view's tensor indices.
  TensorId tensor_id(int32_t index) const { return tensor_ids_.at(index); }
  // The graph's ids, in the order of the view's.
  const std::vector<TensorId>& inputs() const { return input_ids_; }
  const std::vector<TensorId>& outputs() const { return output_ids_; }

 private:
  void describe_tensors(const Graph& graph);

  std::vector<TensorId> tensor_ids_;
  std::vector<TensorId> input_ids_;
  std::vector<TensorId> output_ids_;

  std::vector<TenonQuantization> quantizations_;
  std::vector<TenonTensor> tensors_;
  std::vector<TenonNode> nodes_;
  std::vector<const TenonTensor*> tensor_pointers_;
  std::vector<const TenonNode*> node_pointers_;
  std::vector<int32_t> operands_;
  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;
  TenonGraph abi_{};
};

}  // namespace tenon::graph
