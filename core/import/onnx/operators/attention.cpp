// ONNX's own operators for transformers.
#include <cmath>

#include "core/import/onnx/operators/heads.hpp"

namespace tenon::onnx {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

// The sum of the mask and of every rule on which keys a query sees. Absent if there is none.
Value attention_bias(Builder& b, const Call& c, int64_t steps, int64_t key_count) {
  const Type type = b.type(c[0]);
  Value bias;
  if (Value mask = c.optional(3)) {
    mask = b.type(mask) == TENON_BOOL ? mask_bias(b, mask, type) : b.convert(mask, type);
    Shape missing(b.rank(mask), 0);
    if (!missing.empty()) missing.back() = std::max<int64_t>(key_count - b.dim(mask, -1), 0);
    bias = with_bias(
        b, bias,
        b.pad(mask, Shape(missing.size(), 0), missing, TENON_PAD_CONSTANT, b.scalar(kNever, type)));
  }
  const Value lengths = c.optional(6);
  const int64_t before = c->integer("left_window_size", -1);
  const int64_t after = c->flag("is_causal") ? 0 : c->integer("right_window_size", -1);
  if (before >= 0 || after >= 0) {
    const Value first = lengths ? sub(b, lengths, static_cast<double>(steps))
                                : integers(b, {c.optional(4) ? b.dim(c[4], 2) : 0});
    bias = with_bias(b, bias,
                     band_bias(b, step_positions(b, first, steps), key_count, before, after, type));
  }
  if (lengths) {
    bias = with_bias(
        b, bias,
        mask_bias(b, less(b, iota(b, key_count), b.reshape(lengths, {-1, 1, 1, 1})), type));
  }
  return bias;
}

Values attention(Builder& b, const Call& c) {
  const bool merged = b.rank(c[0]) == 3;
  const auto heads = [&](size_t input, std::string_view count) {
    return merged ? split_heads(b, c[input], c->integer(count)) : c[input];
  };
  const Value queries = heads(0, "q_num_heads");
  const Value keys = after_past(b, c.optional(4), heads(1, "kv_num_heads"));
  const Value values = after_past(b, c.optional(5), heads(2, "kv_num_heads"));

  // Each of these is one choice of "qk_matmul_output_mode".
  Values stages{attention_scores(b, queries, keys, c->real("scale", 0))};
  stages.push_back(soft_cap(b, stages.back(), c->real("softcap", 0)));
  const Value bias = attention_bias(b, c, b.dim(queries, 2), b.dim(keys, 2));
  stages.push_back(bias ? add(b, stages.back(), bias) : stages.back());
  stages.push_back(b.softmax(stages.back()));
  // A query that sees no key gives zeros. Causality alone always leaves it one.
  if (c.optional(3) || c.optional(6) || c->integer("left_window_size", -1) >= 0) {
    const Value blind = equal(b, b.reduce(TENON_REDUCE_MAX, bias, {-1}, true), kNever);
    stages.back() = select(b, blind, 0, stages.back());
  }

  const Value y = head_product(b, stages.back(), values, false);
  const int64_t mode = c->integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode < std::ssize(stages), "there is no output mode {}", mode);
  return {merged ? merge_heads(b, y) : y, keys, values, stages[mode]};
}

Values rotary_embedding(Builder& b, const Call& c) {
  const bool merged = b.rank(c[0]) == 3;
  const Value x = merged ? split_heads(b, c[0], c->integer("num_heads")) : c[0];
  const int64_t given = c->integer("rotary_embedding_dim", 0);
  const int64_t turned = given != 0 ? given : b.dim(x, -1);
  require(2 * b.dim(c[1], -1) == turned, "the tables must have angles for {} channels", turned);
  const auto table = [&](size_t input) {
    return c.optional(3) ? b.gather(c[input], c[3], 0) : c[input];
  };
  const Value y = rotate_pairs(b, x, table(1), table(2), c->flag("interleaved"));
  return {merged ? merge_heads(b, y) : y};
}

// Writes each batch entry's new steps into a cache, from that entry's own position on.
Values tensor_scatter(Builder& b, const Call& c) {
  const int axis = Builder::checked_axis(c->integer("axis", -2), b.rank(c[0]));
  require(axis > 0, "the batch axis cannot be the one written along");
  Value positions = step_positions(b, c.optional(2) ? c[2] : integers(b, {0}), b.dim(c[1], axis));
  if (c->choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    positions = b.binary(TENON_BINARY_FLOOR_MOD, positions, integers(b, {b.dim(c[0], axis)}));
  }
  const Value cache =
      write_steps(b, move_axis(b, c[0], axis, 1), positions, move_axis(b, c[1], axis, 1));
  return {move_axis(b, cache, 1, axis)};
}

