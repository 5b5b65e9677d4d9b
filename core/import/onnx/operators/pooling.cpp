// Pooling and unpooling.
#include <numeric>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

Window pool_window(Builder& b, const Call& c, Value x) {
  return window_over(c, c->integers("kernel_shape"), spatial_sizes(b.shape(x)));
}

// With "ceil_mode", how much more to pad each axis' end so that a last, partial window fits. It
// must start before the node's own pads at that end.
Shape overhang(Builder& b, const Call& c, Value x, const Window& window) {
  Shape more(window.size.size(), 0);
  for (size_t i = 0; i < more.size() && c->flag("ceil_mode"); ++i) {
    const int64_t filled = b.shape(x)[i + 1] + window.pad_begin[i];
    const int64_t room = filled + window.pad_end[i] - window_extent(window, i);
    const int64_t stride = window.stride[i];
    const int64_t missing = ((-room % stride) + stride) % stride;
    if (room + missing < filled) more[i] = missing;
  }
  return more;
}

Window extended(Window window, const Shape& more) {
  for (size_t i = 0; i < more.size(); ++i) window.pad_end[i] += more[i];
  return window;
}

Window whole_window(Builder& b, const Call& c, Value x) {
  const Window window = pool_window(b, c, x);
  return extended(window, overhang(b, c, x, window));
}

// From positions within windows, to ONNX's: flat positions in the channels-first input.
Value flat_positions(Builder& b, const Call& c, Value x, const Window& window, Value positions) {
  const int rank = b.rank(x);
  const Shape input = spatial_sizes(b.shape(x));
  const Shape& output = b.shape(positions);
  const auto times = [&](Value v, int64_t n) { return mul(b, v, integers(b, {n})); };
  const Value planes =
      add(b, times(iota(b, output[0], 0, rank), output.back()), iota(b, output.back(), -1, rank));
  // Where each window starts in its plane, and how far from there each of its taps is.
  Value starts = integers(b, {0});
  Value taps = starts;
  for (int i = 0; i < rank - 2; ++i) {
    const int64_t stride = c->flag("storage_order") ? size_between(input, 0, i)
                                                    : size_between(input, i + 1, input.size());
    const Value start = sub(b, times(iota(b, output[i + 1], i + 1, rank), window.stride[i]),
                            integers(b, {window.pad_begin[i]}));
    const Value tap = times(iota(b, window.size[i], i, rank - 2), window.dilation[i]);
    starts = add(b, starts, times(start, stride));
    taps = add(b, taps, times(tap, stride));
  }
  // Fast backends add in 32 bits.
  const Type type = element_count(b.shape(x)) <= INT32_MAX ? TENON_INT32 : TENON_INT64;
  Value flat = b.gather(b.convert(b.reshape(taps, {-1}), type), positions, 0);
  flat = add(b, flat, b.convert(starts, type));
  flat = add(b, flat, b.convert(times(planes, element_count(input)), type));
  return b.convert(flat, TENON_INT64);
}

Values max_pool(Builder& b, const Call& c) {
  const Value x = channels_last(b, c[0]);
  const Window window = whole_window(b, c, x);
  if (!c.wants(1)) return {channels_first(b, b.pool(TENON_POOL_MAX, x, window))};
  const auto [maxima, positions] = b.arg_max_pool(x, window);
  return {channels_first(b, maxima), channels_first(b, flat_positions(b, c, x, window, positions))};
}

Values max_unpool(Builder& b, const Call& c) {
  Shape shape = b.shape(c[0]);
  const Window window = pool_window(b, c, channels_last(b, c[0]));
  for (size_t i = 0; i < window.size.size(); ++i) {
    shape[i + 2] = (shape[i + 2] - 1) * window.stride[i] + window.size[i] - window.pad_begin[i] -
                   window.pad_end[i];
  }
  shape = c.read_integers(2).value_or(shape);
  const int64_t count = element_count(b.shape(c[0]));
  const Value zeros = fill(b, {element_count(shape)}, 0, b.type(c[0]));
  return {
      b.reshape(b.scatter_nd(zeros, b.reshape(c[1], {count, 1}), b.reshape(c[0], {count})), shape)};
}

Values average_pool_op(Builder& b, const Call& c) {
  return {channels_first(b, average_pool(b, c, channels_last(b, c[0]), {}))};
}

template <TenonReduceKind kKind>
Values global_pool_op(Builder& b, const Call& c) {
  return {channels_first(b, global_pool(b, kKind, channels_last(b, c[0])))};
}

// The p-norm of each of the sets that `sum` adds up in a channels-last tensor.
Value norms(Builder& b, const Call& c, const std::function<Value(Value)>& sum) {
  const auto p = static_cast<double>(c->integer("p", 2));
  require(p > 0, "'p' must be positive");
  const Value x = channels_last(b, c[0]);
  if (p == 2) {
    return channels_first(b, b.unary(TENON_UNARY_SQRT, sum(b.unary(TENON_UNARY_SQUARE, x))));
  }
  const Value powers = binary(b, TENON_BINARY_POW, b.unary(TENON_UNARY_ABS, x), p);
  return channels_first(b, binary(b, TENON_BINARY_POW, sum(powers), 1 / p));
}

Values lp_pool(Builder& b, const Call& c) {
  return {norms(b, c, [&](Value x) {
    Window window = whole_window(b, c, x);
    const Value padded = apply_pads(b, x, window);
    return mul(b, b.pool(TENON_POOL_AVERAGE, padded, window),
               static_cast<double>(element_count(window.size)));
  })};
}

Values global_lp_pool(Builder& b, const Call& c) {
  return {norms(b, c, [&](Value x) { return global_pool(b, TENON_REDUCE_SUM, x); })};
}

constexpr Operator kOperators[] = {
    {"AveragePool", 7, 1, average_pool_op,
     "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"GlobalAveragePool", 1, 1, global_pool_op<TENON_REDUCE_MEAN>},
    {"GlobalLpPool", 2, 1, widened<global_lp_pool>, "p"},
    {"GlobalMaxPool", 1, 1, global_pool_op<TENON_REDUCE_MAX>},
    {"LpPool", 2, 1, widened<lp_pool>, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
    {"MaxPool", 1, 1, max_pool,
     "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"MaxUnpool", 9, 3, max_unpool, "kernel_shape pads strides"},
};

}  // namespace

Value average_pool(Builder& b, const Call& c, Value x, const Result& result) {
  Window window = pool_window(b, c, x);
  const Shape more = overhang(b, c, x, window);
  if (c->flag("count_include_pad")) {
    // An overhang does not count in PyTorch, whose exports these are, nor in ONNX Runtime. It does
    // in ONNX's reference, and dilated windows have no source to settle which is meant.
    require(more == Shape(more.size(), 0) || window.dilation == Shape(more.size(), 1),
            "dilated windows that count pads and overhang them are not supported");
    x = apply_pads(b, x, window);
  }
  return b.pool(TENON_POOL_AVERAGE, x, extended(window, more), result);
}

Value global_pool(Builder& b, TenonReduceKind kind, Value x, const Result& result) {
  require(b.rank(x) >= 2, "the input must have a batch axis and a channel axis");
  Axes axes(b.rank(x) - 2);
  std::iota(axes.begin(), axes.end(), 1);
  return b.reduce(kind, x, axes, true, result);
}

Family pooling_operators() { return kOperators; }

}  // namespace tenon::onnx
