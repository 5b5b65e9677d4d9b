// The caller's tensors for a run's results.
#pragma once

#include <span>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/runtime/specializer.hpp"

namespace tenon {

// Whether any of `tensors` shares memory with `view`, which has this many bytes.
bool overlaps_any(const TensorView& view, size_t bytes, std::span<const Tensor> tensors);
bool is_aligned(const TensorView& view);

class Outputs {
 public:
  // Those that do not fit their result are replaced.
  explicit Outputs(std::vector<Tensor>& tensors) : tensors_(tensors), replaceable_(&tensors) {}
  // One that does not fit is an Error.
  explicit Outputs(std::span<const Tensor> tensors) : tensors_(tensors) {}

  std::span<const Tensor> tensors() const { return tensors_; }
  // Leaves a tensor for each of the signature's outputs, which are the first of `results`.
  void fit(const Signature& signature, std::span<const Binding> results);

 private:
  std::span<const Tensor> tensors_;
  std::vector<Tensor>* replaceable_ = nullptr;
};

}  // namespace tenon
