// Operators that work along whole axes: REDUCE, ARG_REDUCE, SOFTMAX, NORMALIZE, CUMULATE and TOP_K.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

bool is_extreme(TenonReduceKind kind) {
  return kind == TENON_REDUCE_MAX || kind == TENON_REDUCE_MIN;
}

// The order that moves one axis to the end.
Axes axis_last(int64_t axis, int rank) {
  Axes order = identity_order(rank);
  const auto moved = order.begin() + Builder::checked_axis(axis, rank);
  std::rotate(moved, moved + 1, order.end());
  return order;
}

Shape without_axes(const Shape& shape, uint32_t axes) {
  Shape rest;
  for (size_t i = 0; i < shape.size(); ++i) {
    if ((axes >> i & 1) == 0) rest.push_back(shape[i]);
  }
  return rest;
}

// The least or greatest value of a type.
Value limit(Builder& builder, const Encoding& encoding, bool greatest) {
  const Type type = encoding.type;
  if (is_float(type) || !is_plain(encoding)) {
    return builder.scalar(greatest ? HUGE_VAL : -HUGE_VAL, encoding);
  }
  const uint64_t sign = is_signed_integer(type) ? uint64_t{1} << (bit_width(type) - 1) : 0;
  return builder.convert(builder.constant<uint64_t>({greatest ? ~sign : sign}, {}), type);
}

Value reduction_of_nothing(Builder& builder, TenonReduceKind kind, const Encoding& encoding) {
  if (is_extreme(kind)) return limit(builder, encoding, kind == TENON_REDUCE_MIN);
  if (kind == TENON_REDUCE_MEAN && is_float(encoding.type)) {
    return builder.scalar(std::numeric_limits<double>::quiet_NaN(), encoding);
  }
  return builder.scalar(kind == TENON_REDUCE_PRODUCT ? 1 : 0, encoding);
}

}  // namespace

Value Builder::reduce(TenonReduceKind kind, Value x, const Axes& axes, bool keep_axes,
                      const Result& result) {
  const GraphTensor& in = state_->tensor(x);
  const Storage storage(result, in);
  require(in.type() != TENON_BOOL || is_extreme(kind), "{} has only a maximum and a minimum", in);
  TenonReduce attributes{kind, 0};
  Shape kept = in.shape;
  for (const int64_t given : axes) {
    const int axis = checked_axis(given, in.rank());
    attributes.axes |= 1U << axis;
    kept[axis] = 1;
  }

  Value y = x;
  if (kept != in.shape) {
    const bool requantizes = kind <= TENON_REDUCE_MEAN && is_activation_codes(in.encoding) &&
                             is_activation_codes(storage.encoding);
    if (!requantizes && !(is_extreme(kind) && is_activation_codes(in.encoding)))
      x = real(*state_, x);
    const Encoding& direct = requantizes ? storage.encoding : encoding(x);
    y = in.count() == 0
            ? broadcast(reduction_of_nothing(*this, kind, direct), kept)
            : emit(*state_, operation(TENON_OP_REDUCE, attributes), {x}, {direct, kept});
  }
  y = store(*state_, y, storage.encoding, storage.clamp);
  return keep_axes ? y : reshape(y, without_axes(kept, attributes.axes));
}

Value Builder::arg_reduce(TenonReduceKind kind, Value x, int64_t axis, bool keep_axis, bool last) {
  x = movable(*state_, x);
  const GraphTensor& in = state_->tensor(x);
  const TenonArgReduce attributes{kind, checked_axis(axis, in.rank()), last ? 1 : 0};
  require(is_extreme(kind), "only a maximum or a minimum has a position");
  require(in.shape[attributes.axis] > 0, "axis {} of {} is empty, so has no extreme", axis, in);
  Shape kept = in.shape;
  kept[attributes.axis] = 1;
  const Value y =
      emit(*state_, operation(TENON_OP_ARG_REDUCE, attributes), {x}, {TENON_INT32, kept});
  return keep_axis ? y : reshape(y, without_axes(kept, 1U << attributes.axis));
}

Value Builder::softmax(Value x, int64_t axis, const TenonSoftmax& op, const Result& result) {
  const Storage storage(result, state_->tensor(x));
  require(std::isfinite(op.beta), "the softmax's beta {} is not finite", op.beta);
  const bool on_codes =
      is_activation_codes(encoding(x)) && is_activation_codes(storage.encoding) && op.beta > 0;
  const Axes order = axis_last(axis, rank(x));
  x = transpose(on_codes ? x : floats(*state_, x, "a softmax's input"), order);
  const TenonSoftmax attributes{op.beta, op.logarithm != 0 ? 1 : 0};
  const Value y = emit(*state_, operation(TENON_OP_SOFTMAX, attributes), {x},
                       {on_codes ? storage.encoding : encoding(x), shape(x)});
  return store(*state_, transpose(y, inverse(order)), storage.encoding, storage.clamp);
}

Value Builder::normalize(Value x, Value scale, Value bias, const TenonNormalize& op) {
  const GraphTensor& in = state_->tensor(x);
  const int64_t channels = dim(x, -1);
  require(op.epsilon >= 0, "the normalisation's epsilon {} is negative", op.epsilon);
  x = floats(*state_, x, "a normalisation's input");
  const auto operand = [&](Value given, std::string_view role) {
    if (!given) return given;
    return per_channel(*state_, convert(floats(*state_, given, role), type(x)), channels, role);
  };
  const TenonNormalize attributes{op.epsilon, op.centred != 0 ? 1 : 0};
  return emit(*state_, operation(TENON_OP_NORMALIZE, attributes),
              {x, operand(scale, "the scale"), operand(bias, "the bias")}, {type(x), in.shape});
}

Value Builder::cumulate(Value x, const TenonCumulate& op) {
  x = real(*state_, x);
  const GraphTensor& in = state_->tensor(x);
  require(op.kind == TENON_REDUCE_SUM || op.kind == TENON_REDUCE_PRODUCT,
          "only sums and products accumulate");
  require(in.type() != TENON_BOOL, "cannot accumulate {}", in);
  const TenonCumulate attributes{op.kind, checked_axis(op.axis, in.rank()),
                                 op.exclusive != 0 ? 1 : 0, op.reverse != 0 ? 1 : 0};
  return emit(*state_, operation(TENON_OP_CUMULATE, attributes), {x}, in);
}

std::array<Value, 2> Builder::top_k(Value x, int64_t k, int64_t axis, bool smallest) {
  require(k >= 0 && k <= dim(x, axis), "cannot take the best {} along axis {} of {}", k, axis,
          state_->tensor(x));
  const Axes order = axis_last(axis, rank(x));
  x = transpose(movable(*state_, x), order);
  Shape best = shape(x);
  best.back() = k;
  const TenonTopK attributes{static_cast<int32_t>(k), smallest ? 1 : 0};
  const auto [values, positions] = emit_all<2>(*state_, operation(TENON_OP_TOP_K, attributes), {x},
                                               {{{encoding(x), best}, {TENON_INT32, best}}});
  return {transpose(values, inverse(order)), transpose(positions, inverse(order))};
}

}  // namespace tenon
