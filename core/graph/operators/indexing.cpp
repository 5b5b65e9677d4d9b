// GATHER, GATHER_ND and SCATTER_ND.
#include <algorithm>
#include <ranges>
#include <utility>

#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

Value as_indices(State& state, Value indices) {
  const GraphTensor& in = state.tensor(indices);
  require(is_plain(in.encoding) && is_integer(in.type()), "the indices {} must be integers", in);
  return in.type() == TENON_INT32 ? indices : store(state, indices, TENON_INT64);
}

// What indices pick from. They may vary from run to run, and no 4-bit tensor does.
Value as_table(State& state, Value x) {
  x = movable(state, x);
  Encoding encoding = state.tensor(x).encoding;
  if (bit_width(encoding.type) == 4) encoding.type = TENON_INT8;
  return store(state, x, encoding);
}

void append(Shape& shape, const Shape& from, int64_t first, int64_t last) {
  shape.insert(shape.end(), from.begin() + first, from.begin() + last);
}

// The shape of the slices of x that [I..., D] indices name.
Shape indexed_shape(const GraphTensor& x, const GraphTensor& indices) {
  require(indices.rank() >= 1 && indices.shape.back() <= x.rank(),
          "the last axis of the indices {} must be no longer than the rank of {}", indices, x);
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  append(shape, x.shape, indices.shape.back(), x.rank());
  require(x.count() > 0 || element_count(shape) == 0, "cannot index {}, which is empty", x);
  return shape;
}

// The first index, if the indices are constant and count up within an axis, as positions do.
std::optional<int64_t> start_of_run(Builder& builder, Value indices, int64_t length) {
  const int64_t count = element_count(builder.shape(indices));
  if (!builder.is_constant(indices) || count == 0 || count > length) return std::nullopt;
  const std::vector<int64_t> all = builder.read_integers(indices);
  if (all[0] < 0 || all[0] > length - count) return std::nullopt;
  const bool counts_up = std::ranges::equal(all, std::views::iota(all[0], all[0] + count));
  return counts_up ? std::optional(all[0]) : std::nullopt;
}

Value run_along(Builder& builder, Value x, int axis, int64_t first, int64_t count) {
  Shape begin(builder.rank(x));
  Shape size = builder.shape(x);
  begin[axis] = first;
  size[axis] = count;
  return builder.slice(x, begin, size);
}

// Gathers the codes and their scales apart, so that a table of embeddings is never dequantised.
Value gather_rows_with_own_scales(State& state, Value x, Value indices) {
  Builder builder(state);
  const GraphTensor& table = state.tensor(x);
  const Quantization& q = *table.encoding.quantization;
  Shape column(table.rank(), 1);
  column[0] = table.shape[0];
  const auto rows = [&](Value from) {
    return builder.convert(builder.gather(from, indices, 0), TENON_FLOAT32);
  };
  Value y = rows(builder.reinterpret(x, table.type()));
  if (!std::ranges::all_of(q.zero_points, std::logical_not{})) {
    y = builder.binary(TENON_BINARY_SUB, y, rows(builder.constant(q.zero_points, column)));
  }
  return builder.binary(TENON_BINARY_MUL, y, rows(builder.constant(q.scales, column)));
}

}  // namespace

Value Builder::gather(Value x, Value indices, int64_t axis, int64_t batch_rank) {
  indices = as_indices(*state_, indices);
  const GraphTensor& in = state_->tensor(x);
  const GraphTensor& picks = state_->tensor(indices);
  const int along = checked_axis(axis, in.rank());
  if (batch_rank < 0) batch_rank += picks.rank();
  require(batch_rank >= 0 && batch_rank <= std::min(along, picks.rank()) &&
              std::equal(in.shape.begin(), in.shape.begin() + batch_rank, picks.shape.begin()),
          "{} and the indices {} do not share {} axes ahead of axis {}", in, picks, batch_rank,
          along);
  Shape output(in.shape.begin(), in.shape.begin() + along);
  append(output, picks.shape, batch_rank, picks.rank());
  append(output, in.shape, along + 1, in.rank());
  require(in.count() > 0 || element_count(output) == 0, "cannot index {}, which is empty", in);

  if (picks.constant && picks.count() == 1) {
    const int64_t index = read_integers(indices)[0];
    const int64_t length = in.shape[along];
    require(index >= -length && index < length, "index {} is out of range for axis {} of {}", index,
            along, in);
    return reshape(run_along(*this, x, along, index < 0 ? index + length : index, 1), output);
  }
  if (batch_rank == 0 && in.constant && !is_per_axis(in.encoding) && bit_width(in.type()) >= 8) {
    if (const auto first = start_of_run(*this, indices, in.shape[along])) {
      return reshape(run_along(*this, x, along, *first, picks.count()), output);
    }
  }
  if (const auto& q = in.encoding.quantization;
      is_per_axis(in.encoding) && along == 0 && q->axis == 0 && q->block_size == 0) {
    return gather_rows_with_own_scales(*state_, x, indices);
  }
  x = as_table(*state_, x);
  return emit(*state_,
              operation(TENON_OP_GATHER, TenonGather{along, static_cast<int32_t>(batch_rank)}),
              {x, indices}, {encoding(x), std::move(output)});
}

Value Builder::gather_nd(Value x, Value indices) {
  indices = as_indices(*state_, indices);
  Shape output = indexed_shape(state_->tensor(x), state_->tensor(indices));
  if (dim(indices, -1) == 0) return broadcast(x, output);
  x = as_table(*state_, x);
  return emit(*state_, {TENON_OP_GATHER_ND}, {x, indices}, {encoding(x), std::move(output)});
}

Value Builder::scatter_nd(Value x, Value indices, Value updates,
                          std::optional<TenonReduceKind> combine) {
  indices = as_indices(*state_, indices);
  const GraphTensor& in = state_->tensor(x);
  const GraphTensor& changes = state_->tensor(updates);
  const Shape wanted = indexed_shape(in, state_->tensor(indices));
  require(changes.shape == wanted, "the updates {} must have shape {}", changes, wanted);
  require(combine != TENON_REDUCE_MEAN, "updates cannot combine by their mean");
  if (changes.count() == 0) return x;
  require(dim(indices, -1) > 0, "the indices {} name no axis", state_->tensor(indices));

  const Value target = combine ? real(*state_, x) : as_table(*state_, x);
  const TenonScatter attributes{combine ? 1 : 0, combine.value_or(TENON_REDUCE_SUM)};
  const Value y =
      emit(*state_, operation(TENON_OP_SCATTER_ND, attributes),
           {target, indices, convert(updates, encoding(target))}, state_->tensor(target));
  return is_activation_codes(in.encoding) ? convert(y, in.encoding) : y;
}

}  // namespace tenon
