// A tensor whose reshapes and transposes have been put off.
#pragma once

#include "core/passes/layout/permutation.hpp"

namespace tenon::passes {

struct Deferred {
  Value source;  // holds the elements
  Permutation permutation;
  Shape shape;  // as its users see it

  // Adds nodes only if one transpose cannot do both what is deferred and this.
  Deferred transposed(Builder& builder, const Axes& order) const;
  // Whether transposing by `order` would leave the elements where the source has them.
  bool is_stored_in(const Axes& order) const;
  Axes source_order(const Builder& builder) const;
  // Adds the nodes that were put off.
  Value realize(Builder& builder) const;
};

}  // namespace tenon::passes
