// Operators that combine elements along axes.
#include <cmath>
#include <numeric>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes reduced_axes(Builder& b, const Call& c) {
  const Axes axes = c.read_integers(1, "axes").value_or(Axes{});
  return axes.empty() && !c->flag("noop_with_empty_axes") ? all_axes(b.rank(c[0])) : axes;
}

Value reduced(Builder& b, const Call& c, TenonReduceKind kind, Value x) {
  return b.reduce(kind, x, reduced_axes(b, c), c->flag("keepdims", true));
}

template <TenonReduceKind kKind>
Values reduce_op(Builder& b, const Call& c) {
  return {reduced(b, c, kKind, c[0])};
}

Values reduce_l1(Builder& b, const Call& c) {
  return {reduced(b, c, TENON_REDUCE_SUM, b.unary(TENON_UNARY_ABS, c[0]))};
}

Values reduce_sum_square(Builder& b, const Call& c) {
  return {reduced(b, c, TENON_REDUCE_SUM, mul(b, c[0], c[0]))};
}

// Runs `body` on floats that hold every value of x's type, as near as any do.
Value on_reals(Builder& b, Value x, const std::function<Value(Value)>& body) {
  const Type type = b.type(x);
  return in_float(b, is_float(type) ? x : b.convert(x, TENON_FLOAT64), {type}, body);
}

Values reduce_l2(Builder& b, const Call& c) {
  return {on_reals(b, c[0], [&](Value x) {
    const Value squares = b.unary(TENON_UNARY_SQUARE, x);
    return b.unary(TENON_UNARY_SQRT, reduced(b, c, TENON_REDUCE_SUM, squares));
  })};
}

Values reduce_log_sum(Builder& b, const Call& c) {
  return {on_reals(b, c[0], [&](Value x) {
    return b.unary(TENON_UNARY_LOG, reduced(b, c, TENON_REDUCE_SUM, x));
  })};
}

// What to take off before exponentials so that none overflows: the largest, if that is finite.
Value exponent_shift(Builder& b, Value largest) {
  return select(b, less(b, b.unary(TENON_UNARY_ABS, largest), kInfinity), largest, 0);
}

Value shifted_exp(Builder& b, Value x, Value shift) {
  return b.unary(TENON_UNARY_EXP, sub(b, x, shift));
}

Values reduce_log_sum_exp(Builder& b, const Call& c) {
  return {on_reals(b, c[0], [&](Value x) {
    const Value shift = exponent_shift(b, b.reduce(TENON_REDUCE_MAX, x, reduced_axes(b, c), true));
    const Value sum = reduced(b, c, TENON_REDUCE_SUM, shifted_exp(b, x, shift));
    return add(b, b.unary(TENON_UNARY_LOG, sum), b.reshape(shift, b.shape(sum)));
  })};
}

// Each round doubles the stretch that an element has combined. No one shift suits a whole axis.
Values log_cumulative_sum_exp(Builder& b, const Call& c) {
  Value y = c[0];
  const int64_t axis = c->integer("axis", 0);
  const int64_t size = b.dim(y, axis);
  for (int64_t done = 1; done < size; done += std::min(done, size - done)) {
    const Value earlier = slice_axis(b, y, axis, 0, size - done);
    const Value later = slice_axis(b, y, axis, done, size - done);
    const Value shift = exponent_shift(b, max(b, earlier, later));
    const Value sum = add(b, shifted_exp(b, earlier, shift), shifted_exp(b, later, shift));
    y = b.concat({slice_axis(b, y, axis, 0, done), add(b, b.unary(TENON_UNARY_LOG, sum), shift)},
                 axis);
  }
  return {y};
}

template <TenonReduceKind kKind>
Values cumulate_op(Builder& b, const Call& c) {
  const int axis = Builder::checked_axis(c.read_integer(1), b.rank(c[0]));
  return {b.cumulate(c[0], {kKind, axis, c->flag("exclusive"), c->flag("reverse")})};
}

template <TenonReduceKind kKind>
Values arg_reduce_op(Builder& b, const Call& c) {
  const Value positions = b.arg_reduce(kKind, c[0], c->integer("axis", 0),
                                       c->flag("keepdims", true), c->flag("select_last_index"));
  return {b.convert(positions, TENON_INT64)};
}

Values top_k(Builder& b, const Call& c) {
  const int64_t k = c.opset() < 10 ? c->integer("k") : c.read_integer(1);
  const auto [values, positions] =
      b.top_k(c[0], k, c->integer("axis", -1), !c->flag("largest", true));
  return {values, b.convert(positions, TENON_INT64)};
}

// Applies `body` to x and the one axis that a softmax runs along in that opset.
Value along_rows(Builder& b, Value x, int64_t axis, int64_t opset,
                 const std::function<Value(Value, int64_t)>& body) {
  if (opset >= 13 || Builder::checked_axis(axis, b.rank(x)) == b.rank(x) - 1) return body(x, axis);
  return b.reshape(body(flatten(b, x, axis), 1), b.shape(x));
}

int64_t softmax_axis(const Call& c) { return c->integer("axis", c.opset() < 13 ? 1 : -1); }

