#include "core/runtime/outputs.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace tenon {
namespace {

// Why the result cannot be written in place, or null.
const char* obstacle(const Tensor& output, const Datum& result, std::span<const Tensor> earlier) {
  if (output.type() != result.encoding.type) return "it has another type";
  if (!std::ranges::equal(output.shape(), result.shape())) return "it has another shape";
  if (output.data() == nullptr) return result.bytes() == 0 ? nullptr : "it has no data";
  if (!is_aligned(output)) return "it is not aligned for its type";
  const bool overlaps = !earlier.empty() && overlaps_any(output, result.bytes(), earlier);
  return overlaps ? "it overlaps another output" : nullptr;
}

}  // namespace

bool overlaps_any(const TensorView& view, size_t bytes, std::span<const Tensor> tensors) {
  const auto begin = reinterpret_cast<uintptr_t>(view.data);
  return std::ranges::any_of(tensors, [&](const Tensor& tensor) {
    const auto other = reinterpret_cast<uintptr_t>(tensor.data());
    if (other == 0 || tensor.device() != view.device) return false;
    if (view.device != nullptr) return other == begin;
    return other < begin + bytes && begin < other + tensor.bytes();
  });
}

bool is_aligned(const TensorView& view) {
  return view.device != nullptr ||
         (reinterpret_cast<uintptr_t>(view.data) & (byte_count(view.type, 1) - 1)) == 0;
}

void Outputs::fit(const Signature& signature, std::span<const Binding> results) {
  const size_t count = signature.outputs.size();
  if (replaceable_ != nullptr) {
    replaceable_->resize(count);
    tensors_ = *replaceable_;
  } else if (tensors_.size() != count) {
    throw Error(
        fmt::format("{} outputs were bound, but the model gives {}", tensors_.size(), count));
  }
  for (size_t i = 0; i < count; ++i) {
    const std::string& name = signature.outputs[i].name;
    const Datum& result = results[i].datum;
    if (!result.is_tensor()) {
      throw Error(
          fmt::format("output '{}' must be a tensor, but is {}", name, result.description()));
    }
    const char* why_not = obstacle(tensors_[i], result, tensors_.first(i));
    if (why_not == nullptr) continue;
    if (replaceable_ == nullptr) {
      throw Error(fmt::format("output '{}' is {}, and cannot be written into the {} {} given: {}",
                              name, result.description(), type_name(tensors_[i].type()),
                              to_string(tensors_[i].shape()), why_not));
    }
    (*replaceable_)[i] =
        Tensor(result.encoding.type, Shape(result.shape().begin(), result.shape().end()));
  }
}

}  // namespace tenon
