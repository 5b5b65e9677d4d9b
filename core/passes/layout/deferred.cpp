#include "core/passes/layout/deferred.hpp"

#include "core/graph/shapes.hpp"

namespace tenon::passes {

Deferred Deferred::transposed(Builder& builder, const Axes& order) const {
  if (std::optional<Permutation> both = permutation.transposed(shape, order)) {
    return {source, std::move(*both), graph::permuted(shape, order)};
  }
  return Deferred{realize(builder), {}, shape}.transposed(builder, order);
}

bool Deferred::is_stored_in(const Axes& order) const {
  const std::optional<Permutation> both = permutation.transposed(shape, order);
  return both && both->is_identity();
}

Axes Deferred::source_order(const Builder& builder) const {
  return permutation.source_order(shape, builder.shape(source));
}

Value Deferred::realize(Builder& builder) const {
  Value x = source;
  if (!permutation.is_identity()) {
    const Permutation::Steps steps = permutation.steps(builder.shape(x), shape);
    x = builder.transpose(builder.reshape(x, steps.shape), steps.order);
  }
  return builder.shape(x) == shape ? x : builder.reshape(x, shape);
}

}  // namespace tenon::passes
