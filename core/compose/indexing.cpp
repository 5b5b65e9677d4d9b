// Operators that compute indices, and then gather or scatter by them.
#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

Value running_count(Builder& b, Value flags, bool exclusive) {
  return b.cumulate(b.convert(flags, TENON_INT64),
                    {.kind = TENON_REDUCE_SUM, .exclusive = exclusive ? 1 : 0});
}

// [indices' shape..., rank]: each index's own coordinates, with the index in place of one.
Value element_coordinates(Builder& b, Value x, Value indices, int64_t axis) {
  const int rank = b.rank(x);
  const Shape& shape = b.shape(indices);
  require_rank(shape, rank, "the indices");
  const int indexed = Builder::checked_axis(axis, rank);
  Values coordinates;
  for (int i = 0; i < rank; ++i) {
    coordinates.push_back(i == indexed ? b.convert(indices, TENON_INT64)
                                       : b.broadcast(iota(b, shape[i], i, rank), shape));
  }
  return stack(b, coordinates, -1);
}

// y[targets[i]] = updates[i], in `size` zeros.
Value place(Builder& b, Value updates, Value targets, int64_t size,
            std::optional<TenonReduceKind> combine = {}) {
  return b.scatter_nd(fill(b, {size}, 0, b.type(updates)), unsqueeze(b, targets, {-1}), updates,
                      combine);
}

// The positions of the true elements of `flags` [N], padded with zeros.
Padded true_positions(Builder& b, Value flags) {
  const int64_t size = b.dim(flags, 0);
  // The others all go to one spare place at the end.
  const Value targets = select(b, flags, running_count(b, flags, true), static_cast<double>(size));
  return {slice_axis(b, place(b, iota(b, size), targets, size + 1), 0, 0, size),
          b.reduce(TENON_REDUCE_SUM, b.convert(flags, TENON_INT64), {0}, false)};
}

// The int64 positions of `keys` [N] in ascending order; equal keys keep theirs.
Value sorting_order(Builder& b, Value keys) {
  return b.convert(b.top_k(keys, b.dim(keys, 0), 0, true)[1], TENON_INT64);
}

// Stable sorts from the last column to the first leave the rows in lexicographic order.
Value row_order(Builder& b, Value rows) {
  Value order = iota(b, b.dim(rows, 0));
  for (const Value column : unstack(b, reverse(b, rows, {1}), 1)) {
    order = b.gather(order, sorting_order(b, b.gather(column, order, 0)), 0);
  }
  return order;
}

}  // namespace

Value one_hot(Builder& b, Value indices, int64_t depth, int64_t axis, Value on, Value off) {
  const Value raised = unsqueeze(b, b.convert(indices, TENON_INT64), {axis});
  return b.select(equal(b, raised, iota(b, depth, axis, b.rank(raised))), b.reshape(on, {}),
                  b.reshape(off, {}));
}

Value gather_elements(Builder& b, Value x, Value indices, int64_t axis) {
  return b.gather_nd(x, element_coordinates(b, x, indices, axis));
}

Value scatter_elements(Builder& b, Value x, Value indices, Value updates, int64_t axis,
                       std::optional<TenonReduceKind> combine) {
  return b.scatter_nd(x, element_coordinates(b, x, indices, axis), updates, combine);
}

Value reverse_sequence(Builder& b, Value x, Value lengths, int64_t time_axis, int64_t batch_axis) {
  const int time = Builder::checked_axis(time_axis, b.rank(x));
  const int batch = Builder::checked_axis(batch_axis, b.rank(x));
  require(time != batch, "the time axis and the batch axis must differ");
  const Value limits = b.reshape(b.convert(lengths, TENON_INT64), {b.dim(x, batch), 1});
  const Value steps = iota(b, b.dim(x, time), 1, 2);
  const Value sources = select(b, less(b, steps, limits), sub(b, sub(b, limits, 1), steps), steps);
  const Value reversed = b.gather(move_axis(b, x, batch, 0), sources, time + (time < batch), 1);
  return move_axis(b, reversed, 0, batch);
}

Value trim(Builder& b, const Padded& padded) {
  return slice_axis(b, padded.rows, 0, 0, b.read_integers(padded.count).at(0));
}

Padded nonzero(Builder& b, Value x) {
  const Shape& shape = b.shape(x);
  const Value flat = b.reshape(x, {element_count(shape)});
  const Padded found = true_positions(b, binary(b, TENON_BINARY_NOT_EQUAL, flat, 0));
  Shape strides;
  for (size_t axis = 1; axis <= shape.size(); ++axis) {
    strides.push_back(size_between(shape, axis, shape.size()));
  }
  const Value steps = div(b, unsqueeze(b, found.rows, {1}), integers(b, strides));
  return {binary(b, TENON_BINARY_TRUNC_MOD, steps, integers(b, shape)), found.count};
}

Unique unique(Builder& b, Value x, bool sorted) {
  const int64_t size = b.dim(x, 0);
  if (size == 0) {
    const Value none = integers(b, {});
    return {x, none, none, none, b.scalar(0, TENON_INT64)};
  }
  Value rows = flatten(b, x, 1);
  if (b.type(x) == TENON_BOOL) rows = b.convert(rows, TENON_UINT8);
  const Value order = row_order(b, rows);
  rows = b.gather(rows, order, 0);

  // Equal rows are now neighbours, and each run of them starts with its first occurrence.
  const Value differs = b.binary(TENON_BINARY_NOT_EQUAL, slice_axis(b, rows, 0, 1, size - 1),
                                 slice_axis(b, rows, 0, 0, size - 1));
  const Value starts =
      b.concat({fill(b, {1}, 1, TENON_BOOL), b.reduce(TENON_REDUCE_MAX, differs, {1}, false)}, 0);
  const Padded runs = true_positions(b, starts);
  Value first = b.gather(order, runs.rows, 0);
  Value inverse = place(b, sub(b, running_count(b, starts, false), 1), order, size);
  if (!sorted) {
    const Value is_run = less(b, iota(b, size), runs.count);
    const Value by_first = sorting_order(b, select(b, is_run, first, static_cast<double>(size)));
    first = b.gather(first, by_first, 0);
    inverse = b.gather(place(b, iota(b, size), by_first, size), inverse, 0);
  }
  const Value ones = fill(b, {size}, 1, TENON_INT64);
  return {b.gather(x, first, 0), first, place(b, ones, inverse, size, TENON_REDUCE_SUM), inverse,
          runs.count};
}

}  // namespace tenon::compose