Value repeat_heads(Builder& b, Value x, int64_t heads) {
  const int64_t copies = exact_quotient(heads, b.dim(x, 1));
  return copies == 1 ? x : b.gather(x, div(b, iota(b, heads), integers(b, {copies})), 1);
}

// Each head keeps a matrix from keys to values, which every step may decay, corrects and reads.
Values linear_attention(Builder& b, const Call& narrow) {
  const Call c = narrow.widened();
  struct Rule {
    bool decays;
    bool corrects;
  };
  const auto rule = c->choice<Rule>("update_rule", {{"gated_delta", {true, true}},
                                                    {"gated", {true, false}},
                                                    {"delta", {false, true}},
                                                    {"linear", {false, false}}});
  const int64_t key_heads = c->integer("kv_num_heads");
  const int64_t heads = c->flag("v_num_heads") ? c->integer("v_num_heads") : key_heads;
  Value queries = split_heads(b, c[0], c->integer("q_num_heads"));
  if (heads != key_heads) queries = repeat_heads(b, queries, heads);
  const Value keys = repeat_heads(b, split_heads(b, c[1], key_heads), heads);
  const Value values = split_heads(b, c[2], heads);
  const Value decays =
      rule.decays ? b.unary(TENON_UNARY_EXP, split_heads(b, c[4], heads)) : Value{};
  const Value rates = rule.corrects ? split_heads(b, c[5], b.dim(c[5], -1)) : Value{};
  const int64_t steps = b.dim(keys, 2);
  require(steps <= kMaxPieces, "it takes at most {} steps", kMaxPieces);

  Value state = c.optional(3) ? b.convert(c[3], b.type(keys))
                              : fill(b, {b.dim(keys, 0), heads, b.dim(keys, 3), b.dim(values, 3)},
                                     0, b.type(keys));
  // Both lists start with no steps, so that they have a shape if there are none.
  Values outputs{head_product(b, slice_axis(b, queries, 2, 0, 0), state, false)};
  Values states{slice_axis(b, unsqueeze(b, state, {1}), 1, 0, 0)};
  for (int64_t t = 0; t < steps; ++t) {
    const auto row = [&](Value x) { return slice_axis(b, x, 2, t, 1); };
    const auto column = [&](Value x) { return move_axis(b, row(x), 2, 3); };
    if (decays) state = mul(b, state, column(decays));
    Value written = row(values);
    if (rates) written = mul(b, sub(b, written, b.matmul(row(keys), state)), row(rates));
    state = add(b, state, mul(b, column(keys), written));
    outputs.push_back(head_product(b, row(queries), state, false));
    if (c.wants(2)) states.push_back(unsqueeze(b, state, {1}));
  }
  const float scale = c->real("scale", 0);
  const Value y = mul(b, merge_heads(b, b.concat(outputs, 2)),
                      scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(b.dim(keys, 3))));
  const Type state_type = b.type(narrow[narrow.optional(3) ? 3 : 0]);
  return {b.convert(y, b.type(narrow[0])), b.convert(state, state_type),
          b.convert(b.concat(states, 1), state_type)};
}

// Each row of x times the matrices of the experts chosen for it.
Values grouped_matmul(Builder& b, const Call& c) {
  const Value chosen = c[2];
  require_rank(b.shape(c[0]), 2, "the input");
  require_rank(b.shape(c[1]), 3, "the weights");
  require_rank(b.shape(chosen), 2, "the group indices");
  const bool transposed = c->flag("transB");
  Value y;
  if (element_count(b.shape(chosen)) < b.dim(c[1], 0)) {
    const Value rows = unsqueeze(b, c[0], {1, 2});
    y = squeeze(b, b.matmul(rows, b.gather(c[1], chosen, 0), {}, transposed), Axes{2});
  } else {
    // Copying matrices for so many choices would cost more than applying every one.
    y = b.gather(move_axis(b, b.matmul(c[0], c[1], {}, transposed), 0, 1), chosen, 1, 1);
  }
  return {c.optional(3) ? add(b, y, b.gather(c[3], chosen, 0)) : y};
}

constexpr Operator kOperators[] = {
    {"Attention", 23, 7, widened<attention>,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
     "scale softcap softmax_precision"},
    {"GroupedMatMul", 29, 4, widened<grouped_matmul>, "transB"},
    {"LinearAttention", 27, 6, linear_attention,
     "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
    {"RotaryEmbedding", 23, 4, widened<rotary_embedding>,
     "interleaved num_heads rotary_embedding_dim"},
    {"TensorScatter", 24, 3, tensor_scatter, "axis mode"},
};

}  // namespace

Family attention_operators() { return kOperators; }

}  // namespace tenon::onnx
