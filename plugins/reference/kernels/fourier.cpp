// The discrete Fourier transform, by Stockham's method with one pass for each prime factor.
#include "plugins/reference/kernels.hpp"

namespace tenon::reference {
namespace {

struct Complex {
  double real;
  double imaginary;

  Complex operator+(Complex b) const { return {real + b.real, imaginary + b.imaginary}; }
  Complex operator*(Complex b) const {
    return {real * b.real - imaginary * b.imaginary, real * b.imaginary + imaginary * b.real};
  }
};

int64_t smallest_factor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return factor;
  }
  return n;
}

// `roots` are the powers of a primitive root of unity. The result is in `x` or in `spare`.
const Complex* transform(int64_t size, const Complex* roots, Complex* x, Complex* spare) {
  for (int64_t stride = 1; stride < size; std::swap(x, spare)) {
    const int64_t radix = smallest_factor(size / stride);
    const int64_t rest = size / stride / radix;
    for (int64_t j = 0; j < rest; ++j) {
      for (int64_t r = 0; r < radix; ++r) {
        for (int64_t q = 0; q < stride; ++q) {
          Complex sum = x[q + stride * j];
          for (int64_t t = 1; t < radix; ++t) {
            sum = sum + x[q + stride * (j + t * rest)] * roots[t * r % radix * stride * rest];
          }
          spare[q + stride * (radix * j + r)] = sum * roots[j * r * stride];
        }
      }
    }
    stride *= radix;
  }
  return x;
}

}  // namespace

void emit_fourier(Compiler& compiler, const Node& node) {
  const bool inverse = node.attributes<TenonFourier>().inverse != 0;
  const int64_t size = node.output().dim(-2);
  const int64_t rows = node.output().count() / size / 2;
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / size;
  const double factor = inverse ? 1.0 / size : 1;
  compiler.emit(
      [=](const double* x, double* y, Complex* roots, Complex* row, Complex* spare) {
        for (int64_t i = 0; i < size; ++i) roots[i] = {std::cos(turn * i), std::sin(turn * i)};
        for (int64_t r = 0; r < rows; ++r) {
          for (int64_t i = 0; i < size; ++i, x += 2) row[i] = {x[0], x[1]};
          for (const Complex& value : std::span(transform(size, roots, row, spare), size)) {
            *y++ = value.real * factor;
            *y++ = value.imaginary * factor;
          }
        }
      },
      compiler.read<double>(node.input(0)), compiler.write<double>(node.output()),
      compiler.temporary<Complex>(size), compiler.temporary<Complex>(size),
      compiler.temporary<Complex>(size));
}

}  // namespace tenon::reference
