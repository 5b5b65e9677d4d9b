// RNN, GRU and LSTM: each direction of a node is one layer of compose.hpp.
#include <algorithm>
#include <cctype>
#include <utility>

#include "core/import/onnx/operators/quantization.hpp"
#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

enum Input : uint8_t { kX, kWeights, kRecurrentWeights, kBias, kLengths, kH, kC, kPeepholes };

// One direction's share of a node.
struct Direction {
  Builder& b;
  const Call& c;
  int64_t index;
  Value x;           // [T, B, I]
  Recurrence layer;  // without its bias
  std::span<const Activation> activations;

  // Absent if the input is.
  Value own(Input input) const { return c.optional(input) ? pick(b, c[input], 0, index) : Value{}; }

  Value state(Input input) const {
    if (c.optional(input)) return pick(b, c[input], c->flag("layout") ? 1 : 0, index);
    return fill(b, {b.dim(x, 1), b.dim(layer.recurrent_weights, 1)}, 0, b.type(x));
  }

  // The input's bias and the recurrent one.
  Values biases() const {
    return c.optional(kBias) ? unstack(b, b.reshape(own(kBias), {2, -1}), 0) : Values(2);
  }
  Value summed_biases() const {
    const Values both = biases();
    return both[0] ? add(b, both[0], both[1]) : Value{};
  }
};

// Gives every h, then the last states.
using Layer = Values (*)(const Direction& d);

Values rnn_layer(const Direction& d) {
  Recurrence op = d.layer;
  op.bias = d.summed_biases();
  op.candidate = d.activations[0];
  const auto [all, h] = rnn(d.b, d.x, d.state(kH), op);
  return {all, h};
}

Values gru_layer(const Direction& d) {
  const Values biases = d.biases();
  Gru op{d.layer, biases[1], d.c->flag("linear_before_reset")};
  op.bias = biases[0];
  op.gate = d.activations[0];
  op.candidate = d.activations[1];
  const auto [all, h] = gru(d.b, d.x, d.state(kH), op);
  return {all, h};
}

Values lstm_layer(const Direction& d) {
  Builder& b = d.b;
  const bool coupled = d.c->flag("input_forget");
  require(!coupled || !d.c->has("activations") || !d.activations[0],
          "coupled gates are supported only as plain sigmoids");
  // ONNX's gates are (input, output, forget, cell), and its peepholes the first three.
  const auto reordered = [&](Value x, int64_t gate_count) {
    if (!x) return x;
    const Values gates = split(b, x, 0, Shape(gate_count, exact_quotient(b.dim(x, 0), gate_count)));
    Values ours{gates[0], coupled ? b.unary(TENON_UNARY_NEG, gates[0]) : gates[2], gates[1]};
    if (gate_count == 4) ours.insert(ours.begin() + 2, gates[3]);
    return b.concat(ours, 0);
  };
  Lstm op{d.layer, d.activations[2], reordered(d.own(kPeepholes), 3)};
  op.input_weights = reordered(op.input_weights, 4);
  op.recurrent_weights = reordered(op.recurrent_weights, 4);
  op.bias = reordered(d.summed_biases(), 4);
  op.gate = d.activations[0];
  op.candidate = d.activations[1];
  const auto [all, h, cell] = lstm(b, d.x, d.state(kH), d.state(kC), op);
  return {all, h, cell};
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered)
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lowered;
}

// For all directions in turn. Null stands for the default.
std::vector<Activation> activations_of(Builder& b, const Call& c, const Names& defaults,
                                       size_t direction_count) {
  std::span<const float> alphas = c->reals("activation_alpha");
  std::span<const float> betas = c->reals("activation_beta");
  const Names& names = c->has("activations") ? c->attribute("activations").texts : defaults;
  const size_t count = defaults.size() * direction_count;
  require(!c->has("activations") || names.size() >= count, "it takes {} activations", count);
  const bool clips = c->has("clip");
  const float bound = c->real("clip", 0);

  std::vector<Activation> activations(count);
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name = names[i % names.size()];
    const size_t role = i % defaults.size();
    const Activation plain = named_activation(b, name, alphas, betas);
    // The clip bounds the gates' sums, and not an LSTM's cell state.
    if (clips && role < 2) {
      activations[i] = [&b, plain, bound](Value x) { return plain(b.clamp(x, {-bound, bound})); };
    } else if (lower_case(name) != defaults[role]) {
      activations[i] = plain;
    }
  }
  return activations;
}

