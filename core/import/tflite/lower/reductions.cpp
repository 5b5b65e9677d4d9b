// Operators that combine the elements along an axis.
#include <algorithm>
#include <limits>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

// What a segment without members holds.
double empty_segment(TenonReduceKind kind, Type type) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  switch (kind) {
    case TENON_REDUCE_PRODUCT: return 1;
    case TENON_REDUCE_MAX: return is_float(type) ? -kLargest : lowest_code(type);
    case TENON_REDUCE_MIN: return is_float(type) ? kLargest : highest_code(type);
    default: return 0;
  }
}

// Combines the rows of input 0 that have the same id in input 1. Rows with a negative id are
// dropped: they go to an extra first segment.
Value combine_segments(TenonReduceKind kind, Builder& b, const Call& op, int64_t count) {
  const Value x = op.input(0);
  const Value ids = op.input(1);
  require(count >= 0, "the number of segments must not be negative");
  require(b.rank(ids) <= b.rank(x), "the segment ids must not have a higher rank than the data");
  Shape shape(b.shape(x).begin() + b.rank(ids), b.shape(x).end());
  shape.insert(shape.begin(), count + 1);

  const Value empty = compose::fill(b, shape, empty_segment(kind, b.type(x)), b.encoding(x));
  const Value targets = compose::add(b, compose::max(b, ids, -1.0), 1.0);
  const Value segments = b.scatter_nd(empty, compose::unsqueeze(b, targets, {-1}), x, kind);
  return compose::slice_axis(b, segments, 0, 1, count);
}

}  // namespace

Values reduce(TenonReduceKind kind, Builder& b, Call& op) {
  const Value x = op.input(0);
  Axes axes;
  if (b.rank(x) > 0) {  // of a scalar, any axis may be named
    for (const int64_t named : op.integers(1)) {
      const int axis = Builder::checked_axis(named, b.rank(x));
      if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
    }
  }
  const bool picks_an_element = kind == TENON_REDUCE_MAX || kind == TENON_REDUCE_MIN;
  return {
      b.reduce(kind, x, axes, op.options().keep_dims, picks_an_element ? Result{} : op.result())};
}

Values softmax(Builder& b, Call& op) {
  return {b.softmax(op.input(0), -1, {op.options().beta, 0}, op.result())};
}

Values log_softmax(Builder& b, Call& op) {
  return {b.softmax(op.input(0), -1, {1, 1}, op.result())};
}

Values l2_normalize(Builder& b, Call& op) {
  constexpr float kEpsilon = 1e-6F;
  return {compose::l2_normalize(b, op.input(0), {-1}, kEpsilon, op.result())};
}

Values local_response_normalize(Builder& b, Call& op) {
  const Options& o = op.options();
  return {compose::local_response_normalize(
      b, op.input(0), {o.radius, o.radius, o.bias, o.alpha, o.beta}, op.result())};
}

Values cumsum(Builder& b, Call& op) {
  Value x = op.input(0);
  if (b.encoding(x).quantization) x = op.real(0);
  const int axis = Builder::checked_axis(op.integer(1), b.rank(x));
  return {b.cumulate(x, {TENON_REDUCE_SUM, axis, op.options().exclusive, op.options().reverse})};
}

Values top_k(Builder& b, Call& op) {
  const auto [values, positions] = b.top_k(op.input(0), op.integer(1));
  return {values, positions};
}

Values segment_sum(Builder& b, Call& op) {
  const Shape ids = op.integers(1);
  return {combine_segments(TENON_REDUCE_SUM, b, op, ids.empty() ? 0 : ids.back() + 1)};
}

Values unsorted_segments(TenonReduceKind kind, Builder& b, Call& op) {
  return {combine_segments(kind, b, op, op.integer(2))};
}

}  // namespace tenon::tflite::lowerings
