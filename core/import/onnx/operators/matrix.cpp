// Matrix products and determinants.
#include <cmath>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

Value transposed_if(Builder& b, bool wanted, Value x) {
  return wanted && b.rank(x) > 1 ? move_axis(b, x, -1, -2) : x;
}

Value scaled(Builder& b, Value x, float factor) {
  if (factor == 1) return x;
  require(is_float(b.type(x)) || factor == std::trunc(factor), "cannot scale integers by {}",
          factor);
  return mul(b, x, factor);
}

Values matmul(Builder& b, const Call& c) { return {b.matmul(c[0], c[1])}; }

Values gemm(Builder& b, const Call& c) {
  require_rank(b.shape(c[1]), 2, "B");
  const Value a = transposed_if(b, c->flag("transA"), c[0]);
  const bool transposed = c->flag("transB");
  const float alpha = c->real("alpha", 1);
  const float beta = c->real("beta", 1);
  const Value addend = c.optional(2) && beta != 0 ? scaled(b, c[2], beta) : Value{};
  if (addend && alpha == 1 && b.shape(addend) == Shape{b.dim(c[1], transposed ? 0 : 1)}) {
    return {b.matmul(a, c[1], addend, transposed)};
  }
  const Value product = scaled(b, b.matmul(a, c[1], {}, transposed), alpha);
  return {addend ? add(b, product, addend) : product};
}

Values fused_gemm(Builder& b, const Call& c) {
  std::span<const float> alphas = c->reals("activation_alpha");
  std::span<const float> betas = c->reals("activation_beta");
  return {named_activation(b, c->text("activation"), alphas, betas)(gemm(b, c)[0])};
}

Values fused_matmul(Builder& b, const Call& c) {
  const auto operand = [&](Value x, std::string_view batch_flag, std::string_view flag) {
    return transposed_if(b, c->flag(flag), c->flag(batch_flag) ? move_axis(b, x, 0, -2) : x);
  };
  const Value product =
      b.matmul(operand(c[0], "transBatchA", "transA"), operand(c[1], "transBatchB", "transB"));
  return {scaled(b, product, c->real("alpha", 1))};
}

// Gaussian elimination with partial pivoting, a column at a time.
Values determinant(Builder& b, const Call& c) {
  constexpr int64_t kMaxSize = 256;
  const Shape& shape = b.shape(c[0]);
  const int64_t size = b.dim(c[0], -1);
  require(b.dim(c[0], -2) == size && size <= kMaxSize, "it takes square matrices of up to {} rows",
          kMaxSize);
  const Shape batch(shape.begin(), shape.end() - 2);
  Value rest = b.reshape(c[0], {element_count(batch), size, size});
  Value product = fill(b, {element_count(batch), 1, 1}, 1, b.type(rest));
  for (int64_t left = size - 1; left >= 0; --left) {
    const Value magnitudes = b.unary(TENON_UNARY_ABS, slice_axis(b, rest, 2, 0, 1));
    const Value best = b.convert(b.arg_reduce(TENON_REDUCE_MAX, magnitudes, 1, false), TENON_INT64);
    const Value pivot_row = b.gather(rest, best, 1, 1);
    const Value pivot = slice_axis(b, pivot_row, 2, 0, 1);
    // Lifting row i to the top changes the sign i times.
    const Value even = equal(b, binary(b, TENON_BINARY_AND, unsqueeze(b, best, {2}), 1), 0);
    product = mul(b, product, select(b, even, pivot, b.unary(TENON_UNARY_NEG, pivot)));

    const Value rows = iota(b, left, 1, 2);
    const Value others =
        b.gather(rest, select(b, less(b, rows, best), rows, add(b, rows, 1)), 1, 1);
    const Value factors =
        div(b, slice_axis(b, others, 2, 0, 1), select(b, equal(b, pivot, 0), 1, pivot));
    rest = slice_axis(b, sub(b, others, mul(b, factors, pivot_row)), 2, 1, left);
  }
  return {b.reshape(product, batch)};
}

constexpr Operator kOperators[] = {
    {"Det", 11, 1, widened<determinant>},
    {"Gemm", 7, 3, widened<gemm>, "alpha beta transA transB"},
    {"MatMul", 1, 2, matmul},
    {"com.microsoft.FusedGemm", 1, 3, widened<fused_gemm>,
     "activation activation_alpha activation_beta alpha beta transA transB"},
    {"com.microsoft.FusedMatMul", 1, 2, widened<fused_matmul>,
     "alpha transA transB transBatchA transBatchB"},
};

}  // namespace

Family matrix_operators() { return kOperators; }

}  // namespace tenon::onnx
