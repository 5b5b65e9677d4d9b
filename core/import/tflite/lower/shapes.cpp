// Operators that make, describe or rearrange whole tensors.
#include <algorithm>
#include <numeric>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {

Values identity(Builder& /*b*/, Call& op) { return {op.declared_input(0)}; }

Values shape(Builder& b, Call& op) { return {compose::integers(b, b.shape(op.input(0)))}; }

Values rank(Builder& b, Call& op) { return {b.scalar(b.rank(op.input(0)), TENON_INT32)}; }

Values broadcast_args(Builder& b, Call& op) {
  return {compose::integers(b, compose::broadcast_shape(op.integers(0), op.integers(1)))};
}

Values fill(Builder& b, Call& op) {
  return {b.broadcast(b.reshape(op.as_output(1), {}), op.integers(0))};
}

Values zeros_like(Builder& b, Call& op) {
  return {compose::fill(b, b.shape(op.input(0)), 0, op.output())};
}

Values range(Builder& b, Call& op) {
  return {compose::range(b, op.input(0), op.input(1), op.input(2))};
}

Values reshape(Builder& b, Call& op) {
  if (op.has(1) && b.rank(op.input(1)) == 1) return {b.reshape(op.input(0), op.integers(1))};
  // Early converters wrote the shape of a scalar as [0].
  const Shape& sizes = op.options().dims;
  return {b.reshape(op.input(0), sizes == Shape{0} ? Shape{} : sizes)};
}

Values squeeze(Builder& b, Call& op) {
  const Axes& axes = op.options().dims;
  return {compose::squeeze(b, op.input(0), axes.empty() ? std::nullopt : std::optional(axes))};
}

Values expand_dims(Builder& b, Call& op) {
  return {compose::unsqueeze(b, op.input(0), {op.integer(1)})};
}

Values transpose(Builder& b, Call& op) { return {b.transpose(op.input(0), op.integers(1))}; }

Values broadcast_to(Builder& b, Call& op) { return {b.broadcast(op.input(0), op.integers(1))}; }

Values tile(Builder& b, Call& op) { return {compose::tile(b, op.input(0), op.integers(1))}; }

Values concatenation(Builder& b, Call& op) {
  const Value joined = b.concat(op.inputs(), op.options().axis, op.output());
  const Clamp clamp = op.result().clamp;
  return {clamp == Clamp{} ? joined : b.clamp(joined, clamp)};
}

Values pack(Builder& b, Call& op) {
  return {compose::stack(b, op.inputs(), op.options().axis, op.output())};
}

Values unpack(Builder& b, Call& op) {
  require(b.dim(op.input(0), op.options().axis) == static_cast<int64_t>(op.output_count()),
          "it needs one output for each position of the axis");
  return compose::unstack(b, op.input(0), op.options().axis);
}

Values split(Builder& b, Call& op) {
  const int64_t axis = op.integer(0);
  const int64_t size = b.dim(op.input(1), axis);
  const auto count = static_cast<int64_t>(op.output_count());
  if (count == 0 || size % count != 0) throw Error("the number of outputs must divide the axis");
  return compose::split(b, op.input(1), axis, Shape(count, size / count));
}

Values split_v(Builder& b, Call& op) {
  const int64_t axis = op.integer(2);
  Shape sizes = op.integers(1);
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = b.dim(op.input(0), axis) - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  return compose::split(b, op.input(0), axis, sizes);
}

Values pad(Builder& b, Call& op) {
  const auto [begin, end] = op.margins(1);
  return {b.pad(op.as_output(0), begin, end, TENON_PAD_CONSTANT,
                op.has(2) ? op.as_output(2) : Value{})};
}

Values mirror_pad(Builder& b, Call& op) {
  const auto [begin, end] = op.margins(1);
  return {b.pad(op.input(0), begin, end,
                op.options().symmetric ? TENON_PAD_SYMMETRIC : TENON_PAD_REFLECT)};
}

Values reverse(Builder& b, Call& op) { return {compose::reverse(b, op.input(0), op.integers(1))}; }

Values reverse_sequence(Builder& b, Call& op) {
  return {compose::reverse_sequence(b, op.input(0), op.input(1), op.options().axis,
                                    op.options().batch_axis)};
}

}  // namespace tenon::tflite::lowerings
