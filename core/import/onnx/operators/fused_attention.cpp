// The attention operators that ONNX Runtime's transformer optimiser and model builder write.
#include "core/import/onnx/operators/heads.hpp"
#include "core/import/onnx/operators/quantization.hpp"

namespace tenon::onnx {
namespace {

void require_unset(const Call& c, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) require(!c->flag(flag), "'{}' is not supported", flag);
}

// A mask is each entry's end [B], its ends and then its starts [2B], or flags [B, T] or [B, S, T].
Value visible_keys(Builder& b, Value mask, int64_t batch, int64_t key_count) {
  if (b.rank(mask) == 2) return less(b, 0, unsqueeze(b, mask, {1, 2}));
  if (b.rank(mask) == 3) return less(b, 0, unsqueeze(b, mask, {1}));
  if (b.shape(mask) != Shape{batch} && b.shape(mask) != Shape{2 * batch}) {
    fail("a mask of shape {} is not supported", to_string(b.shape(mask)));
  }
  const Values bounds =
      unstack(b, b.reshape(b.convert(mask, TENON_INT64), {-1, batch, 1, 1, 1}), 0);
  const Value keys = iota(b, key_count);
  const Value before_end = less(b, keys, bounds[0]);
  if (bounds.size() == 1) return before_end;
  return b.binary(TENON_BINARY_AND, before_end, b.binary(TENON_BINARY_LESS_EQUAL, bounds[1], keys));
}

struct Attended {
  Value queries;
  Value keys;  // these two with their past
  Value values;
  int64_t past_steps = 0;
  Value mask;
  Value bias;
};

Value attend(Builder& b, const Call& c, const Attended& in) {
  Value scores = attention_scores(b, in.queries, in.keys, c->real("scale", 0));
  const Type type = b.type(scores);
  const int64_t steps = b.dim(scores, 2);
  const int64_t key_count = b.dim(scores, 3);
  Value bias = in.bias;
  if (in.mask) {
    const Value visible = visible_keys(b, in.mask, b.dim(scores, 0), key_count);
    bias = with_bias(b, bias, mask_bias(b, visible, type, c->real("mask_filter_value", -10000)));
  }
  if (c->flag("unidirectional") && steps > 1) {
    const Value positions = step_positions(b, integers(b, {in.past_steps}), steps);
    bias = with_bias(b, bias, band_bias(b, positions, key_count, -1, 0, type));
  }
  if (bias) scores = add(b, scores, bias);
  return merge_heads(b, head_product(b, b.softmax(scores), in.values, false));
}

// `projected` has the queries, keys and values side by side, and `past` the keys on the values.
Values self_attention(Builder& b, const Call& c, Value projected, Value mask, Value past,
                      Value bias) {
  require_unset(c, {"do_rotary", "past_present_share_buffer"});
  const Shape sizes = c->integers("qkv_hidden_sizes", Shape(3, b.dim(projected, -1) / 3));
  require(sizes.size() == 3, "'qkv_hidden_sizes' must be three sizes");
  Values parts = split(b, projected, -1, sizes);
  for (Value& part : parts) part = split_heads(b, part, c->integer("num_heads"));
  const auto with_past = [&](int part) {
    return after_past(b, past ? pick(b, past, 0, part - 1) : past, parts[part]);
  };
  const Attended in{parts[0], with_past(1), with_past(2), past ? b.dim(past, 3) : 0, mask, bias};
  return {attend(b, c, in), c.wants(1) ? stack(b, {in.keys, in.values}, 0) : Value{}};
}

Values attention(Builder& b, const Call& c) {
  const Value projected = b.matmul(c[0], c[1], c.optional(2));
  return self_attention(b, c, projected, c.optional(3), c.optional(4), c.optional(5));
}

Values quantized_attention(Builder& b, const Call& c) {
  const Value product = scaled_matmul(b, c[0], {c[3], c.optional(6)}, c[1], {c[4], c.optional(7)});
  const Value projected = add(b, b.convert(product, b.type(c[2])), c[2]);
  return self_attention(b, c, projected, c.optional(5), c.optional(8), {});
}

Values multi_head_attention(Builder& b, const Call& c) {
  int64_t bias_offset = 0;
  const auto heads = [&](Value x) {
    if (b.rank(x) == 4) return x;  // keys and values that were projected and split earlier
    if (c.optional(3)) {
      x = add(b, x, slice_axis(b, c[3], 0, bias_offset, b.dim(x, -1)));
      bias_offset += b.dim(x, -1);
    }
    return split_heads(b, x, c->integer("num_heads"));
  };
  const Value past = c.optional(6);
  const Attended in{heads(c[0]),
                    after_past(b, past, heads(c[1])),
                    after_past(b, c.optional(7), heads(c[2])),
                    past ? b.dim(past, 2) : 0,
                    c.optional(4),
                    c.optional(5)};
  return {attend(b, c, in), in.keys, in.values};
}

// Its caches may be longer than what they hold, and each batch entry has its own length.
Values group_query_attention(Builder& b, const Call& c) {
  enum : uint8_t { kPastKeys = 3, kLast = 5, kTotal, kCosines, kSines, kPositions, kBias };
  require_unset(c, {"qk_output"});
  require(c->integer("smooth_softmax", 0) != 1, "'smooth_softmax' is not supported");
  const int64_t query_heads = c->integer("num_heads");
  const int64_t key_heads = c->integer("kv_num_heads");
  require(std::max(query_heads, key_heads) <= INT32_MAX && std::min(query_heads, key_heads) > 0,
          "its numbers of heads are out of range");
  Values parts = c.optional(1)
                     ? Values{split_heads(b, c[0], query_heads), split_heads(b, c[1], key_heads),
                              split_heads(b, c[2], key_heads)}
                     : split(b, split_heads(b, c[0], query_heads + 2 * key_heads), 1,
                             {query_heads, key_heads, key_heads});
  const int64_t steps = b.dim(c[0], 1);
  const int64_t total = c.read_integer(kTotal);
  const Value first =
      total == steps ? integers(b, {0}) : sub(b, c[kLast], static_cast<double>(steps - 1));
  const Value positions = step_positions(b, first, steps);
  for (int part = 0; part < 2 && c->flag("do_rotary"); ++part) {
    const Value rows = c.optional(kPositions) ? c[kPositions] : positions;
    parts[part] = rotate_pairs(b, parts[part], b.gather(c[kCosines], rows, 0),
                               b.gather(c[kSines], rows, 0), c->flag("rotary_interleaved"));
  }

  require(total >= steps, "the total length is {}, but there are {} new steps", total, steps);
  Values caches;
  for (int part = 1; part < 3; ++part) {
    const Value given = c.optional(kPastKeys + part - 1);
    const Value past = move_axis(b, given ? given : slice_axis(b, parts[part], 2, 0, 0), 2, 1);
    const Value room =
        b.pad(past, Shape(4, 0), {0, std::max<int64_t>(total - b.dim(past, 1), 0), 0, 0});
    caches.push_back(
        move_axis(b, write_steps(b, room, positions, move_axis(b, parts[part], 2, 1)), 1, 2));
  }
  const auto filled = [&](Value x, int64_t axis) { return slice_axis(b, x, axis, 0, total); };
  Value scores = attention_scores(b, parts[0], filled(caches[0], 2), c->real("scale", 0));
  scores = soft_cap(b, scores, c->real("softcap", 0));
  if (c.optional(kBias)) scores = add(b, scores, filled(c[kBias], -1));
  const int64_t window = c->integer("local_window_size", -1);
  scores = add(b, scores,
               band_bias(b, positions, total, window > 0 ? window - 1 : -1, 0, b.type(scores)));
  return {merge_heads(b, head_product(b, b.softmax(scores), filled(caches[1], 2), false)),
          caches[0], caches[1]};
}

Values rotary_embedding(Builder& b, const Call& c) {
  require_unset(c, {"is_packed_batching"});
  require(c->real("scale", 1) == 1, "'scale' is not supported");
  const bool merged = b.rank(c[0]) == 3;
  const int64_t turned =
      c->flag("rotary_embedding_dim") ? c->integer("rotary_embedding_dim") : 2 * b.dim(c[2], -1);
  const int64_t heads =
      c->flag("num_heads") ? c->integer("num_heads") : exact_quotient(b.dim(c[0], -1), turned);
  const Value x = merged ? split_heads(b, c[0], heads) : c[0];
  // One number is the first step's position.
  const Value positions = b.rank(c[1]) < 2 ? step_positions(b, c[1], b.dim(x, 2)) : c[1];
  const auto table = [&](size_t input) {
    return slice_axis(b, b.gather(c[input], positions, 0), -1, 0, turned / 2);
  };
  const Value y = rotate_pairs(b, x, table(2), table(3), c->flag("interleaved"));
  return {merged ? merge_heads(b, y) : y};
}

constexpr std::string_view kSelfAttention =
    "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes scale "
    "unidirectional";

constexpr Operator kOperators[] = {
    {"com.microsoft.Attention", 1, 6, widened<attention>, kSelfAttention},
    {"com.microsoft.GroupQueryAttention", 1, 11, widened<group_query_attention>,
     "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale "
     "smooth_softmax softcap"},
    {"com.microsoft.MultiHeadAttention", 1, 8, widened<multi_head_attention>,
     "mask_filter_value num_heads scale unidirectional"},
    {"com.microsoft.QAttention", 1, 9, quantized_attention, kSelfAttention},
    {"com.microsoft.RotaryEmbedding", 1, 4, widened<rotary_embedding>,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
};

}  // namespace

Family fused_attention_operators() { return kOperators; }

}  // namespace tenon::onnx
