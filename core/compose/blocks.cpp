// Moving blocks of a feature map between its spatial axes and its depth or batch.
#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

// Pads the axes after the batch by the amounts, or crops them if `sign` is -1.
Value pad_after_batch(Builder& b, Value x, const Shape& begin, const Shape& end, int sign) {
  Shape all_begin(b.rank(x), 0);
  Shape all_end(b.rank(x), 0);
  for (size_t i = 0; i < begin.size(); ++i) {
    require(begin[i] >= 0 && end[i] >= 0, "amounts to pad or crop must not be negative");
    all_begin[i + 1] = sign * begin[i];
    all_end[i + 1] = sign * end[i];
  }
  return b.pad(x, all_begin, all_end);
}

void check_blocks(int rank, const Shape& block, const Shape& begin, const Shape& end) {
  require(std::ssize(block) < rank, "a tensor of rank {} has no room for {} block sizes", rank,
          block.size());
  require(begin.size() == block.size() && end.size() == block.size(),
          "each block size takes one pair of amounts to pad or crop");
}

}  // namespace

Value depth_to_space(Builder& b, Value x, int64_t block, BlockOrder order) {
  const Shape& in = b.shape(x);
  require_rank(in, 4, "the input");
  const int64_t depth = exact_quotient(in[3], size_product(block, block));
  const Value moved = order == BlockOrder::kBlockMajor
                          ? b.transpose(b.reshape(x, {in[0], in[1], in[2], block, block, depth}),
                                        {0, 1, 3, 2, 4, 5})
                          : b.transpose(b.reshape(x, {in[0], in[1], in[2], depth, block, block}),
                                        {0, 1, 4, 2, 5, 3});
  return b.reshape(moved, {in[0], size_product(in[1], block), size_product(in[2], block), depth});
}

Value space_to_depth(Builder& b, Value x, int64_t block, BlockOrder order) {
  const Shape& in = b.shape(x);
  require_rank(in, 4, "the input");
  const int64_t rows = exact_quotient(in[1], block);
  const int64_t columns = exact_quotient(in[2], block);
  const Value moved = b.transpose(
      b.reshape(x, {in[0], rows, block, columns, block, in[3]}),
      order == BlockOrder::kBlockMajor ? Axes{0, 1, 3, 2, 4, 5} : Axes{0, 1, 3, 5, 2, 4});
  return b.reshape(moved, {in[0], rows, columns, size_product(in[3], size_product(block, block))});
}

Value space_to_batch(Builder& b, Value x, const Shape& block, const Shape& pad_begin,
                     const Shape& pad_end) {
  check_blocks(b.rank(x), block, pad_begin, pad_end);
  const Value padded = pad_after_batch(b, x, pad_begin, pad_end, 1);
  const int64_t count = std::ssize(block);
  Shape out = b.shape(padded);
  // [N, S0, block0, S1, block1..., rest] -> [block0, block1..., N, S0, S1..., rest]
  Shape expanded{out[0]};
  Axes order(2 * count + 2, 0);
  for (int64_t i = 0; i < count; ++i) {
    out[i + 1] = exact_quotient(out[i + 1], block[i]);
    expanded.insert(expanded.end(), {out[i + 1], block[i]});
    order[i] = 2 * i + 2;
    order[count + 1 + i] = 2 * i + 1;
  }
  expanded.push_back(size_between(out, count + 1, out.size()));
  order.back() = 2 * count + 1;
  out[0] = size_product(out[0], element_count(block));
  return b.reshape(b.transpose(b.reshape(padded, expanded), order), out);
}

Value batch_to_space(Builder& b, Value x, const Shape& block, const Shape& crop_begin,
                     const Shape& crop_end) {
  check_blocks(b.rank(x), block, crop_begin, crop_end);
  const int64_t count = std::ssize(block);
  Shape out = b.shape(x);
  out[0] = exact_quotient(out[0], element_count(block));
  // [block0, block1..., N, S0, S1..., rest] -> [N, S0, block0, S1, block1..., rest]
  Shape expanded = block;
  expanded.push_back(out[0]);
  Axes order{count};
  for (int64_t i = 0; i < count; ++i) {
    expanded.push_back(out[i + 1]);
    order.insert(order.end(), {count + 1 + i, i});
    out[i + 1] = size_product(out[i + 1], block[i]);
  }
  expanded.push_back(size_between(out, count + 1, out.size()));
  order.push_back(2 * count + 1);
  const Value moved = b.reshape(b.transpose(b.reshape(x, expanded), order), out);
  return pad_after_batch(b, moved, crop_begin, crop_end, -1);
}

}  // namespace tenon::compose
