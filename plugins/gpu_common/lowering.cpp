#include "plugins/gpu_common/lowering.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/gpu_common/context.hpp"
#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"

namespace tenon::gpu {
namespace {

// How many concatenations and reshapes in a row a tensor is placed through.
constexpr int kMaxPlacementDepth = 8;

// By distance from the inputs. So of two branches that meet, the longer comes later and absorbs the
// meeting, and the shorter runs beside it.
std::vector<int32_t> nodes_by_depth(const plugin::Graph& graph) {
  std::vector<int32_t> tensor_depths(graph.tensor_count());
  std::vector<int32_t> depths(graph.node_count());
  for (int32_t index = 0; index < graph.node_count(); ++index) {
    const Node node = graph.node(index);
    for (int i = 0; i < node.input_count(); ++i) {
      if (node.input(i))
        depths[index] = std::max(depths[index], tensor_depths[node.input(i).index()]);
    }
    for (int i = 0; i < node.output_count(); ++i) {
      tensor_depths[node.output(i).index()] = depths[index] + 1;
    }
  }
  std::vector<int32_t> order(graph.node_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t index) { return std::pair(depths[index], index); });
  return order;
}

}  // namespace

Pipeline Lowering::lower(const plugin::Graph& graph, const Context& context) {
  Lowering lowering(graph, context);
  for (const int32_t index : nodes_by_depth(graph)) {
    if (lowering.absorbed_[index]) continue;
    lowering.node_name_ = graph.node(index).name();
    lower_node(lowering, graph.node(index));
  }
  lowering.node_name_ = "output";
  for (const Edge& edge : lowering.pipeline_.outputs) lowering.deliver(edge);
  return std::move(lowering.pipeline_);
}

Lowering::Lowering(const plugin::Graph& graph, const Context& context)
    : graph(graph), context(context), places_(graph.tensor_count()), absorbed_(graph.node_count()) {
  for (int32_t index = 0; index < graph.node_count(); ++index) {
    const Node node = graph.node(index);
    for (int i = 0; i < node.input_count(); ++i) {
      if (node.input(i)) places_[node.input(i).index()].readers.push_back(index);
    }
  }
  for (const int32_t index : graph.inputs()) {
    const Tensor tensor = graph.tensor(index);
    const View view = add_block(Role::kInput, dims_of(tensor), Storage::kFloat);
    pipeline_.inputs.push_back({tensor, view.block});
    places_[index].view = view;
  }
  for (const int32_t index : graph.outputs()) {
    const Tensor tensor = graph.tensor(index);
    const View view = add_block(Role::kOutput, dims_of(tensor), Storage::kFloat);
    pipeline_.outputs.push_back({tensor, view.block});
    places_[index].is_output = true;
    if (places_[index].readers.empty()) places_[index].planned = view;
  }
}

View Lowering::input(const Tensor& tensor) {
  std::optional<View>& view = places_[tensor.index()].view;
  if (!view) {
    view = weights(Packing::kAsHeld, key_of(tensor), dims_of(tensor), Storage::kFloat,
                   [&] { return held_values(tensor, graph.borrow(tensor).get()); });
  }
  return *view;
}

View Lowering::input(const Tensor& tensor, const Dims& dims) {
  return reshaped(input(tensor), dims);
}

View Lowering::reshaped(const View& view, const Dims& dims) {
  if (const auto direct = view.reshaped(dims)) return *direct;
  const View dense = temporary(view.dims, view.storage);
  copy(*this, view, dense);
  return *dense.reshaped(dims);
}

bool Lowering::is_available(const Tensor& tensor) const {
  return tensor.constant() != 0 || places_[tensor.index()].view.has_value();
}

View Lowering::any_output(const Tensor& tensor) {
  alias(tensor, plan_place(tensor, 0));
  return input(tensor);
}

View Lowering::output(const Tensor& tensor) {
  if (!any_output(tensor).as_rows()) {
    alias(tensor, temporary(dims_of(tensor), working_storage(tensor)));
  }
  return input(tensor);
}

