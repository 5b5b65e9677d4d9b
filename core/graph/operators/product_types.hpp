// The types that CONV, CONV_TRANSPOSE and MATMUL share.
#pragma once

#include "core/graph/operators/schema.hpp"

namespace tenon::graph {

struct Product {
  Value x;
  Value weights;
  Value bias;       // absent, or [output channels]
  int output_axis;  // of the weights
};

// The operands of a quantised node, if this product can be one with no further 8-bit rounding.
std::optional<Product> as_quantized(State& state, const Product& product, const Encoding& result);

// Adds the node, quantised if it can be, and with whatever conversions the types call for.
Value emit_product(State& state, Operation operation, Product product, const Result& result,
                   Shape shape);

}  // namespace tenon::graph
