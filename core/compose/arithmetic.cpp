// Constants, and arithmetic that takes several nodes.
#include <algorithm>
#include <cmath>

#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

Value beside(Builder& b, Operand x, Operand other) {
  return x.value ? x.value : b.scalar(x.real, b.encoding(other.value));
}

template <class T>
T only(const std::vector<T>& elements) {
  require(elements.size() == 1, "a range's bounds and step must have one element each");
  return elements[0];
}

// How many of start, start + step... lie short of the limit.
int64_t integer_range_count(int64_t start, int64_t limit, int64_t step) {
  if (step > 0 ? limit <= start : limit >= start) return 0;
  const auto distance = [](int64_t x, int64_t y) {
    return static_cast<uint64_t>(std::max(x, y)) - static_cast<uint64_t>(std::min(x, y));
  };
  const uint64_t count = (distance(start, limit) - 1) / distance(step, 0) + 1;
  require(count <= INT32_MAX, "a range of {} elements is too long", count);
  return static_cast<int64_t>(count);
}

int64_t real_range_count(double start, double limit, double step) {
  const double count = std::ceil((limit - start) / step);
  require(count <= INT32_MAX, "a range of {} elements is too long", count);
  return static_cast<int64_t>(std::max(count, 0.0));
}

}  // namespace

Value integers(Builder& b, const std::vector<int64_t>& elements) {
  return b.constant(elements, {std::ssize(elements)});
}

Value fill(Builder& b, const Shape& shape, double real, const Encoding& encoding) {
  return b.broadcast(b.reshape(b.scalar(real, encoding), Shape(shape.size(), 1)), shape);
}

Value iota(Builder& b, int64_t count, int64_t axis, int rank) {
  Shape shape(rank, 1);
  shape[Builder::checked_axis(axis, rank)] = count;
  const Value ones = fill(b, {count}, 1, TENON_INT64);
  return b.reshape(b.cumulate(ones, {.kind = TENON_REDUCE_SUM, .exclusive = 1}), shape);
}

Value range(Builder& b, Value start, Value limit, Value step) {
  const auto real = [&](Value x) { return only(b.read_reals(x)); };
  const auto whole = [&](Value x) { return only(b.read_integers(x)); };
  require(real(step) != 0, "a range's step must not be zero");
  const Type type = b.type(start);
  if (!is_float(type)) {
    const Value counts = iota(b, integer_range_count(whole(start), whole(limit), whole(step)));
    return b.convert(
        add(b, mul(b, counts, integers(b, {whole(step)})), integers(b, {whole(start)})), type);
  }
  const Value counts = iota(b, real_range_count(real(start), real(limit), real(step)));
  return b.convert(add(b, mul(b, b.convert(counts, TENON_FLOAT64), real(step)), real(start)), type);
}

Value binary(Builder& b, TenonBinaryKind kind, Operand x, Operand y) {
  return b.binary(kind, beside(b, x, y), beside(b, y, x));
}

Value select(Builder& b, Value condition, Operand x, Operand y) {
  return b.select(condition, beside(b, x, y), beside(b, y, x));
}

Value in_float(Builder& b, Value x, const Result& result, const std::function<Value(Value)>& body) {
  Value y = body(b.type(x) == TENON_FLOAT64 ? x : b.convert(x, TENON_FLOAT32));
  if (result.clamp != Clamp{}) y = b.clamp(y, result.clamp);
  return b.convert(y, result.encoding.value_or(b.encoding(x)));
}

Value l2_normalize(Builder& b, Value x, const Axes& axes, float epsilon, const Result& result) {
  return in_float(b, x, result, [&](Value real) {
    const Value sum = b.reduce(TENON_REDUCE_SUM, b.unary(TENON_UNARY_SQUARE, real), axes, true);
    return div(b, real, max(b, b.unary(TENON_UNARY_SQRT, sum), epsilon));
  });
}

Value l2_pool(Builder& b, Value x, const Window& window, const Result& result) {
  return in_float(b, x, result, [&](Value real) {
    const Value squares = b.unary(TENON_UNARY_SQUARE, real);
    return b.unary(TENON_UNARY_SQRT, b.pool(TENON_POOL_AVERAGE, squares, window));
  });
}

Value local_response_normalize(Builder& b, Value x, const LocalResponse& op, const Result& result) {
  require(op.before >= 0 && op.after >= 0, "a normalisation's reach must not be negative");
  const int axis = Builder::checked_axis(op.axis, b.rank(x));
  const int64_t depth = b.dim(x, axis);
  const int64_t before = std::min(op.before, depth);
  const int64_t after = std::min(op.after, depth);
  require(before + after < kMaxPieces, "a normalisation may reach over at most {}", kMaxPieces);
  return in_float(b, x, result, [&](Value real) {
    Shape pad_begin(b.rank(x), 0);
    Shape pad_end(b.rank(x), 0);
    pad_begin[axis] = before;
    pad_end[axis] = after;
    const Value squares = b.pad(b.unary(TENON_UNARY_SQUARE, real), pad_begin, pad_end);
    Value sum = slice_axis(b, squares, axis, 0, depth);
    for (int64_t shift = 1; shift <= before + after; ++shift) {
      sum = add(b, sum, slice_axis(b, squares, axis, shift, depth));
    }
    const Value energy = add(b, mul(b, sum, op.alpha), op.bias);
    return mul(b, real, binary(b, TENON_BINARY_POW, energy, -op.beta));
  });
}

}  // namespace tenon::compose
