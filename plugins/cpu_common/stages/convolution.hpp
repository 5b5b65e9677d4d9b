// The ways to compute a convolution. lower_convolution() chooses between them.
#pragma once

#include "plugins/cpu_common/chain.hpp"
#include "plugins/cpu_common/stages/filter.hpp"
#include "plugins/cpu_common/stages/geometry.hpp"

namespace tenon::cpu {

// A node that multiplies pixels by a filter, with the epilogue that follows it.
struct Product {
  Node node;
  Filter filter;
  Map input;
  Chain chain;
  Map result;

  int64_t multiply_accumulates() const;
};

// Adds the stage that computes a product.
using Multiply = std::function<void(const Product&)>;

// For a node whose filter has_wide_sums().
void add_wide_product(Lowering& lowering, const Node& node, const Filter& filter, const Map& input,
                      const Multiply& multiply);

// Pixel p of the result is pixel p of the input times batch batches[p / batch_pixels] of the
// filter.
void add_pointwise(Lowering& lowering, const Product& product, int64_t groups,
                   std::vector<int64_t> batches = {0});

// Each channel has its own window of weights.
void add_depthwise(Lowering& lowering, const Product& product, const Geometry& geometry);

// Any convolution, as a matrix product over tables of pointers.
void add_direct(Lowering& lowering, const Product& product, const Geometry& geometry,
                int64_t groups);

// Adds nothing and returns false unless Winograd's method is valid and cheaper than add_direct().
bool add_winograd(Lowering& lowering, const Product& original, const Geometry& window);

}  // namespace tenon::cpu
