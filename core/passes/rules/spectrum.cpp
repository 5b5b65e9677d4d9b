#include <complex>
#include <numbers>

#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// A shorter transform costs little as it is.
constexpr int64_t kShortest = 32;
// Tables of up to 2 MiB stay in cache.
constexpr int64_t kLargestTable = 1 << 19;

// exp(-2 pi i k / length)
class Roots {
 public:
  explicit Roots(int64_t length) {
    for (int64_t k = 0; k < length; ++k) {
      const double turns = static_cast<double>(k) / static_cast<double>(length);
      roots_.emplace_back(std::polar(1.0, -2 * std::numbers::pi * turns));
    }
  }
  std::complex<float> operator[](int64_t k) const { return roots_[k % std::ssize(roots_)]; }

 private:
  std::vector<std::complex<float>> roots_;
};

// Cooley and Tukey's split of length = inner * outer, with n = outer * n1 + n2 and
// k = k1 + inner * k2:   X[k] = sum over n2 of w^(inner n2 k2) * sum over n1 of w^(n k1) * x[n].
struct Split {
  Split(int64_t length, int64_t bins) {
    for (int64_t factor = 2; factor * factor <= length; ++factor) {
      if (length % factor == 0) outer = factor;
    }
    inner = length / outer;
    rounds = (bins + inner - 1) / inner;
  }

  // [n2, n1, (part, k1)]
  Value inner_table(Builder& b, const Roots& w) const {
    std::vector<float> table(outer * inner * 2 * inner);
    for (int64_t n = 0; n < inner * outer; ++n) {
      float* row = &table[(n % outer * inner + n / outer) * 2 * inner];
      for (int64_t k1 = 0; k1 < inner; ++k1) {
        row[k1] = w[n * k1].real();
        row[inner + k1] = w[n * k1].imag();
      }
    }
    return b.constant(table, {outer, inner, 2 * inner});
  }

  // [(part, k2), (n2, part)]
  Value outer_table(Builder& b, const Roots& w) const {
    std::vector<float> real;
    std::vector<float> imaginary;
    for (int64_t k2 = 0; k2 < rounds; ++k2) {
      for (int64_t n2 = 0; n2 < outer; ++n2) {
        const std::complex<float> root = w[inner * n2 * k2];
        real.insert(real.end(), {root.real(), -root.imag()});
        imaginary.insert(imaginary.end(), {root.imag(), root.real()});
      }
    }
    real.insert(real.end(), imaginary.begin(), imaginary.end());
    return b.constant(real, {2 * rounds, 2 * outer});
  }

  int64_t inner = 1;
  int64_t outer = 1;
  int64_t rounds = 1;  // how many values of k2 the bins need
};

// From reals [frames, length] to their first bins, [frames, bins, 2].
Value first_bins(Builder& b, Value x, const Split& split, int64_t bins) {
  const int64_t frames = b.dim(x, 0);
  const Roots roots(b.dim(x, 1));
  x = b.transpose(b.reshape(x, {frames, split.inner, split.outer}), {2, 0, 1});
  x = b.transpose(b.matmul(x, split.inner_table(b, roots)), {1, 0, 2});
  x = b.matmul(split.outer_table(b, roots), b.reshape(x, {frames, 2 * split.outer, split.inner}));
  x = b.slice(b.reshape(x, {frames, 2, -1}), {0, 0, 0}, {frames, 2, bins});
  return b.transpose(x, {0, 2, 1});
}

// The reals [..., length, 1] that x extends with imaginary parts of zero, or absent.
Value real_parts(Rewriter& r, Value x) {
  const Node* pad = r.producer(x, TENON_OP_PAD);
  if (pad == nullptr || !fills_with_zeros(*pad)) return {};
  const TenonPad& amounts = pad->as<TenonPad>();
  Shape end(amounts.end, amounts.end + r.rank(x));
  if (end.back() != 1 || r.dim(input(*pad), -1) != 1) return {};
  end.back() = 0;
  return r.pad(input(*pad), {amounts.begin, amounts.begin + r.rank(x)}, end);
}

}  // namespace

Value spectrum_as_products(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_SLICE) return {};
  const Node* fourier = r.sole_producer(input(node), TENON_OP_FOURIER);
  if (fourier == nullptr || fourier->as<TenonFourier>().inverse != 0) return {};
  const Form& result = r.tensor(output(node));
  const int64_t length = r.dim(input(node), -2);
  const int64_t bins = r.dim(output(node), -2);
  const Split split(length, bins);
  if (result.encoding != TENON_FLOAT32 || length < kShortest ||
      split.inner > kLargestTable / (2 * length)) {
    return {};
  }
  const TenonSlice& slice = node.as<TenonSlice>();
  for (int axis = 0; axis < result.rank(); ++axis) {
    const bool is_whole = result.shape[axis] == r.dim(input(node), axis);
    if (slice.begin[axis] != 0 || slice.step[axis] != 1 ||
        (!is_whole && axis != result.rank() - 2)) {
      return {};
    }
  }
  const Value reals = real_parts(r, input(*fourier));
  if (!reals) return {};
  return r.reshape(first_bins(r, r.reshape(reals, {-1, length}), split, bins), result.shape);
}

}  // namespace tenon::passes
