// A matrix product, which is also what a convolution is, and the launches that compute it.
#pragma once

#include <memory>
#include <optional>

#include "plugins/gpu_common/products/narrow.hpp"
#include "plugins/gpu_common/products/tiles.hpp"

namespace tenon::gpu {

struct Operands {
  Problem problem;
  int64_t inner_batches = 1;  // batches are numbered along two axes

  // A is a convolution's windows, in which case each batch is a group; or else `a`, as
  // [rows, depth] for one batch and [outer batches, inner batches, rows, depth] for more.
  std::optional<Window> window;
  View a;
  // What computes `a`, if that has no step of its own.
  std::shared_ptr<const NarrowConvolution> feed;

  // B is [outer batches, inner batches, depth, width], unless it is packed.
  bool is_packed = false;
  View b;
  View fragments;  // if the problem has them
};

// Adds the step of a node whose sums these are, with all its methods.
void add_product(Lowering& lowering, const Node& node, Operands operands);

}  // namespace tenon::gpu