View Lowering::output(const Tensor& tensor, const Dims& dims) {
  const std::optional<View> flat = any_output(tensor).reshaped({tensor.count()});
  if (!flat || flat->strides[0] > 1) {
    alias(tensor, temporary(dims_of(tensor), working_storage(tensor)));
  }
  return input(tensor, dims);
}

void Lowering::alias(const Tensor& tensor, const View& view) {
  places_[tensor.index()].view = view;
}

View Lowering::plan_place(const Tensor& tensor, int depth) {
  std::optional<View>& planned = places_[tensor.index()].planned;
  if (!planned && depth < kMaxPlacementDepth) planned = place_in_reader(tensor, depth);
  if (!planned) planned = temporary(dims_of(tensor), working_storage(tensor));
  return *planned;
}

std::optional<View> Lowering::place_in_reader(const Tensor& tensor, int depth) {
  const bool has_one_use = sole_reader(tensor).has_value();
  for (const int32_t index : places_[tensor.index()].readers) {
    const Node reader = graph.node(index);
    if (reader.op() == TENON_OP_RESHAPE && has_one_use) {
      return plan_place(reader.output(), depth + 1).reshaped(dims_of(tensor));
    }
    if (reader.op() != TENON_OP_CONCAT) continue;
    const View whole = plan_place(reader.output(), depth + 1);
    if (!has_one_use && pipeline_.blocks[whole.block].role == Role::kOutput) continue;
    const int axis = reader.attributes<TenonAxis>().axis;
    int64_t begin = 0;
    for (int i = 0; reader.input(i).index() != tensor.index(); ++i) {
      begin += reader.input(i).dim(axis);
    }
    return whole.sliced(axis, begin, tensor.dim(axis));
  }
  return std::nullopt;
}

void Lowering::deliver(const Edge& edge) {
  copy(*this, input(edge.tensor), View::dense(edge.block, Storage::kFloat, dims_of(edge.tensor)));
}

Storage Lowering::working_storage(const Tensor& tensor) const {
  return context.options.halves && is_real(tensor) ? Storage::kHalf : Storage::kFloat;
}

View Lowering::add_block(Role role, Dims dims, Storage storage) {
  const size_t bytes = block_bytes(product(dims), storage);
  require(bytes <= context.traits().max_range_bytes && product(dims) <= INT32_MAX,
          "a tensor is larger than the device's buffers");
  pipeline_.blocks.push_back({role, bytes});
  return View::dense(static_cast<int32_t>(pipeline_.blocks.size() - 1), storage, std::move(dims));
}

View Lowering::temporary(Dims dims, Storage storage) {
  return add_block(Role::kWorking, std::move(dims), storage);
}

View Lowering::table(Dims dims, std::span<const float> values) {
  View view = add_block(Role::kConstant, std::move(dims), Storage::kFloat);
  pipeline_.tables.push_back(upload(*context.device, values, Storage::kFloat));
  pipeline_.blocks.back().constant = pipeline_.tables.back().get();
  return view;
}

View Lowering::weights(Packing packing, std::vector<int64_t> key, Dims dims, Storage storage,
                       const std::function<std::vector<float>()>& values) {
  key.insert(key.begin(),
             {static_cast<int64_t>(packing), static_cast<int64_t>(storage), std::ssize(key)});
  key.insert(key.end(), dims.begin(), dims.end());
  View view = add_block(Role::kConstant, std::move(dims), storage);
  Block& block = pipeline_.blocks.back();
  block.constant = &graph.cached_object<Buffer>(
      key, block.bytes, [&] { return upload(*context.device, values(), storage); });
  return view;
}

View Lowering::verdict(std::string failure) {
  View view = add_block(Role::kOutput, {1}, Storage::kFloat);
  pipeline_.verdicts.push_back({view.block, std::move(failure)});
  return view;
}

std::optional<int32_t> Lowering::sole_reader(const Tensor& tensor) const {
  const Place& place = places_[tensor.index()];
  if (place.is_output || place.readers.size() != 1) return std::nullopt;
  return place.readers.front();
}

void Lowering::add(Step step) {
  step.name = node_name_;
  pipeline_.steps.push_back(std::move(step));
}

}  // namespace tenon::gpu
