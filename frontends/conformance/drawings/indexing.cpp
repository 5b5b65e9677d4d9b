// Operators that are steered by a tensor of indices, or that give one.
#include <algorithm>

#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

// Indices into the first axes of `table`, and the shape of what they name.
std::pair<Value, Shape> places_in(Sketch& sketch, const Shape& table) {
  const int64_t depth = sketch.integer(1, std::ssize(table));
  const int64_t size = *std::min_element(table.begin(), table.begin() + depth);
  Shape shape(sketch.integer(0, 2));
  for (int64_t& dim : shape) dim = sketch.integer(1, 4);
  Shape named = shape;
  named.insert(named.end(), table.begin() + depth, table.end());
  shape.push_back(depth);
  const Tensor indices = sketch.chance() ? sketch.integers<int32_t>(shape, -size, size - 1)
                                         : sketch.integers<int64_t>(shape, -size, size - 1);
  return {sketch.input(indices, indices.type()), named};
}

}  // namespace

Values gather_out_of_range(Sketch& sketch) {
  const Value x = sketch.input({5, sketch.channels()});
  const int64_t index = sketch.pick({5, -6, 1 << 30});
  const Value indices = sketch.input(sketch.integers<int32_t>({2}, index, index), TENON_INT32);
  return {sketch.builder.gather(x, indices, 0)};
}

Values gather_nd(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  return {sketch.builder.gather_nd(x, places_in(sketch, sketch.builder.shape(x)).first)};
}

Values scatter_nd(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  const auto [indices, shape] = places_in(sketch, sketch.builder.shape(x));
  const Value updates = sketch.operand(shape, sketch.builder.encoding(x));
  std::optional<TenonReduceKind> combine;
  if (!sketch.is_quantized() && sketch.type != TENON_BOOL && sketch.chance()) {
    combine =
        sketch.pick({TENON_REDUCE_SUM, TENON_REDUCE_MAX, TENON_REDUCE_MIN, TENON_REDUCE_PRODUCT});
  }
  return {sketch.builder.scatter_nd(x, indices, updates, combine)};
}

Values unpooling(Sketch& sketch) {
  const Shape shape = sketch.shape(4, 5);
  const int64_t size = sketch.integer(2, 3);
  const Value values = sketch.input(shape);
  // The last position is outside the window.
  const Value positions =
      sketch.input(sketch.integers<int32_t>(shape, 0, size * size), TENON_INT32);
  return {sketch.builder.unpool(values, positions, {{size, size}, {2, 2}})};
}

Values top_k(Sketch& sketch) {
  const Value x = sketch.input(sketch.shape(static_cast<int>(sketch.integer(1, 3)), 4));
  const int64_t k = sketch.integer(1, sketch.builder.dim(x, -1));
  const auto [values, positions] = sketch.builder.top_k(x, k, -1, sketch.chance());
  return {values, positions};
}

Values suppression(Sketch& sketch) {
  const int64_t count = sketch.channels();
  const Value boxes = sketch.input({count, 4});
  const Value scores = sketch.input({sketch.integer(1, 3), count}, 0, 1);
  const TenonSuppression op{sketch.pick({1, 4, 20}), sketch.real(0.2F, 0.6F), sketch.real(0, 0.5F),
                            sketch.pick({0.0F, 0.0F, 0.5F})};
  const auto outputs = sketch.builder.non_max_suppression(boxes, scores, op);
  return {outputs.begin(), outputs.end()};
}

}  // namespace tenon::conformance::drawings
