#include "core/import/onnx/operators/heads.hpp"

#include <cmath>

namespace tenon::onnx {

Value split_heads(Builder& b, Value x, int64_t heads) {
  const Shape& shape = b.shape(x);
  require_rank(shape, 3, "a tensor to split into heads");
  return move_axis(b, b.reshape(x, {shape[0], shape[1], heads, exact_quotient(shape[2], heads)}), 2,
                   1);
}

Value merge_heads(Builder& b, Value x) {
  const Shape& shape = b.shape(x);
  return b.reshape(move_axis(b, x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

Value head_product(Builder& b, Value x, Value y, bool y_transposed) {
  const Shape& shape = b.shape(x);
  require_rank(shape, 4, "a tensor of heads");
  require_rank(b.shape(y), 4, "a tensor of heads");
  const int64_t groups = b.dim(y, 1);
  const int64_t rows = exact_quotient(shape[1], groups) * shape[2];
  const Value product =
      b.matmul(b.reshape(x, {shape[0], groups, rows, shape[3]}), y, {}, y_transposed);
  return b.reshape(product, {shape[0], shape[1], shape[2], b.dim(product, -1)});
}

Value attention_scores(Builder& b, Value queries, Value keys, float scale) {
  const double factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(b.dim(queries, -1)));
  return mul(b, head_product(b, queries, keys, true), factor);
}

Value soft_cap(Builder& b, Value scores, float cap) {
  return cap > 0 ? mul(b, b.unary(TENON_UNARY_TANH, div(b, scores, cap)), cap) : scores;
}

Value after_past(Builder& b, Value past, Value steps) {
  return past ? b.concat({past, steps}, 2) : steps;
}

Value step_positions(Builder& b, Value first, int64_t steps) {
  return add(b, b.reshape(b.convert(first, TENON_INT64), {-1, 1}), iota(b, steps));
}

Value write_steps(Builder& b, Value cache, Value positions, Value update) {
  const Shape shape{b.dim(update, 0), b.dim(update, 1)};
  const Value entries = b.broadcast(iota(b, shape[0], 0, 2), shape);
  return b.scatter_nd(cache, stack(b, {entries, b.broadcast(positions, shape)}, -1), update);
}

Value with_bias(Builder& b, Value bias, Value more) { return bias ? add(b, bias, more) : more; }

Value band_bias(Builder& b, Value query_positions, int64_t key_count, int64_t before, int64_t after,
                Type type) {
  const Value ahead = sub(b, iota(b, key_count), unsqueeze(b, query_positions, {1, 3}));
  const Value near_start =
      b.binary(TENON_BINARY_LESS_EQUAL, integers(b, {before < 0 ? INT64_MIN : -before}), ahead);
  const Value near_end =
      b.binary(TENON_BINARY_LESS_EQUAL, ahead, integers(b, {after < 0 ? INT64_MAX : after}));
  return mask_bias(b, b.binary(TENON_BINARY_AND, near_start, near_end), type);
}

Value mask_bias(Builder& b, Value allowed, Type type, double penalty) {
  return select(b, allowed, b.scalar(0, type), penalty);
}

Value rotate_pairs(Builder& b, Value x, Value cosines, Value sines, bool interleaved) {
  require_rank(b.shape(x), 4, "a tensor of heads");
  require_rank(b.shape(cosines), 3, "the cosines of each step");
  const int64_t pairs = b.dim(cosines, -1);
  const Values parts = split(b, x, -1, {2 * pairs, b.dim(x, -1) - 2 * pairs});
  Shape shape = b.shape(x);
  shape.back() = pairs;
  const int64_t member_axis = interleaved ? 4 : 3;
  shape.insert(shape.begin() + member_axis, 2);
  const Values members = unstack(b, b.reshape(parts[0], shape), member_axis);

  const Value cos = unsqueeze(b, cosines, {1});
  const Value sin = unsqueeze(b, sines, {1});
  const Value first = sub(b, mul(b, members[0], cos), mul(b, members[1], sin));
  const Value second = add(b, mul(b, members[0], sin), mul(b, members[1], cos));
  const Value turned = b.reshape(stack(b, {first, second}, member_axis), b.shape(parts[0]));
  return b.concat({turned, parts[1]}, -1);
}

}  // namespace tenon::onnx
