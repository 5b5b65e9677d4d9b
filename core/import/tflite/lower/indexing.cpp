// Operators that take or give indices.
#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

// The codes of a table, one to a byte at least.
Value movable_codes(Builder& b, Value table) {
  const Value plain = codes(b, table);
  if (bit_width(b.type(table)) >= 8) return plain;
  return b.convert(plain, is_signed_integer(b.type(table)) ? TENON_INT8 : TENON_UINT8);
}

// Dequantises only the rows that are looked up. Each row is a whole number of runs of one scale.
Value dequantized_rows(Builder& b, Value table, Value ids) {
  const Quantization& parameters = *b.encoding(table).quantization;
  const Value rows = b.gather(movable_codes(b, table), ids, 0);
  if (parameters.scales.size() == 1) {
    return b.convert(b.reinterpret(rows, {b.type(rows), parameters}), TENON_FLOAT32);
  }
  const int64_t runs = std::ssize(parameters.scales) / b.dim(table, 0);
  const auto of_each_run = [&](const auto& values) {
    const Value all = b.constant(values, {b.dim(table, 0), runs, 1});
    return b.convert(b.gather(all, ids, 0), TENON_FLOAT32);
  };
  const Value by_run = b.reshape(b.convert(rows, TENON_FLOAT32), {b.dim(ids, 0), runs, -1});
  const Value centred = compose::sub(b, by_run, of_each_run(parameters.zero_points));
  return b.reshape(compose::mul(b, centred, of_each_run(parameters.scales)), b.shape(rows));
}

Value widened_indices(Builder& b, Value indices) {
  return b.type(indices) == TENON_INT16 ? b.convert(codes(b, indices), TENON_INT32) : indices;
}

}  // namespace

Value diagonal_mask(Builder& b, int64_t rows, int64_t columns) {
  return compose::equal(b, compose::iota(b, rows, 0, 2), compose::iota(b, columns, 1, 2));
}

Values gather(Builder& b, Call& op) {
  Value x = op.input(0);
  const Value indices = widened_indices(b, op.input(1));
  if (bit_width(b.type(x)) < 8) x = conform(b, movable_codes(b, x), op.output());
  const int64_t batch_rank = op.options().batch_rank;
  return {b.gather(x, indices, op.options().axis,
                   batch_rank < 0 ? batch_rank + b.rank(indices) : batch_rank)};
}

Values gather_nd(Builder& b, Call& op) {
  return {b.gather_nd(op.input(0), widened_indices(b, op.input(1)))};
}

Values embedding_lookup(Builder& b, Call& op) {
  const Value ids = op.input_of_rank(0, 1);
  if (!is_float(op.output().type)) return {b.gather(op.input(1), ids, 0)};
  Value table = op.weights(1, b.scalar(0, op.output()));
  if (const Quantization* parameters = b.encoding(table).quantization.get()) {
    const bool by_row =
        parameters->scales.size() == 1 || parameters->axis == 0 || parameters->block_size != 0;
    if (by_row && b.dim(ids, 0) > 0) return {dequantized_rows(b, table, ids)};
    table = b.convert(table, op.output());
  }
  return {b.gather(table, ids, 0)};
}

// Updates of one place add up.
Values scatter_nd(Builder& b, Call& op) {
  const Value updates = b.encoding(op.input(1)).quantization ? op.real(1) : op.input(1);
  const Value zeros = compose::fill(b, op.integers(2), 0, b.encoding(updates));
  return {b.scatter_nd(zeros, op.input(0), updates,
                       b.type(updates) == TENON_BOOL ? TENON_REDUCE_MAX : TENON_REDUCE_SUM)};
}

Values sparse_to_dense(Builder& b, Call& op) {
  Value indices = op.input(0);
  if (b.rank(indices) < 2) indices = b.reshape(indices, {element_count(b.shape(indices)), 1});
  const Value background = b.broadcast(b.reshape(op.as_output(3), {}), op.integers(1));
  return {b.scatter_nd(background, indices, b.broadcast(op.as_output(2), {b.dim(indices, 0)}))};
}

Values one_hot(Builder& b, Call& op) {
  return {compose::one_hot(b, op.input(0), op.integer(1), op.options().axis,
                           b.reshape(op.as_output(2), {}), b.reshape(op.as_output(3), {}))};
}

Values matrix_diag(Builder& b, Call& op) {
  const Value diagonal = op.as_output(0);
  const int64_t size = b.dim(diagonal, -1);
  return {b.select(diagonal_mask(b, size, size), compose::unsqueeze(b, diagonal, {-1}),
                   b.scalar(0, op.output()))};
}

Values matrix_set_diag(Builder& b, Call& op) {
  const Value x = op.as_output(0);
  const int64_t rows = b.dim(x, -2);
  const int64_t columns = b.dim(x, -1);
  // The diagonal is as long as the shorter side, and is repeated along the other.
  const Value diagonal = compose::unsqueeze(b, op.as_output(1), {rows <= columns ? -1 : -2});
  return {b.select(diagonal_mask(b, rows, columns), diagonal, x)};
}

Values where(Builder& b, Call& op) {
  const compose::Padded found = compose::nonzero(b, codes(b, op.input(0)));
  return {found.rows, found.count};
}

Values unique(Builder& b, Call& op) {
  const compose::Unique found = compose::unique(b, codes(b, op.input_of_rank(0, 1)), false);
  return {found.values, found.inverse, found.count};
}

}  // namespace tenon::tflite::lowerings
