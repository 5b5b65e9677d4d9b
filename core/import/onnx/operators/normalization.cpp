// Normalisations. All of them compute in float32 at least.
#include <numeric>

#include "core/import/onnx/operators/quantization.hpp"
#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

Axes axes_from(int first, int rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

struct Moments {
  Value mean;
  Value variance;
};

// Keeps the axes.
Moments moments(Builder& b, Value x, const Axes& axes, bool centred = true) {
  const Value mean = b.reduce(TENON_REDUCE_MEAN, x, axes, true);
  const Value squares = b.unary(TENON_UNARY_SQUARE, centred ? sub(b, x, mean) : x);
  return {mean, b.reduce(TENON_REDUCE_MEAN, squares, axes, true)};
}

float epsilon_of(const Call& c) { return c->real("epsilon", 1e-5F); }

Values batch_normalization(Builder& b, const Call& c) {
  const Value x = c[0];
  const int rank = b.rank(x);
  const auto parameter = [&](size_t input) { return b.convert(c[input], b.type(x)); };
  Moments used{parameter(3), parameter(4)};
  Values outputs(1);
  if (c->flag("training_mode")) {
    require(rank >= 2, "the input must have a channel axis");
    Axes axes = axes_from(1, rank);
    axes[0] = 0;
    const Moments batch = moments(b, x, axes);
    const float momentum = c->real("momentum", 0.9F);
    for (const auto moment : {&Moments::mean, &Moments::variance}) {
      const Value running = used.*moment;
      used.*moment = b.reshape(batch.*moment, b.shape(running));
      outputs.push_back(add(b, mul(b, running, momentum), mul(b, used.*moment, 1 - momentum)));
    }
  }
  const Value deviation = b.unary(TENON_UNARY_SQRT, add(b, used.variance, epsilon_of(c)));
  const Value scale = div(b, parameter(1), deviation);
  const Value shift = sub(b, parameter(2), mul(b, used.mean, scale));
  // Without "spatial", parameters have the shape of one batch entry already.
  const auto aligned = [&](Value p) { return b.rank(p) == 1 ? per_channel(b, p, rank) : p; };
  outputs[0] = add(b, mul(b, x, aligned(scale)), aligned(shift));
  return outputs;
}

// Normalises each of a batch entry's `groups` runs of channels, then scales and shifts.
Value normalize_groups(Builder& b, const Call& c, int64_t groups) {
  const Shape& shape = b.shape(c[0]);
  const int64_t channels = exact_quotient(b.dim(c[0], 1), groups);
  const int64_t row = size_product(channels, size_between(shape, 2, shape.size()));
  const Value rows =
      b.normalize(b.reshape(c[0], {shape[0], groups, row}), {}, {}, {epsilon_of(c), 1});
  // Opset 18's GroupNormalization has one scale and bias for each group.
  const Value y = b.dim(c[1], 0) == shape[1] ? b.reshape(rows, shape) : rows;
  const Value scaled = mul(b, y, per_channel(b, c[1], b.rank(y)));
  return b.reshape(add(b, scaled, per_channel(b, c[2], b.rank(y))), shape);
}

Values instance_normalization(Builder& b, const Call& c) {
  return {normalize_groups(b, c, b.dim(c[0], 1))};
}

Values group_normalization(Builder& b, const Call& c) {
  return {normalize_groups(b, c, c->integer("num_groups"))};
}

// Over the axes from `axis` on. The scale and bias broadcast to x.
Value normalize_trailing(Builder& b, Value x, int axis, Value scale, Value bias,
                         const TenonNormalize& op) {
  const Shape& shape = b.shape(x);
  const Shape trailing(shape.begin() + axis, shape.end());
  Shape rows(shape.begin(), shape.begin() + axis);
  rows.push_back(element_count(trailing));
  const auto fits = [&](Value p) { return !p || b.shape(p) == trailing; };
  const auto flat = [&](Value p) { return p ? b.reshape(p, {rows.back()}) : p; };
  if (fits(scale) && fits(bias)) {
    return b.reshape(b.normalize(b.reshape(x, rows), flat(scale), flat(bias), op), shape);
  }
  const Value y = mul(b, b.reshape(b.normalize(b.reshape(x, rows), {}, {}, op), shape), scale);
  return bias ? add(b, y, bias) : y;
}

template <bool kCentred>
Values layer_normalization(Builder& b, const Call& narrow) {
  const Call c = narrow.widened();
  const Value x = c[0];
  const int axis = Builder::checked_axis(c->integer("axis", -1), b.rank(x));
  const auto parameter = [&](Value p) { return p ? b.convert(p, b.type(x)) : p; };
  const Value y = normalize_trailing(b, x, axis, parameter(c[1]), parameter(c.optional(2)),
                                     {epsilon_of(c), kCentred});
  Values outputs{b.convert(y, b.type(narrow[1]))};
  if (c.output_count() == 1) return outputs;
  const Type stash = c->type("stash_type", TENON_FLOAT32);
  const auto [mean, variance] = moments(b, x, axes_from(axis, b.rank(x)), kCentred);
  if (kCentred) outputs.push_back(b.convert(mean, stash));
  outputs.push_back(b.convert(b.unary(TENON_UNARY_RSQRT, add(b, variance, epsilon_of(c))), stash));
  return outputs;
}

// Takes x, a residual, a scale, a shift if centred, and a bias for x. Its last output is their sum.
template <bool kCentred>
Values skip_layer_normalization(Builder& b, const Call& c) {
  const Value bias = c.optional(kCentred ? 4 : 3);
  const Value sum = add(b, bias ? add(b, c[0], bias) : c[0], c[1]);
  const Value shift = kCentred ? c.optional(3) : Value{};
  return {b.normalize(sum, c[2], shift, {c->real("epsilon", 1e-12F), kCentred}), {}, {}, sum};
}

// BERT's embeddings. The first two inputs are the words and their segments, and the next three
// their tables and that of positions. `real` gives the floats for all of an input or for some of
// its rows.
Values embed(Builder& b, const Call& c, Value positions,
             const std::function<Value(size_t input, Value elements)>& real) {
  enum : uint8_t {
    kWords,
    kSegments,
    kWordTable,
    kPositionTable,
    kSegmentTable,
    kScale,
    kShift,
    kMask
  };
  require_rank(b.shape(c[kWords]), 2, "the words");
  const auto rows = [&](size_t table, Value indices) {
    return real(table, b.gather(c[table], indices, 0));
  };
  Value sum = add(b, rows(kWordTable, c[kWords]),
                  rows(kPositionTable, positions ? positions : iota(b, b.dim(c[kWords], 1))));
  if (c.optional(kSegments)) sum = add(b, sum, rows(kSegmentTable, c[kSegments]));
  const Value y = b.normalize(sum, real(kScale, c[kScale]), real(kShift, c[kShift]),
                              {c->real("epsilon", 1e-12F), 1});
  const Value mask = c.optional(kMask) ? c[kMask] : fill(b, b.shape(c[kWords]), 0, TENON_INT32);
  const Value unmasked = b.convert(equal(b, mask, 1), TENON_INT32);
  return {y, b.reduce(TENON_REDUCE_SUM, unmasked, {1}, false), sum};
}

Values embed_layer_normalization(Builder& b, const Call& c) {
  return embed(b, c, c.optional(8), [](size_t /*input*/, Value elements) { return elements; });
}

// Each of the five quantised inputs has its scale 6 inputs on, and its zero point 11.
Values quantized_embed_layer_normalization(Builder& b, const Call& c) {
  return embed(b, c, {}, [&](size_t input, Value codes) {
    return dequantize(b, codes, {c[input + 6], c[input + 11]});
  });
}

Values mean_variance_normalization(Builder& b, const Call& c) {
  const Axes axes = c->integers("axes", Axes{0, 2, 3});
  const auto [mean, variance] = moments(b, c[0], axes.empty() ? axes_from(0, b.rank(c[0])) : axes);
  const Value deviation = add(b, b.unary(TENON_UNARY_SQRT, variance), c->real("epsilon", 1e-9F));
  return {div(b, sub(b, c[0], mean), deviation)};
}

Values lp_normalization(Builder& b, const Call& c) {
  const Axes axes{c->integer("axis", -1)};
  const int64_t p = c->integer("p", 2);
  require(p == 1 || p == 2, "'p' must be 1 or 2");
  const auto divided = [&](Value x, Value norm) {
    return div(b, x, select(b, equal(b, norm, 0), 1, norm));
  };
  // Dividing by the largest first keeps the sum from overflowing.
  const Value largest = b.reduce(TENON_REDUCE_MAX, b.unary(TENON_UNARY_ABS, c[0]), axes, true);
  const Value x = divided(c[0], largest);
  const Value powers = b.unary(p == 1 ? TENON_UNARY_ABS : TENON_UNARY_SQUARE, x);
  const Value sum = b.reduce(TENON_REDUCE_SUM, powers, axes, true);
  return {divided(x, p == 1 ? sum : b.unary(TENON_UNARY_SQRT, sum))};
}

Values local_response(Builder& b, const Call& c) {
  const int64_t size = c->integer("size");
  require(size > 0, "'size' must be positive");
  const LocalResponse op{(size - 1) / 2, size / 2, c->real("bias", 1),
                         c->real("alpha", 1e-4F) / static_cast<float>(size),
                         c->real("beta", 0.75F)};
  return {channels_first(b, local_response_normalize(b, channels_last(b, c[0]), op))};
}

constexpr std::string_view kLayer = "axis epsilon stash_type";

constexpr Operator kOperators[] = {
    {"BatchNormalization", 7, 5, widened<batch_normalization>,
     "epsilon momentum spatial training_mode"},
    {"GroupNormalization", 18, 3, widened<group_normalization>, "epsilon num_groups stash_type"},
    {"InstanceNormalization", 6, 3, widened<instance_normalization>, "epsilon"},
    {"LRN", 1, 1, local_response, "alpha beta bias size"},
    // ONNX Runtime writes this, and the simplified one, in ONNX's own domain at any opset.
    {"LayerNormalization", 1, 3, layer_normalization<true>, kLayer},
    {"LpNormalization", 1, 1, widened<lp_normalization>, "axis p"},
    {"MeanVarianceNormalization", 9, 1, widened<mean_variance_normalization>, "axes epsilon"},
    {"RMSNormalization", 23, 2, layer_normalization<false>, kLayer},
    {"SimplifiedLayerNormalization", 1, 2, layer_normalization<false>, kLayer},
    {"com.microsoft.EmbedLayerNormalization", 1, 9, embed_layer_normalization,
     "epsilon mask_index_type"},
    {"com.microsoft.QEmbedLayerNormalization", 1, 18, quantized_embed_layer_normalization,
     "epsilon"},
    {"com.microsoft.SkipLayerNormalization", 1, 5, widened<skip_layer_normalization<true>>,
     "epsilon"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, 4,
     widened<skip_layer_normalization<false>>, "epsilon"},
};

}  // namespace

Value per_channel(Builder& b, Value x, int rank) {
  Shape shape(std::max(rank - 1, 1), 1);
  shape[0] = element_count(b.shape(x));
  return b.reshape(x, shape);
}

Family normalization_operators() { return kOperators; }

}  // namespace tenon::onnx