template <bool kLogarithm>
Values softmax(Builder& b, const Call& c) {
  return {softmax_in_opset(b, c[0], softmax_axis(c), c.opset(), kLogarithm)};
}

Values hardmax(Builder& b, const Call& c) {
  return {along_rows(b, c[0], softmax_axis(c), c.opset(), [&](Value x, int64_t axis) {
    return one_hot(b, b.arg_reduce(TENON_REDUCE_MAX, x, axis, false), b.dim(x, axis), axis,
                   b.scalar(1, b.type(x)), b.scalar(0, b.type(x)));
  })};
}

// From log-probabilities [N, C, D...], and the node's targets [N, D...] and class weights.
Value likelihood_loss(Builder& b, const Call& c, Value log_probabilities) {
  Value targets = b.convert(c[1], TENON_INT64);
  Value ignored = fill(b, b.shape(targets), 0, TENON_BOOL);
  if (c->has("ignore_index")) {
    ignored = equal(b, targets, b.constant(Shape{c->integer("ignore_index")}, {}));
    targets = select(b, ignored, 0, targets);
  }
  const Value chosen =
      squeeze(b, gather_elements(b, log_probabilities, unsqueeze(b, targets, {1}), 1), Axes{1});
  const Value weights = c.optional(2) ? b.gather(c[2], targets, 0) : b.scalar(1, b.type(chosen));
  const Value losses = select(b, ignored, 0, mul(b, b.unary(TENON_UNARY_NEG, chosen), weights));

  enum class Reduction : uint8_t { kMean, kSum, kNone };
  const auto reduction = c->choice<Reduction>(
      "reduction",
      {{"mean", Reduction::kMean}, {"sum", Reduction::kSum}, {"none", Reduction::kNone}});
  const auto total = [&](Value x) {
    return b.reduce(TENON_REDUCE_SUM, x, all_axes(b.rank(x)), false);
  };
  if (reduction == Reduction::kNone) return losses;
  if (reduction == Reduction::kSum) return total(losses);
  return div(b, total(losses), total(select(b, ignored, 0, weights)));
}

Values negative_log_likelihood(Builder& b, const Call& c) { return {likelihood_loss(b, c, c[0])}; }

Values softmax_cross_entropy(Builder& b, const Call& c) {
  const Value log_probabilities = b.softmax(c[0], 1, {1, 1});
  return {likelihood_loss(b, c, log_probabilities), log_probabilities};
}

constexpr std::string_view kReduce = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kArgReduce = "axis keepdims select_last_index";

constexpr Operator kOperators[] = {
    {"ArgMax", 1, 1, arg_reduce_op<TENON_REDUCE_MAX>, kArgReduce},
    {"ArgMin", 1, 1, arg_reduce_op<TENON_REDUCE_MIN>, kArgReduce},
    {"CumProd", 26, 2, cumulate_op<TENON_REDUCE_PRODUCT>, "exclusive reverse"},
    {"CumSum", 11, 2, cumulate_op<TENON_REDUCE_SUM>, "exclusive reverse"},
    {"Hardmax", 1, 1, hardmax, "axis"},
    {"LogCumSumExp", 29, 1, widened<log_cumulative_sum_exp>, "axis"},
    {"LogSoftmax", 1, 1, softmax<true>, "axis"},
    {"NegativeLogLikelihoodLoss", 12, 3, widened<negative_log_likelihood>,
     "ignore_index reduction"},
    {"ReduceL1", 1, 2, reduce_l1, kReduce},
    {"ReduceL2", 1, 2, reduce_l2, kReduce},
    {"ReduceLogSum", 1, 2, reduce_log_sum, kReduce},
    {"ReduceLogSumExp", 1, 2, reduce_log_sum_exp, kReduce},
    {"ReduceMax", 1, 2, reduce_op<TENON_REDUCE_MAX>, kReduce},
    {"ReduceMean", 1, 2, reduce_op<TENON_REDUCE_MEAN>, kReduce},
    {"ReduceMin", 1, 2, reduce_op<TENON_REDUCE_MIN>, kReduce},
    {"ReduceProd", 1, 2, reduce_op<TENON_REDUCE_PRODUCT>, kReduce},
    {"ReduceSum", 1, 2, reduce_op<TENON_REDUCE_SUM>, kReduce},
    {"ReduceSumSquare", 1, 2, widened<reduce_sum_square>, kReduce},
    {"Softmax", 1, 1, softmax<false>, "axis"},
    {"SoftmaxCrossEntropyLoss", 12, 3, widened<softmax_cross_entropy>, "ignore_index reduction"},
    {"TopK", 1, 2, top_k, "axis k largest sorted"},
};

}  // namespace

Value softmax_in_opset(Builder& b, Value x, int64_t axis, int64_t opset, bool logarithm,
                       const Result& result) {
  return along_rows(b, x, axis, opset, [&](Value rows, int64_t along) {
    return b.softmax(rows, along, {1, logarithm ? 1 : 0}, result);
  });
}

Family reduction_operators() { return kOperators; }

}  // namespace tenon::onnx
