// Turns a partition's nodes into steps, and decides where each tensor lives.
//
// Transposes, slices and most reshapes are only views. A tensor is computed where its readers want
// it when that saves a copy: inside a concatenation, or in the output buffer.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "plugins/gpu_common/elements.hpp"
#include "plugins/gpu_common/pipeline.hpp"

namespace tenon::gpu {

struct Context;
class NarrowConvolution;

// The forms in which constants are shared.
enum class Packing : uint8_t { kAsHeld, kZeros, kFilters, kPanels, kFragments };

class Lowering {
 public:
  static Pipeline lower(const plugin::Graph& graph, const Context& context);

  const plugin::Graph& graph;
  const Context& context;
  // By tensor: depthwise convolutions that leave their step to the product that reads them.
  std::map<int32_t, std::shared_ptr<const NarrowConvolution>> deferred;

  // A tensor that is constant, an input, or already computed, with whatever strides it has.
  View input(const Tensor& tensor);
  // The same under other dims. It may add a copy, so ask before adding the step that reads it.
  View input(const Tensor& tensor, const Dims& dims);
  View reshaped(const View& view, const Dims& dims);
  bool is_available(const Tensor& tensor) const;

  // Where the step about to be added must write a tensor. It can always be seen as_rows().
  View output(const Tensor& tensor);
  // The same, dense, under any dims.
  View output(const Tensor& tensor, const Dims& dims);
  // Where a tensor is wanted, or else new memory. Its strides may be any.
  View any_output(const Tensor& tensor);
  // Makes a tensor a view of memory that other steps write.
  void alias(const Tensor& tensor, const View& view);

  // Halves if the user allows them and the tensor is real.
  Storage working_storage(const Tensor& tensor) const;
  View temporary(Dims dims, Storage storage = Storage::kFloat);
  // A small dense constant. Integers go in as their bits.
  View table(Dims dims, std::span<const float> values);
  // A dense constant that all shapes and sessions share. `key` names all that `values` depends on.
  View weights(Packing packing, std::vector<int64_t> key, Dims dims, Storage storage,
               const std::function<std::vector<float>()>& values);
  // One int32 that a launch must write in every run. Unless it is 0, the run fails with `failure`.
  View verdict(std::string failure);

  // The node that alone reads a tensor, if the caller does not want the tensor too.
  std::optional<int32_t> sole_reader(const Tensor& tensor) const;
  // Marks a node as computed by the step about to be added.
  void absorb(int32_t node) { absorbed_[node] = true; }

  // Each names the step for the current node.
  void add(Launch launch) { add(Step::of(std::move(launch))); }
  void add(Step step);

 private:
  struct Place {
    std::optional<View> planned;  // chosen before the tensor is computed
    std::optional<View> view;
    std::vector<int32_t> readers;
    bool is_output = false;
  };

  Lowering(const plugin::Graph& graph, const Context& context);

  View add_block(Role role, Dims dims, Storage storage);
  View plan_place(const Tensor& tensor, int depth);
  std::optional<View> place_in_reader(const Tensor& tensor, int depth);
  void deliver(const Edge& edge);

  Pipeline pipeline_;
  std::vector<Place> places_;
  std::vector<bool> absorbed_;
  const char* node_name_ = "";
};

}  // namespace tenon::gpu
