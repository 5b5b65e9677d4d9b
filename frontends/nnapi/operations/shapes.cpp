// Operations that only move elements.
#include <numeric>
#include <utility>

#include <tenon/compose.hpp>

#include "frontends/nnapi/host/operators.hpp"
#include "frontends/nnapi/operations/lowerings.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi::lowerings {

Values concatenation(Builder& b, Call& op) {
  require(b.rank(op.input(0)) <= 4, "the API joins tensors of at most 4 dimensions");
  const size_t last = op.input_count() - 1;
  return op.builtin(op.inputs(0, last), {.axis = op.integer(last)});
}

Values pack(Builder& /*b*/, Call& op) {
  return op.builtin(op.inputs(1, op.input_count() - 1), {.axis = op.integer(0)});
}

Values split(Builder& /*b*/, Call& op) {
  require(std::cmp_equal(op.integer(2), op.output_count()), "it needs one output for each part");
  return op.builtin({op.input(1), op.input(0)});
}

Values squeeze(Builder& b, Call& op) {
  return op.builtin({op.input(0)}, {.dims = op.has(1) ? b.read_integers(op.input(1)) : Shape{}});
}

// Without an order, the axes are reversed.
Values transpose(Builder& b, Call& op) {
  Axes order(b.rank(op.input(0)));
  std::iota(order.rbegin(), order.rend(), 0);
  return {b.transpose(op.input(0), op.has(1) ? b.read_integers(op.input(1)) : order)};
}

Values strided_slice(Builder& /*b*/, Call& op) {
  return op.builtin(
      op.inputs(0, 4),
      {.begin_mask = op.integer(4), .end_mask = op.integer(5), .shrink_axis_mask = op.integer(6)});
}

// A quantised tensor's value is a code, given as an int32.
Values pad_with_value(Builder& b, Call& op) {
  return op.builtin({op.input(0), op.input(1), b.convert(op.input(2), b.type(op.input(0)))});
}

Values mirror_pad(Builder& /*b*/, Call& op) {
  const int32_t mode = op.integer(2);
  require(mode == 0 || mode == 1, "there is no such mode of mirroring");
  return op.builtin(op.inputs(0, 2), {.symmetric = mode == 1});
}

Values gather(Builder& b, Call& op) { return {b.gather(op.input(0), op.input(2), op.integer(1))}; }

Values channel_shuffle(Builder& b, Call& op) {
  const Value x = op.input(0);
  const int64_t groups = op.integer(1);
  const int axis = Builder::checked_axis(op.integer(2), b.rank(x));
  require(groups > 0 && b.dim(x, axis) % groups == 0, "the groups must divide the channels");
  Shape grouped = b.shape(x);
  grouped[axis] /= groups;
  grouped.insert(grouped.begin() + axis, groups);
  return {b.reshape(compose::move_axis(b, b.reshape(x, grouped), axis, axis + 1), b.shape(x))};
}

// A key that is not found gives a row whose bytes are zero.
Values hashtable_lookup(Builder& b, Call& op) {
  const Value values = b.reinterpret(op.input(2), b.type(op.input(2)));
  require(b.rank(op.input(0)) == 1 && b.shape(op.input(1)) == Shape{b.dim(values, 0)},
          "it needs a list of keys to look up, and one key for each row of values");
  Shape one_more_row(b.rank(values), 0);
  one_more_row[0] = 1;
  const Value rows = host_call(b, FindKeys{}, op.inputs(0, 2))[0];
  const Value found = compose::less(b, rows, static_cast<double>(b.dim(values, 0)));
  return {b.gather(b.pad(values, Shape(b.rank(values), 0), one_more_row), rows, 0),
          b.convert(found, TENON_UINT8)};
}

}  // namespace tenon::nnapi::lowerings
