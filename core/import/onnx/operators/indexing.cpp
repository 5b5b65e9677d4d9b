// Operators that move elements by indices, or find indices.
#include <algorithm>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

Values gather(Builder& b, const Call& c) { return {b.gather(c[0], c[1], c->integer("axis", 0))}; }

Values gather_elements_op(Builder& b, const Call& c) {
  return {gather_elements(b, c[0], c[1], c->integer("axis", 0))};
}

// Batch axes become further coordinates in front of each index.
Values gather_nd(Builder& b, const Call& c) {
  const int rank = b.rank(c[1]);
  const int64_t batch_rank = c->integer("batch_dims", 0);
  require(batch_rank >= 0 && batch_rank < rank, "'batch_dims' must be less than the indices' rank");
  if (batch_rank == 0) return {b.gather_nd(c[0], c[1])};
  Shape shape = b.shape(c[1]);
  shape.back() = 1;
  Values coordinates;
  for (int axis = 0; axis < batch_rank; ++axis) {
    require(b.dim(c[0], axis) == shape[axis], "the data and indices differ along axis {}", axis);
    coordinates.push_back(b.broadcast(iota(b, shape[axis], axis, rank), shape));
  }
  coordinates.push_back(c[1]);
  return {b.gather_nd(c[0], b.concat(coordinates, -1))};
}

using Combine = std::optional<TenonReduceKind>;

// `apply` scatters updates into data by the node's indices.
Value scatter(Builder& b, const Call& c, const std::function<Value(Value, Value, Combine)>& apply) {
  const auto combine = c->choice<Combine>("reduction", {{"none", {}},
                                                        {"add", TENON_REDUCE_SUM},
                                                        {"mul", TENON_REDUCE_PRODUCT},
                                                        {"max", TENON_REDUCE_MAX},
                                                        {"min", TENON_REDUCE_MIN},
                                                        {"mean", TENON_REDUCE_MEAN}});
  if (combine != TENON_REDUCE_MEAN) return apply(c[0], c[2], combine);
  // Sums in a wide type, which the mean's terms do not overflow.
  const Type type = b.type(c[0]);
  const Type wide = is_float(type) ? TENON_FLOAT64 : type == TENON_UINT64 ? type : TENON_INT64;
  const auto ones_like = [&](Value x) { return fill(b, b.shape(x), 1, wide); };
  const Value sums = apply(b.convert(c[0], wide), b.convert(c[2], wide), TENON_REDUCE_SUM);
  const Value counts = apply(ones_like(c[0]), ones_like(c[2]), TENON_REDUCE_SUM);
  return b.convert(
      b.binary(is_float(type) ? TENON_BINARY_DIV : TENON_BINARY_FLOOR_DIV, sums, counts), type);
}

Values scatter_elements_op(Builder& b, const Call& c) {
  return {scatter(b, c, [&](Value x, Value updates, Combine combine) {
    return scatter_elements(b, x, c[1], updates, c->integer("axis", 0), combine);
  })};
}

Values scatter_nd(Builder& b, const Call& c) {
  return {scatter(b, c, [&](Value x, Value updates, Combine combine) {
    return b.scatter_nd(x, c[1], updates, combine);
  })};
}

Values one_hot_op(Builder& b, const Call& c) {
  const double size = c.read_real(1);
  require(size >= 0 && size <= INT32_MAX, "a depth of {} is out of range", size);
  const auto depth = static_cast<int64_t>(size);
  const Value given = b.convert(c[0], TENON_INT64);
  const Value indices =
      select(b, less(b, given, 0), add(b, given, static_cast<double>(depth)), given);
  const Value values = b.reshape(c[2], {2});
  return {one_hot(b, indices, depth, c->integer("axis", -1), pick(b, values, 0, 1),
                  pick(b, values, 0, 0))};
}

Values reverse_sequence_op(Builder& b, const Call& c) {
  return {reverse_sequence(b, c[0], c[1], c->integer("time_axis", 0), c->integer("batch_axis", 1))};
}

template <size_t kInput>
Values find_nonzero(Builder& b, const Call& c) {
  const Padded found = nonzero(b, c[kInput]);
  return {found.rows, found.count};
}

Value trimmed(Builder& b, const Call& c, size_t prepared = 0) {
  return trim(b, {c.prepared()[prepared], c.prepared().back()});
}

