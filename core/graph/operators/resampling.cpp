// POOL, ARG_MAX_POOL, UNPOOL and RESIZE.
#include <algorithm>
#include <utility>

#include "core/graph/operators/schema.hpp"
#include "core/graph/operators/window.hpp"

namespace tenon {

using namespace graph;

namespace {

// Whether every position of the window has a tap on the input.
bool always_meets_input(const TenonWindow& window, int axis, int64_t input, int64_t output) {
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t first = -window.pad_begin[axis];
  if (output == 0) return true;
  if (first + (window.size[axis] - 1) * dilation < 0) return false;
  if (first + (output - 1) * stride >= input) return false;
  // Taps farther apart than the input is long can straddle it. Their offsets repeat, and no more
  // than `input` distinct ones can hit.
  for (int64_t i = 0; dilation > input && i < std::min(output, input + 1); ++i) {
    if (((first + i * stride) % dilation + dilation) % dilation >= input) return false;
  }
  return true;
}

void check_tap_count(const Window& window) {
  require(element_count(window.size) <= kMaxDimension, "the window {} has more than {} taps",
          window.size, kMaxDimension);
}

PlacedWindow place_pool(const GraphTensor& x, const Window& window) {
  require(x.type() != TENON_BOOL, "cannot pool {}", x);
  PlacedWindow placed = place_window(x, window, window.size);
  check_tap_count(window);
  for (int axis = 0; axis < spatial_rank(x); ++axis) {
    require(always_meets_input(placed.window, axis, x.shape[axis + 1], placed.output[axis + 1]),
            "a pooling window lies wholly in the padding of {}", x);
  }
  return placed;
}

void check(const Resampling& axis, const GraphTensor& x, int64_t input_size) {
  require(axis.taps >= 1 && axis.sources.size() % axis.taps == 0,
          "{} resize sources do not make rows of {} taps", axis.sources.size(), axis.taps);
  require(axis.weights.empty() ? axis.taps == 1 || axis.sources.empty()
                               : axis.weights.size() == axis.sources.size(),
          "a resize has {} weights for {} sources", axis.weights.size(), axis.sources.size());
  for (const int32_t source : axis.sources) {
    require(source >= 0 && source < input_size, "resize source {} is outside {}", source, x);
  }
}

bool changes_nothing(const Resampling& axis, int64_t input_size) {
  if (std::ssize(axis.sources) != input_size * axis.taps) return false;
  for (int64_t i = 0; i < input_size; ++i) {
    float own_weight = 0;
    for (int64_t tap = i * axis.taps; tap < (i + 1) * axis.taps; ++tap) {
      const float weight = axis.weights.empty() ? 1 : axis.weights[tap];
      if (axis.sources[tap] != i && weight != 0) return false;
      own_weight += weight;
    }
    if (own_weight != 1) return false;
  }
  return true;
}

}  // namespace

Value Builder::pool(TenonPoolKind kind, Value x, const Window& window, const Result& result) {
  const GraphTensor& in = state_->tensor(x);
  const Storage storage(result, in);
  auto [placed, shape] = place_pool(in, window);
  if (shape == in.shape && element_count(window.size) == 1) {
    return store(*state_, x, storage.encoding, storage.clamp);
  }

  Operation pooling = operation(TENON_OP_POOL, TenonPool{placed, kind}, storage.clamp);
  if (kind == TENON_POOL_MAX) {
    if (!is_activation_codes(in.encoding)) x = real(*state_, x);
  } else if (is_activation_codes(in.encoding) && is_activation_codes(storage.encoding)) {
    return emit(*state_, pooling, {x}, {storage.encoding, std::move(shape)});
  } else {
    x = floats(*state_, x, "an average's input");
  }
  // The clamp waits for the conversion, if there is one, so that its bounds are rounded once.
  const Clamp later = encoding(x) == storage.encoding ? Clamp{} : std::exchange(pooling.clamp, {});
  const Value y = emit(*state_, pooling, {x}, {encoding(x), std::move(shape)});
  return store(*state_, y, storage.encoding, later);
}

std::array<Value, 2> Builder::arg_max_pool(Value x, const Window& window) {
  x = movable(*state_, x);
  const auto [placed, shape] = place_pool(state_->tensor(x), window);
  return emit_all<2>(*state_, operation(TENON_OP_ARG_MAX_POOL, placed), {x},
                     {{{encoding(x), shape}, {TENON_INT32, shape}}});
}

Value Builder::unpool(Value values, Value positions, const Window& window) {
  values = movable(*state_, values);
  const GraphTensor& in = state_->tensor(values);
  require(shape(positions) == in.shape, "the positions {} must have the shape of {}",
          state_->tensor(positions), in);
  auto [placed, output] = place_transposed_window(in, window, window.size);
  check_tap_count(window);
  return emit(*state_, operation(TENON_OP_UNPOOL, placed),
              {values, convert(positions, TENON_INT32)}, {in.encoding, std::move(output)});
}

Value Builder::resize(Value x, std::span<const Resampling> axes) {
  const GraphTensor& in = state_->tensor(x);
  require(std::ssize(axes) == spatial_rank(in), "a resize of {} needs {} axes, but has {}", in,
          spatial_rank(in), axes.size());
  bool is_identity = true;
  bool interpolates = false;
  for (size_t i = 0; i < axes.size(); ++i) {
    check(axes[i], in, in.shape[i + 1]);
    is_identity = is_identity && changes_nothing(axes[i], in.shape[i + 1]);
    interpolates = interpolates || !axes[i].weights.empty();
  }
  if (is_identity) return x;

  const bool is_direct = interpolates ? is_float(in.type()) || is_activation_codes(in.encoding)
                                      : !is_per_axis(in.encoding);
  Values inputs{is_direct ? x : convert(x, TENON_FLOAT32)};
  Form output{encoding(inputs[0]), in.shape};
  for (size_t i = 0; i < axes.size(); ++i) {
    const Shape table{std::ssize(axes[i].sources) / axes[i].taps, axes[i].taps};
    output.shape[i + 1] = table[0];
    inputs.push_back(constant(axes[i].sources, table));
    inputs.push_back(axes[i].weights.empty() ? Value{} : constant(axes[i].weights, table));
  }
  const Value y = state_->add_node({TENON_OP_RESIZE}, inputs, {&output, 1});
  return is_per_axis(in.encoding) ? y : convert(y, in.encoding);
}

}  // namespace tenon