Values directions(Builder& b, const Call& c, Layer layer, const Names& default_activations,
                  Value weights, Value recurrent_weights) {
  const auto backwards = c->choice<std::vector<bool>>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  const int64_t count = std::ssize(backwards);
  require(b.dim(weights, 0) == count, "its weights must be for {} directions", count);
  const bool batch_first = c->flag("layout");
  const std::vector<Activation> activations = activations_of(b, c, default_activations, count);
  const size_t each = default_activations.size();

  std::vector<Values> results;
  for (int64_t i = 0; i < count; ++i) {
    const Recurrence common{.input_weights = pick(b, weights, 0, i),
                            .recurrent_weights = pick(b, recurrent_weights, 0, i),
                            .reverse = backwards[i],
                            .lengths = c.optional(kLengths)};
    const Values outputs = layer({b, c, i, batch_first ? move_axis(b, c[kX], 0, 1) : c[kX], common,
                                  std::span(activations).subspan(i * each, each)});
    results.resize(outputs.size());
    for (size_t output = 0; output < outputs.size(); ++output) {
      results[output].push_back(outputs[output]);
    }
  }
  Values outputs;
  for (const Values& parts : results) {
    const Value joined = stack(b, parts, -3);
    outputs.push_back(batch_first ? move_axis(b, joined, -2, 0) : joined);
  }
  return outputs;
}

Values rnn_op(Builder& b, const Call& c) {
  return directions(b, c, rnn_layer, {"tanh"}, c[kWeights], c[kRecurrentWeights]);
}

Values gru_op(Builder& b, const Call& c) {
  return directions(b, c, gru_layer, {"sigmoid", "tanh"}, c[kWeights], c[kRecurrentWeights]);
}

Values lstm_with(Builder& b, const Call& c, Value weights, Value recurrent_weights) {
  return directions(b, c, lstm_layer, {"sigmoid", "tanh", "tanh"}, weights, recurrent_weights);
}

Values lstm_op(Builder& b, const Call& c) {
  return lstm_with(b, c, c[kWeights], c[kRecurrentWeights]);
}

// Its weights are transposed codes. Activations stay floats, where ONNX Runtime rounds them.
Values quantized_lstm(Builder& b, const Call& c) {
  const auto weights = [&](Input codes, size_t scale) {
    const auto spread = [&](Value p) { return b.reshape(p, {b.dim(c[codes], 0), 1, -1}); };
    return move_axis(b, dequantize(b, c[codes], {spread(c[scale]), spread(c[scale + 1])}), 1, 2);
  };
  return lstm_with(b, c, weights(kWeights, 8), weights(kRecurrentWeights, 10));
}

constexpr Operator kOperators[] = {
    {"GRU", 7, 6, widened<gru_op>,
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "linear_before_reset"},
    {"LSTM", 7, 8, widened<lstm_op>,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout"},
    {"RNN", 7, 6, widened<rnn_op>,
     "activation_alpha activation_beta activations clip direction hidden_size layout"},
    {"com.microsoft.DynamicQuantizeLSTM", 1, 12, quantized_lstm,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
};

}  // namespace

Activation named_activation(Builder& b, std::string_view name, std::span<const float>& alphas,
                            std::span<const float>& betas) {
  const auto take = [](std::span<const float>& numbers, float otherwise) {
    if (numbers.empty()) return otherwise;
    return std::exchange(numbers, numbers.subspan(1)).front();
  };
  const auto unary = [&b](TenonUnaryKind kind, float alpha = 0, float beta = 0) -> Activation {
    return [=, &b](Value x) { return b.unary({kind, alpha, beta}, x); };
  };
  const std::string kind = lower_case(name);
  if (kind == "sigmoid") return unary(TENON_UNARY_SIGMOID);
  if (kind == "tanh") return unary(TENON_UNARY_TANH);
  if (kind == "softplus") return unary(TENON_UNARY_SOFTPLUS);
  if (kind == "hardswish") return unary(TENON_UNARY_HARD_SWISH, 1.0F / 6, 0.5F);
  if (kind == "leakyrelu") return unary(TENON_UNARY_LEAKY_RELU, take(alphas, 0.01F));
  if (kind == "elu") return unary(TENON_UNARY_ELU, take(alphas, 1));
  if (kind == "hardsigmoid") {
    return unary(TENON_UNARY_HARD_SIGMOID, take(alphas, 0.2F), take(betas, 0.5F));
  }
  if (kind == "relu") return [&b](Value x) { return b.clamp(x, {.min = 0}); };
  if (kind == "softsign") {
    return [&b](Value x) { return div(b, x, add(b, b.unary(TENON_UNARY_ABS, x), 1)); };
  }
  const float alpha = take(alphas, 1);
  if (kind == "thresholdedrelu")
    return [=, &b](Value x) { return select(b, less(b, alpha, x), x, 0); };
  const float beta = take(betas, 0);
  if (kind == "clip") return [=, &b](Value x) { return b.clamp(x, {alpha, beta}); };
  if (kind == "affine") return [=, &b](Value x) { return add(b, mul(b, x, alpha), beta); };
  require(kind == "scaledtanh", "activation \"{}\" is not supported", name);
  return [=, &b](Value x) { return mul(b, b.unary(TENON_UNARY_TANH, mul(b, x, beta)), alpha); };
}

Family recurrent_operators() { return kOperators; }

}  // namespace tenon::onnx