Values nonzero_op(Builder& b, const Call& c) { return {b.transpose(trimmed(b, c), {1, 0})}; }

// Without an "axis", these operators work on the flattened input.
Value flat_unless_axis(Builder& b, const Call& c) {
  return c->has("axis") ? c[0] : b.reshape(c[0], {element_count(b.shape(c[0]))});
}

Values compress(Builder& b, const Call& c) {
  require_rank(b.shape(c[1]), 1, "the condition");
  const Value indices = squeeze(b, trimmed(b, c), Axes{1});
  return {b.gather(flat_unless_axis(b, c), indices, c->integer("axis", 0))};
}

Values find_unique(Builder& b, const Call& c) {
  const Value slices = move_axis(b, flat_unless_axis(b, c), c->integer("axis", 0), 0);
  const Unique found = unique(b, slices, c->flag("sorted", true));
  return {found.values, found.first, found.inverse, found.occurrences, found.count};
}

Values unique_op(Builder& b, const Call& c) {
  return {move_axis(b, trimmed(b, c), 0, c->integer("axis", 0)), trimmed(b, c, 1), c.prepared()[2],
          trimmed(b, c, 3)};
}

// Gives (batch entry, class, box) for each box that is kept, padded, and their count.
Values suppress(Builder& b, const Call& c) {
  require_rank(b.shape(c[0]), 3, "the boxes");
  require_rank(b.shape(c[1]), 3, "the scores");
  require(b.dim(c[0], 0) == b.dim(c[1], 0), "the boxes and scores differ in their batch size");
  const int64_t limit = std::min({c.read_integer(2, 0), b.dim(c[0], 1), int64_t{INT32_MAX}});
  if (limit <= 0 || element_count(b.shape(c[1])) == 0) {
    return {fill(b, {0, 3}, 0, TENON_INT64), b.scalar(0, TENON_INT64)};
  }
  const TenonSuppression op{
      static_cast<int32_t>(limit), static_cast<float>(c.read_real(3, 0)),
      static_cast<float>(c.read_real(4, -std::numeric_limits<double>::infinity())), 0};
  Value corners = c[0];
  if (c->flag("center_point_box")) {
    const Values parts = split(b, corners, 2, {2, 2});
    const Value half = mul(b, parts[1], 0.5);
    corners = b.concat({sub(b, parts[0], half), add(b, parts[0], half)}, 2);
  }
  Values kept;
  Values counts;
  for (const Value boxes : unstack(b, corners, 0)) {
    const auto results = b.non_max_suppression(boxes, pick(b, c[1], 0, std::ssize(kept)), op);
    kept.push_back(results[0]);
    counts.push_back(results[2]);
  }
  const Value all_counts = unsqueeze(b, stack(b, counts, 0, TENON_INT64), {2});
  const Padded places = nonzero(b, less(b, iota(b, limit), all_counts));
  const Value boxes = b.gather_nd(stack(b, kept, 0, TENON_INT64), places.rows);
  return {b.concat({slice_axis(b, places.rows, 1, 0, 2), unsqueeze(b, boxes, {1})}, 1),
          places.count};
}

Values non_max_suppression(Builder& b, const Call& c) { return {trimmed(b, c)}; }

constexpr Operator kOperators[] = {
    {"Compress", 9, 2, compress, "axis", {find_nonzero<1>, 2}},
    {"Gather", 1, 2, gather, "axis"},
    {"GatherElements", 11, 2, gather_elements_op, "axis"},
    {"GatherND", 11, 2, gather_nd, "batch_dims"},
    {"NonMaxSuppression", 10, 5, non_max_suppression, "center_point_box", {suppress, 2}},
    {"NonZero", 9, 1, nonzero_op, "", {find_nonzero<0>, 2}},
    {"OneHot", 9, 3, one_hot_op, "axis"},
    {"ReverseSequence", 10, 2, reverse_sequence_op, "batch_axis time_axis"},
    {"Scatter", 9, 3, scatter_elements_op, "axis"},
    {"ScatterElements", 11, 3, scatter_elements_op, "axis reduction"},
    {"ScatterND", 11, 3, scatter_nd, "reduction"},
    {"Unique", 11, 1, unique_op, "axis sorted", {find_unique, 5}},
};

}  // namespace

Family indexing_operators() { return kOperators; }

}  // namespace tenon::onnx
