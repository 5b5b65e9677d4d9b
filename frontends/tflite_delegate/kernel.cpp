#include "frontends/tflite_delegate/kernel.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <utility>

namespace tenon::delegate {
namespace {

using litert::items;
using litert::Storage;

// Nothing for a dynamic tensor that has a shape but no memory yet.
Tensor view_of(const litert::Tensor& tensor, Type type) {
  if (tensor.data == nullptr) return {};
  return {type, Shape(items(tensor.dims).begin(), items(tensor.dims).end()),
          std::shared_ptr<void>(std::shared_ptr<void>(), tensor.data)};
}

bool is_view_of(const Tensor& view, const litert::Tensor& tensor) {
  return view.data() == tensor.data && std::ranges::equal(view.shape(), items(tensor.dims));
}

void resize(litert::Context& context, litert::Tensor& tensor, const Shape& shape) {
  if (!std::ranges::all_of(shape, [](int64_t size) { return std::in_range<int>(size); }) ||
      context.resize(&context, &tensor, litert::new_ints(shape)) != litert::Status::kOk) {
    throw Error(fmt::format("LiteRT cannot hold a tensor of shape {}", to_string(shape)));
  }
}

}  // namespace

Kernel::Kernel(const Runtime& runtime, Part part)
    : session_(runtime, Model(std::move(part.recipe))),
      input_indices_(std::move(part.inputs)),
      output_indices_(std::move(part.outputs)),
      input_shapes_(input_indices_.size()),
      outputs_(output_indices_.size()) {
  for (const TensorInfo& input : session_.inputs()) inputs_.push_back({input.encoding.type});
}

void Kernel::read_inputs(const litert::Context& context) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const litert::Tensor& tensor = context.tensors[input_indices_[i]];
    input_shapes_[i].assign(items(tensor.dims).begin(), items(tensor.dims).end());
    inputs_[i].shape = input_shapes_[i];
    inputs_[i].data = tensor.data;
  }
}

void Kernel::prepare(litert::Context& context) {
  read_inputs(context);
  const Plan plan = session_.prepare(input_shapes_);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    litert::Tensor& tensor = context.tensors[output_indices_[i]];
    if (tensor.is_variable) continue;
    // LiteRT's own kernel filled it while preparing, and its readers would not wait for a run. Both
    // kinds are on the heap.
    if (tensor.storage == Storage::kFolded) tensor.storage = Storage::kDynamic;
    if (plan.complete) {
      resize(context, tensor, plan.outputs[i].shape);
    } else if (tensor.storage != Storage::kDynamic) {
      tensor.storage = Storage::kDynamic;
      tensor.data = nullptr;
    }
  }
}

void Kernel::invoke(litert::Context& context) {
  read_inputs(context);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const litert::Tensor& tensor = context.tensors[output_indices_[i]];
    if (is_view_of(outputs_[i], tensor)) continue;
    outputs_[i] = view_of(tensor, session_.outputs()[i].encoding.type);
  }

  session_.run(inputs_, outputs_);

  // The session has made its own tensor for any output whose size the run changed.
  for (size_t i = 0; i < outputs_.size(); ++i) {
    litert::Tensor& tensor = context.tensors[output_indices_[i]];
    const Tensor& result = outputs_[i];
    if (is_view_of(result, tensor)) continue;
    if (tensor.storage == Storage::kDynamic) resize(context, tensor, result.shape());
    if (!std::ranges::equal(items(tensor.dims), result.shape())) {
      throw Error(fmt::format("'{}' has shape {}, for which LiteRT has made no room",
                              session_.outputs()[i].name, to_string(result.shape())));
    }
    if (result.bytes() != 0) std::memcpy(tensor.data, result.data(), result.bytes());
  }
}

}  // namespace tenon::delegate
