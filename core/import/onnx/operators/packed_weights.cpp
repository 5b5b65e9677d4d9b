// Weights of 2, 4 or 8 bits, packed into bytes from the low bits up, with a scale for each block.
#include "core/import/onnx/operators/quantization.hpp"

namespace tenon::onnx {
namespace {

int bits_of(const Call& c) {
  const int64_t bits = c->integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

// The first `count` codes of each row of bytes, as uint8.
Value unpack(Builder& b, Value bytes, int bits, int64_t count) {
  const Value shifts = b.convert(mul(b, iota(b, 8 / bits), bits), TENON_UINT8);
  const Value shifted = b.binary(TENON_BINARY_SHIFT_RIGHT, unsqueeze(b, bytes, {-1}), shifts);
  Shape shape = b.shape(bytes);
  shape.back() *= 8 / bits;
  const Value codes = b.reshape(binary(b, TENON_BINARY_AND, shifted, (1 << bits) - 1), shape);
  return slice_axis(b, codes, -1, 0, count);
}

Value middle_code(Builder& b, int bits) { return b.scalar(1 << (bits - 1), TENON_UINT8); }

Values matmul_n_bits(Builder& b, const Call& c) {
  require(!c.optional(4), "a block index for each weight is not supported");
  require(!c->flag("weight_prepacked"), "weights packed for one device are not supported");
  const int bits = bits_of(c);
  const int64_t outputs = c->integer("N");
  const int64_t block_size = c->integer("block_size");
  require(block_size > 0 && c->integer("K") == b.dim(c[0], -1),
          "'block_size' must be positive, and 'K' the input's depth");
  const int64_t blocks = ceil_div(c->integer("K"), block_size);
  const int64_t depth = size_product(blocks, block_size);

  Value codes = b.reshape(c[1], {outputs, size_product(depth, bits) / 8});
  if (bits == 4) codes = b.reinterpret(codes, TENON_UINT4);
  if (bits == 2) codes = unpack(b, codes, bits, depth);
  Value zero_points = c.optional(3) ? b.reshape(c[3], {outputs, -1}) : middle_code(b, bits);
  if (c.optional(3) && b.type(c[3]) == TENON_UINT8)
    zero_points = unpack(b, zero_points, bits, blocks);
  const Scaling scaling{b.reshape(c[2], {outputs, blocks}), zero_points, 1, block_size,
                        c.memo({1, 2, 3})};
  const std::optional<Encoding> encoding = fixed_encoding(b, codes, b.type(codes), scaling);
  const Value weights = encoding ? b.reinterpret(codes, *encoding) : dequantize(b, codes, scaling);

  // The last block is padded, and zeros in the input leave the padding out of the sums.
  Shape padding(b.rank(c[0]), 0);
  padding.back() = depth - b.dim(c[0], -1);
  return {b.matmul(b.pad(c[0], Shape(padding.size(), 0), padding), weights, c.optional(5), true)};
}

// Only the rows that are asked for are unpacked and scaled.
Values gather_block_quantized(Builder& b, const Call& c) {
  const int rank = b.rank(c[0]);
  require(rank > 1 && Builder::checked_axis(c->integer("gather_axis", 0), rank) == 0 &&
              Builder::checked_axis(c->integer("quantize_axis", 1), rank) == rank - 1,
          "it is supported only for gathering on the first axis, with blocks along the last");
  const Type type = b.type(c[0]);
  const int bits = type == TENON_UINT8 ? bits_of(c) : 4;
  const auto rows = [&](Value table) { return b.gather(table, c[1], 0); };
  const Value bytes = rows(b.reinterpret(c[0], TENON_UINT8));
  Value codes = unpack(b, bytes, bits, b.dim(bytes, -1) * (8 / bits));
  // Flipping the sign bit makes signed codes count from their lowest.
  const int shift = type == TENON_INT4 ? 8 : 0;
  if (shift != 0) codes = binary(b, TENON_BINARY_XOR, codes, shift);

  Value zero_points = type == TENON_UINT8 ? middle_code(b, bits) : b.scalar(shift, TENON_UINT8);
  if (c.optional(3)) {
    zero_points = type == TENON_UINT8 ? unpack(b, rows(c[3]), bits, b.dim(c[2], -1))
                                      : add(b, rows(b.convert(c[3], TENON_INT8)), shift);
  }
  const Scaling scaling{rows(c[2]), zero_points, -1, c->integer("block_size", 128)};
  return {b.convert(dequantize(b, codes, scaling), b.type(c[2]))};
}

constexpr Operator kOperators[] = {
    {"com.microsoft.GatherBlockQuantized", 1, 4, gather_block_quantized,
     "bits block_size gather_axis quantize_axis"},
    {"com.microsoft.MatMulNBits", 1, 6, widened<matmul_n_bits>,
     "K N accuracy_level bits block_size weight_prepacked"},
};

}  // namespace

Family packed_weight_operators() { return kOperators; }

}  // namespace tenon::onnx
