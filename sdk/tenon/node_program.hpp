// The quickest way to a plugin: a Program that runs its partition one node at a time. Header-only.
// It finds each operand, whether the caller's, a constant or another node's result.
#pragma once

#include <algorithm>
#include <vector>

#include <tenon/plugin.hpp>

namespace tenon::plugin {

// One node's tensors during a run. T is the element type, or std::byte.
class Operands {
 public:
  Operands(const Node& node, std::byte* const* elements) : node_(&node), elements_(elements) {}

  // Empty if absent.
  template <class T>
  std::span<const T> input(int i = 0) const {
    return elements<const T>(node_->input(i));
  }
  template <class T>
  std::span<T> output(int i = 0) const {
    return elements<T>(node_->output(i));
  }

 private:
  template <class T>
  std::span<T> elements(const Tensor& tensor) const {
    if (!tensor) return {};
    return {reinterpret_cast<T*>(elements_[tensor.index()]), tensor.bytes() / sizeof(T)};
  }

  const Node* node_;
  std::byte* const* elements_;  // by tensor
};

// Several sessions may call it at once. It may keep a copy of its Node.
using Kernel = std::function<void(const Operands&)>;

class NodeProgram {
 public:
  NodeProgram(const Graph& graph, const std::function<Kernel(const Node&)>& compile)
      : graph_(graph), constants_(graph.tensor_count()), offsets_(graph.tensor_count()) {
    for (int32_t i = 0; i < graph.tensor_count(); ++i) {
      if (graph.tensor(i).constant() == 0) continue;
      constants_[i] = const_cast<std::byte*>(graph.keep(graph.tensor(i)));
    }
    for (int32_t i = 0; i < graph.node_count(); ++i) kernels_.push_back(compile(graph.node(i)));
    lay_out_scratch();
  }

  struct Instance {
    void run(const TenonRun& run) {
      const Graph& graph = program->graph_;
      const TenonBuffer* input = run.inputs;
      const TenonBuffer* output = run.outputs;
      for (const int32_t tensor : graph.inputs()) elements[tensor] = host_bytes(*input++);
      for (const int32_t tensor : graph.outputs()) elements[tensor] = host_bytes(*output++);
      for (int32_t i = 0; i < graph.node_count(); ++i) {
        const Node node = graph.node(i);
        program->kernels_[i](Operands(node, elements.data()));
      }
    }

    const NodeProgram* program;
    std::vector<std::byte*> elements;
  };

  size_t scratch_bytes() const { return scratch_bytes_; }

  std::unique_ptr<Instance> setup(std::byte* scratch) const {
    std::vector<std::byte*> elements = constants_;
    for (size_t i = 0; i < elements.size(); ++i) {
      if (elements[i] == nullptr) elements[i] = scratch + offsets_[i];
    }
    return std::make_unique<Instance>(Instance{this, std::move(elements)});
  }

 private:
  // Each result takes the first slot that is large enough and whose last reader has run.
  void lay_out_scratch() {
    constexpr int32_t kNotInScratch = -1;
    std::vector<int32_t> last_readers(graph_.tensor_count());
    for (int32_t i = 0; i < graph_.node_count(); ++i) {
      const Node node = graph_.node(i);
      for (int k = 0; k < node.input_count(); ++k) {
        if (node.input(k)) last_readers[node.input(k).index()] = i;
      }
    }
    for (const int32_t tensor : graph_.outputs()) last_readers[tensor] = kNotInScratch;

    struct Slot {
      size_t offset;
      size_t bytes;
      int32_t last_reader;
    };
    std::vector<Slot> slots;
    for (int32_t i = 0; i < graph_.node_count(); ++i) {
      for (int k = 0; k < graph_.node(i).output_count(); ++k) {
        const Tensor result = graph_.node(i).output(k);
        if (last_readers[result.index()] == kNotInScratch) continue;
        const size_t bytes = (result.bytes() / TENON_ALIGNMENT + 1) * TENON_ALIGNMENT;
        auto slot = std::ranges::find_if(
            slots, [&](const Slot& one) { return one.last_reader < i && one.bytes >= bytes; });
        if (slot == slots.end()) {
          slot = slots.insert(slot, {scratch_bytes_, bytes, i});
          scratch_bytes_ += bytes;
        }
        slot->last_reader = std::max(i, last_readers[result.index()]);
        offsets_[result.index()] = slot->offset;
      }
    }
  }

  Graph graph_;
  std::vector<std::byte*> constants_;  // by tensor; null for the others
  std::vector<size_t> offsets_;        // in the scratch, by tensor
  std::vector<Kernel> kernels_;
  size_t scratch_bytes_ = 0;
};

// A whole backend, without options. `kCompile` throws Refusal for a node that it does not take.
template <Kernel (*kCompile)(const Node&)>
struct NodeBackend {
  NodeBackend(const TenonHost& /*host*/, std::span<const TenonOption> options) {
    if (!options.empty()) throw std::invalid_argument("it takes no options");
  }

  static void check(const Node& node) { kCompile(node); }
  static std::unique_ptr<NodeProgram> create(const Graph& graph) {
    return std::make_unique<NodeProgram>(graph, kCompile);
  }
};

}  // namespace tenon::plugin
