// The Fourier transform, and the parts of complex numbers.
#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

// float32 [..., 2] as (real, imaginary).
Value parts(Builder& b, const Call& op) {
  require(b.type(op.input(0)) == kComplexBits, "the input must be complex64");
  return b.reinterpret(compose::unsqueeze(b, op.input(0), {-1}), TENON_FLOAT32);
}

// Crops the last two axes, or extends them with zeros.
Value fitted(Builder& b, Value x, int64_t rows, int64_t columns) {
  Shape growth{rows - b.dim(x, -2), columns - b.dim(x, -1)};
  growth.insert(growth.begin(), b.rank(x) - 2, 0);
  return b.pad(x, Shape(growth.size(), 0), growth);
}

// From reals [..., N] to the first half of their spectrum, [..., N / 2 + 1, 2].
Value half_spectrum(Builder& b, Value x) {
  const int64_t length = b.dim(x, -1);
  const Value complex = fitted(b, compose::unsqueeze(b, x, {-1}), length, 2);
  return compose::slice_axis(b, b.fourier(complex, false), -2, 0, length / 2 + 1);
}

}  // namespace

Values rfft_2d(Builder& b, Call& op) {
  const Shape size = op.integers(1);
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "it needs two positive lengths");
  require(op.output().type == kComplexBits, "the output must be complex64");

  Value x = half_spectrum(b, fitted(b, op.real(0), size[0], size[1]));
  if (size[0] > 1) {
    x = compose::move_axis(b, b.fourier(compose::move_axis(b, x, -3, -2), false), -2, -3);
  }
  return {compose::squeeze(b, b.reinterpret(x, kComplexBits), Axes{-1})};
}

Values real_part(Builder& b, Call& op) { return {compose::pick(b, parts(b, op), -1, 0)}; }

Values imaginary_part(Builder& b, Call& op) { return {compose::pick(b, parts(b, op), -1, 1)}; }

Values complex_abs(Builder& b, Call& op) {
  const Value squares = b.unary(TENON_UNARY_SQUARE, parts(b, op));
  return {b.unary(TENON_UNARY_SQRT, b.reduce(TENON_REDUCE_SUM, squares, {-1}, false))};
}

}  // namespace tenon::tflite::lowerings
