// Elementwise operators, pooling, resizing and reductions.
#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

Value spatial_tensor(Sketch& sketch) {
  const int rank = sketch.pick({3, 4, 4, 4, 5});
  return sketch.input(sketch.shape(rank, rank == 5 ? 4 : 12));
}

}  // namespace

Values unary(Sketch& sketch, TenonUnaryKind kind) {
  const Shape shape = sketch.chance() ? sketch.shape(2) : Shape{300};
  const float reach = sketch.pick({0.01F, 1.0F, 12.0F});
  const Value x = sketch.is_quantized() ? sketch.input(shape) : sketch.input(shape, -reach, reach);
  return Values{sketch.builder.unary({kind, 0.3F, 0.4F}, x, sketch.result())};
}

Values binary(Sketch& sketch, TenonBinaryKind kind) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(0, 5)), 9);
  Value a = sketch.input(sketch.chance(0.8F) ? shape : broadcastable(sketch, shape));
  const Shape other = broadcastable(sketch, shape);
  Value b = sketch.chance(0.1F) ? a : sketch.operand(other, sketch.encoding());
  if (sketch.chance()) std::swap(a, b);
  if (kind >= TENON_BINARY_EQUAL) return Values{sketch.builder.binary(kind, a, b)};
  return Values{sketch.builder.binary(kind, a, b, sketch.result())};
}

Values elementwise_chain(Sketch& sketch) {
  Value x = any_tensor(sketch);
  for (int64_t links = sketch.integer(2, 7); links > 0; --links) {
    x = follow(sketch, x);
    if (!sketch.chance(0.3F)) continue;
    const Value gate = sketch.input(broadcastable(sketch, sketch.builder.shape(x)));
    x = sketch.builder.binary(TENON_BINARY_MUL, x, gate, sketch.result());
  }
  return Values{x};
}

Values integer_chain(Sketch& sketch) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 4)));
  Value x = sketch.builder.convert(
      sketch.input(shape, sketch.pick({TENON_INT32, TENON_INT8, TENON_UINT8})), TENON_INT32);
  for (int i = 0; i < 2; ++i) {
    Value other = sketch.operand(broadcastable(sketch, shape), TENON_INT32);
    if (sketch.chance()) std::swap(x, other);
    x = sketch.builder.binary(sketch.pick({TENON_BINARY_ADD, TENON_BINARY_SUB, TENON_BINARY_MUL}),
                              x, other);
  }
  return Values{sketch.chance() ? x : sketch.builder.convert(x, TENON_FLOAT32)};
}

Values selection(Sketch& sketch) {
  const Shape shape = sketch.shape(static_cast<int>(sketch.integer(1, 5)));
  const Value condition = sketch.input(broadcastable(sketch, shape), TENON_BOOL);
  Value a =
      follow(sketch, sketch.input(sketch.chance(0.8F) ? shape : broadcastable(sketch, shape)));
  Value b = sketch.operand(broadcastable(sketch, shape), sketch.builder.encoding(a));
  if (sketch.chance()) std::swap(a, b);
  return Values{sketch.builder.select(condition, a, b)};
}

Values requantization(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  const Type type = sketch.pick({TENON_INT8, TENON_UINT8, TENON_INT16});
  const float scale = sketch.pick({1e-10F, 0.004F, 0x1p-6F, 4.6F, 300.0F});
  const Encoding codes(type, scale, static_cast<int32_t>(sketch.integer(0, 100)));
  return Values{sketch.builder.convert(
      x, sketch.is_quantized() && sketch.chance(0.3F) ? TENON_FLOAT32 : codes)};
}

Values pooling(Sketch& sketch) {
  return Values{follow(sketch, pool(sketch, spatial_tensor(sketch)))};
}

Values pooled_positions(Sketch& sketch) {
  const Value x = spatial_tensor(sketch);
  const Window window = random_window(sketch, sketch.builder.shape(x), 3);
  const auto [maxima, positions] = sketch.builder.arg_max_pool(x, window);
  return Values{maxima, positions, sketch.builder.unpool(maxima, positions, window)};
}

Values resizing(Sketch& sketch) {
  return Values{follow(sketch, resize(sketch, spatial_tensor(sketch)))};
}

Values reduction(Sketch& sketch) {
  const Value x = sketch.input(sketch.shape(static_cast<int>(sketch.integer(1, 4)), 20));
  Axes axes;
  for (int axis = 0; axis < sketch.builder.rank(x); ++axis) {
    if (sketch.chance()) axes.push_back(axis);
  }
  const auto kind = static_cast<TenonReduceKind>(sketch.integer(0, TENON_REDUCE_MIN));
  const Result result = kind <= TENON_REDUCE_MEAN
                            ? Result{sketch.encoding(kind == TENON_REDUCE_SUM ? 40 : 2)}
                            : Result{};
  return Values{sketch.builder.reduce(kind, x, axes, sketch.chance(), result)};
}

Values reduced_positions(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  const int64_t axis = sketch.chance() ? -1 : sketch.integer(0, sketch.builder.rank(x) - 1);
  const auto kind = sketch.pick({TENON_REDUCE_MAX, TENON_REDUCE_MIN});
  const Value positions = sketch.builder.arg_reduce(kind, x, axis, true, sketch.chance());
  return Values{sketch.chance() ? positions : sketch.builder.convert(positions, TENON_INT64)};
}

Values softmax(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  const TenonSoftmax op{sketch.pick({1.0F, 7.0F}), sketch.chance(0.3F) ? 1 : 0};
  return Values{sketch.builder.softmax(x, -1, op, {sketch.encoding(op.logarithm != 0 ? 8 : 0.5F)})};
}

Values normalization(Sketch& sketch) {
  const Value x = any_tensor(sketch);
  const auto optional = [&] {
    return sketch.chance() ? sketch.operand({sketch.builder.dim(x, -1)}, sketch.type) : Value();
  };
  const Value scale = optional();
  const Value bias = optional();
  return Values{sketch.builder.normalize(x, scale, bias, {1e-3F, sketch.chance() ? 1 : 0})};
}

}  // namespace tenon::conformance::drawings
