// Operators that only move elements.
#include <numeric>

#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

Value movable_tensor(Sketch& sketch) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 5)), 7);
  return sketch.chance(0.15F)
             ? sketch.input(shape, sketch.pick({TENON_INT64, TENON_INT32, TENON_BOOL}))
             : sketch.input(shape);
}

}  // namespace

Values transposition(Sketch& sketch) {
  const Value x = movable_tensor(sketch);
  Axes order(sketch.builder.rank(x));
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = std::ssize(order) - 1; i > 0; --i)
    std::swap(order[i], order[sketch.integer(0, i)]);
  return Values{sketch.builder.transpose(x, order)};
}

Values interleaving(Sketch& sketch) {
  const Shape shape{1, sketch.integer(1, 4), sketch.integer(1, 4), sketch.integer(2, 5),
                    sketch.channels()};
  return Values{sketch.builder.transpose(sketch.input(shape), {0, 1, 2, 4, 3})};
}

Values slice(Sketch& sketch) {
  const Value x = movable_tensor(sketch);
  Shape begin;
  Shape size;
  Shape step;
  for (const int64_t dim : sketch.builder.shape(x)) {
    const bool whole = sketch.chance();
    step.push_back(whole ? 1 : sketch.pick({1, 1, 2, -1, -3}));
    begin.push_back(whole ? 0 : sketch.integer(0, dim - 1));
    const int64_t most =
        (step.back() > 0 ? dim - 1 - begin.back() : -begin.back()) / step.back() + 1;
    size.push_back(whole ? dim : sketch.integer(1, most));
  }
  return Values{sketch.builder.slice(x, begin, size, step)};
}

Values concatenation(Sketch& sketch) {
  Values parts{movable_tensor(sketch)};
  Shape shape = sketch.builder.shape(parts.front());
  const int64_t axis = sketch.integer(0, std::ssize(shape) - 1);
  for (int64_t more = sketch.integer(1, 3); more > 0; --more) {
    shape[axis] = sketch.integer(1, 9);
    parts.push_back(sketch.chance(0.2F)
                        ? parts.front()
                        : sketch.operand(shape, sketch.builder.encoding(parts.front())));
  }
  return Values{sketch.builder.concat(parts, axis)};
}

Values padding(Sketch& sketch) { return Values{pad(sketch, movable_tensor(sketch))}; }

Values broadcast(Sketch& sketch) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 5)));
  Shape source = shape;
  for (int64_t& dim : source) dim = sketch.chance() ? 1 : dim;
  return Values{sketch.builder.broadcast(sketch.input(source), shape)};
}

Values gather(Sketch& sketch) {
  const Value x = movable_tensor(sketch);
  const Shape& shape = sketch.builder.shape(x);
  const int64_t axis = sketch.integer(0, std::ssize(shape) - 1);
  const int64_t batch_rank = sketch.chance(0.3F) ? sketch.integer(0, axis) : 0;
  Shape index_shape(shape.begin(), shape.begin() + batch_rank);
  for (int64_t axes = sketch.integer(0, 2); axes > 0; --axes)
    index_shape.push_back(sketch.integer(1, 4));
  const Tensor indices = sketch.chance()
                             ? sketch.integers<int32_t>(index_shape, -shape[axis], shape[axis] - 1)
                             : sketch.integers<int64_t>(index_shape, -shape[axis], shape[axis] - 1);
  return Values{sketch.builder.gather(x, sketch.input(indices, indices.type()), axis, batch_rank)};
}

Values reshaping(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  if (is_integer(sketch.type) && sketch.chance(0.3F)) {
    return {sketch.builder.reinterpret(x, TENON_UINT8)};
  }
  return {sketch.builder.reshape(x, {sketch.builder.dim(x, -1), 1, -1})};
}

}  // namespace tenon::conformance::drawings
