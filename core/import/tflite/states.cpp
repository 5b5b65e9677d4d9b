#include "core/import/tflite/states.hpp"

#include <set>

namespace tenon::tflite {

States::States(const File& file) {
  for (const Subgraph& graph : file.subgraphs) {
    // The caller keeps a state that it passes in.
    std::set<const FileTensor*> inputs;
    for (const int32_t input : graph.inputs) inputs.insert(&graph.tensors[input]);
    for (const FileTensor& tensor : graph.tensors) {
      if (!tensor.is_state || inputs.contains(&tensor)) continue;
      tensors_.emplace(&tensor, size());
      templates_.push_back(&tensor);
    }
    add_resources(graph);
  }
}

void States::add_resources(const Subgraph& graph) {
  std::map<int32_t, int32_t> handles;  // tensor -> state
  for (const FileOperator& node : graph.operators) {
    if (node.op.kind == nullptr || node.outputs.empty()) continue;
    if (node.op.kind->role == Role::kVariableHandle) {
      const Options& options = node.op.options;
      const auto [resource, is_new] =
          resources_.emplace(std::pair(options.container, options.shared_name), size());
      if (is_new) templates_.push_back(nullptr);
      handles[node.outputs[0]] = resource->second;
    } else if (node.op.kind->role == Role::kReadVariable && !node.inputs.empty() &&
               handles.contains(node.inputs[0])) {
      templates_[handles[node.inputs[0]]] = &graph.tensors[node.outputs[0]];
    }
  }
}

int32_t States::of_tensor(const FileTensor& tensor) const {
  const auto found = tensors_.find(&tensor);
  return found == tensors_.end() ? TENON_ABSENT : found->second;
}

int32_t States::of_handle(const Options& options) const {
  const auto resource = resources_.find({options.container, options.shared_name});
  return resource == resources_.end() ? TENON_ABSENT : resource->second;
}

}  // namespace tenon::tflite
