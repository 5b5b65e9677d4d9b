// Fourier transforms, windows and filter banks. A last axis of 1 is real, and one of 2 complex.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

// Cuts or zero-pads [..., N, 1 or 2] to complex [..., length, 2].
Value as_complex(Builder& b, Value x, int64_t length) {
  require(b.dim(x, -1) == 1 || b.dim(x, -1) == 2, "the last axis must have size 1 or 2");
  require(length > 0, "the transform's length must be positive");
  Shape growth(b.rank(x), 0);
  growth.end()[-2] = length - b.dim(x, -2);
  growth.end()[-1] = 2 - b.dim(x, -1);
  return b.pad(x, Shape(growth.size(), 0), growth);
}

Value transform(Builder& b, Value x, int64_t length, bool inverse, bool one_sided) {
  if (!one_sided) return b.fourier(as_complex(b, x, length), inverse);
  const int64_t half = length / 2 + 1;
  if (!inverse) return slice_axis(b, b.fourier(as_complex(b, x, length), false), -2, 0, half);
  // A real signal's upper frequencies are the conjugates of its lower ones.
  const Value lower = as_complex(b, x, half);
  const Value mirrored = reverse(
      b, slice_axis(b, lower, -2, std::min<int64_t>(1, length - half), length - half), {-2});
  const Value conjugate = b.convert(b.constant(std::vector<float>{1, -1}, {2}), b.type(x));
  return slice_axis(b, b.fourier(b.concat({lower, mul(b, mirrored, conjugate)}, -2), true), -1, 0,
                    1);
}

Values dft(Builder& b, const Call& c) {
  const int64_t given = c.opset() < 20 ? c->integer("axis", 1) : c.read_integer(2, -2);
  const int axis = Builder::checked_axis(given, b.rank(c[0]));
  require(axis < b.rank(c[0]) - 1, "the last axis holds the parts of a number");
  const bool inverse = c->flag("inverse");
  const bool one_sided = c->flag("onesided");
  const int64_t size = b.dim(c[0], axis);
  const int64_t length = c.read_integer(1, inverse && one_sided ? 2 * (size - 1) : size);
  return {move_axis(b, transform(b, move_axis(b, c[0], axis, -2), length, inverse, one_sided), -2,
                    axis)};
}

Values stft(Builder& b, const Call& c) {
  const Value signal = b.rank(c[0]) == 2 ? unsqueeze(b, c[0], {2}) : c[0];
  require_rank(b.shape(signal), 3, "the signal");
  const int64_t size = b.dim(signal, 1);
  const int64_t step = c.read_integer(1);
  const int64_t length = c.read_integer(3, c.optional(2) ? b.dim(c[2], 0) : size);
  require(step > 0 && length > 0 && length <= size,
          "frames of {}, {} apart, do not fit a signal of {}", length, step, size);
  const Value starts = mul(b, iota(b, (size - length) / step + 1, 0, 2), integers(b, {step}));
  Value frames = b.gather(signal, add(b, starts, iota(b, length)), 1);
  if (c.optional(2)) frames = mul(b, frames, b.reshape(c[2], {length, 1}));
  return {transform(b, frames, length, false, c->flag("onesided", true))};
}

// a0 - a1 cos(t) + a2 cos(2t), over one period. The standard defines it in float32.
Values cosine_window(Builder& b, const Call& c, double a0, double a1, double a2) {
  const int64_t size = c.read_integer(0);
  const Value steps = b.convert(iota(b, size), TENON_FLOAT32);
  const auto period = static_cast<float>(c->flag("periodic", true) ? size : size - 1);
  const Value angles = mul(b, steps, 2 * std::numbers::pi_v<float> / period);
  const auto term = [&](double multiple, double weight) {
    return mul(b, b.unary(TENON_UNARY_COS, mul(b, angles, multiple)), weight);
  };
  const Value window = add(b, sub(b, a0, term(1, a1)), term(2, a2));
  return {b.convert(window, c->type("output_datatype", TENON_FLOAT32))};
}

Values hann_window(Builder& b, const Call& c) { return cosine_window(b, c, 0.5, 0.5, 0); }

Values blackman_window(Builder& b, const Call& c) { return cosine_window(b, c, 0.42, 0.5, 0.08); }

Values hamming_window(Builder& b, const Call& c) {
  if (c.opset() < 29) return cosine_window(b, c, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(b, c, c->real("alpha", 0.54F), c->real("beta", 0.46F), 0);
}

// Triangles whose corners are evenly spaced in mels, and rounded down to whole frequency bins.
Values mel_weight_matrix(Builder& b, const Call& c) {
  const int64_t bands = c.read_integer(0);
  const int64_t length = c.read_integer(1);
  require(bands >= 0 && bands <= kMaxPieces && length >= 0, "it takes from 0 to {} bands",
          kMaxPieces);
  constexpr double kKnee = 700;  // Hz
  const double low = std::log1p(c.read_real(3) / kKnee);
  const double step = (std::log1p(c.read_real(4) / kKnee) - low) / static_cast<double>(bands + 2);
  const double bins_per_hertz = (static_cast<double>(length) + 1) / c.read_real(2);
  std::vector<double> corners(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    corners[i] =
        std::floor(kKnee * std::expm1(low + step * static_cast<double>(i)) * bins_per_hertz);
  }
  const auto corner = [&](int64_t i) {
    return slice_axis(b, b.constant(corners, {bands + 2}), 0, i, bands);
  };
  const Value peaks = corner(1);
  const Value offsets = sub(b, b.convert(iota(b, length / 2 + 1, 0, 2), TENON_FLOAT64), peaks);
  const Value reach = sub(b, b.select(less(b, offsets, 0), corner(0), corner(2)), peaks);
  const Value slopes = max(
      b, sub(b, 1, div(b, b.unary(TENON_UNARY_ABS, offsets), b.unary(TENON_UNARY_ABS, reach))), 0);
  return {b.convert(select(b, equal(b, offsets, 0), 1, slopes),
                    c->type("output_datatype", TENON_FLOAT32))};
}

constexpr Operator kOperators[] = {
    {"BlackmanWindow", 17, 1, blackman_window, "output_datatype periodic"},
    {"DFT", 17, 3, dft, "axis inverse onesided"},
    {"HammingWindow", 17, 1, hamming_window, "alpha beta output_datatype periodic"},
    {"HannWindow", 17, 1, hann_window, "output_datatype periodic"},
    {"MelWeightMatrix", 17, 5, mel_weight_matrix, "output_datatype"},
    {"STFT", 17, 4, widened<stft>, "onesided"},
};

}  // namespace

Family signal_operators() { return kOperators; }

}  // namespace tenon::onnx
