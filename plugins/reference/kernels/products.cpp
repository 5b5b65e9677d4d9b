// Convolutions and matrix products: sums of dot products, on top of a bias.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/sliding.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, T>;

template <class T>
Sum<T> dot(const T* a, const T* b, int64_t count) {
  Sum<T> sum = 0;
  int64_t i = 0;
  if constexpr (std::is_same_v<T, int16_t>) {
    // This many products of centred 8-bit codes cannot overflow 32 bits.
    constexpr int64_t kSafeRun = 1 << 15;
    while (i < count) {
      int32_t partial = 0;
      for (const int64_t end = std::min(count, i + kSafeRun); i < end; ++i) partial += a[i] * b[i];
      sum += partial;
    }
  } else if constexpr (std::is_same_v<T, float>) {
    // Independent sums vectorise, and gather less rounding error.
    constexpr int64_t kLanes = 16;
    if (count >= kLanes) {
      std::array<float, kLanes> lanes{};
      for (; i + kLanes <= count; i += kLanes) {
        for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
      }
      for (int64_t lane = 0; lane < 4; ++lane) {
        sum += (lanes[lane] + lanes[lane + 4]) + (lanes[lane + 8] + lanes[lane + 12]);
      }
    }
  }
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

// Sets every pixel of the output to the bias.
template <class S>
Array<S> emit_bias(Compiler& compiler, const Node& node) {
  const auto sums = compiler.write<S>(node.output());
  compiler.emit(
      [count = node.output().count(), channels = node.output().dim(-1)](const S* bias, S* y) {
        if (bias == nullptr) {
          std::fill_n(y, count, 0);
        } else {
          for (int64_t i = 0; i < count; i += channels) std::copy_n(bias, channels, y + i);
        }
      },
      compiler.read<S>(node.input(2)), sums);
  return sums;
}

void emit_requantize(Compiler& compiler, const Node& node, Array<int64_t> sums) {
  const numerics::Codes out = node.output().codes();
  std::vector<float> multipliers(node.output().dim(-1));
  for (int64_t i = 0; i < std::ssize(multipliers); ++i) {
    multipliers[i] = numerics::product_multiplier(node.input(0).codes().scale,
                                                  node.input(1).codes(i).scale, out.scale);
  }
  compiler.emit(
      [=, count = node.output().count()](int64_t* y) {
        for (int64_t i = 0; i < count;) {
          for (const float multiplier : multipliers) {
            y[i] = requantize_centred(y[i], multiplier, out);
            ++i;
          }
        }
      },
      sums);
}

// Calls add_products(x, weights, sums), which emits the step that is particular to the operator.
template <class AddProducts>
void emit_products(Compiler& compiler, const Node& node, const AddProducts& add_products) {
  const auto emit_as = [&]<class T>(T) {
    const auto sums = emit_bias<Sum<T>>(compiler, node);
    add_products(compiler.read<T>(node.input(0)), compiler.read<T>(node.input(1)), sums);
    if constexpr (std::is_integral_v<T>) {
      if (is_quantized(node)) emit_requantize(compiler, node, sums);
    }
  };
  const Type type = node.input(0).type();
  if (type == TENON_FLOAT64) return emit_as(double{});
  if (is_float(type)) return emit_as(float{});
  if (bit_width(type) <= 8 && bit_width(node.input(1).type()) <= 8) return emit_as(int16_t{});
  emit_as(int64_t{});
}

void emit_convolution(Compiler& compiler, const Node& node, bool transposed) {
  const auto& op = node.attributes<TenonConv>();
  const Tensor input = node.input(0);
  const Tensor output = node.output();
  const Sliding sliding =
      transposed ? Sliding(op.window, input, output) : Sliding(op.window, output, input);
  const int64_t groups = op.groups;
  const int64_t depth = input.dim(-1) / groups;
  const int64_t filters = output.dim(-1) / groups;
  const int64_t filter_size = sliding.taps() * depth;
  emit_products(compiler, node, [&]<class T>(Array<T> xs, Array<T> weights, Array<Sum<T>> sums) {
    compiler.emit(
        [=](const T* x, const T* w, Sum<T>* y) {
          sliding.for_each_tap([=](int64_t anchor, int64_t tap, int64_t pixel) {
            const T* in = x + (transposed ? anchor : pixel) * groups * depth;
            Sum<T>* out = y + (transposed ? pixel : anchor) * groups * filters;
            for (int64_t group = 0; group < groups; ++group) {
              for (int64_t o = group * filters; o < (group + 1) * filters; ++o) {
                out[o] += dot(in + group * depth, w + o * filter_size + tap * depth, depth);
              }
            }
          });
        },
        xs, weights, sums);
  });
}

// A matrix operand's strides along the batch axes of an output of `rank`.
Strides batch_strides(const Tensor& operand, int rank) {
  const Strides own = strides_of(operand.dims());
  Strides strides{};
  std::copy_n(own.begin(), operand.rank() - 2, strides.begin() + (rank - operand.rank()));
  return strides;
}

// [..., K, N] -> [..., N, K]
template <class T>
Array<T> emit_swap_last_axes(Compiler& compiler, const Tensor& tensor, Array<T> values) {
  const int64_t depth = tensor.dim(-2);
  const int64_t columns = tensor.dim(-1);
  const std::array dims{tensor.extent(0, tensor.rank() - 2), columns, depth};
  const Walk walk(dims, {{depth * columns, 1, columns}, strides_of(dims)});
  const auto swapped = compiler.temporary<T>(tensor.count());
  compiler.emit(StridedCopy(sizeof(T), walk), Bytes{values.place}, Bytes{swapped.place});
  return swapped;
}

}  // namespace

void emit_conv(Compiler& compiler, const Node& node) { emit_convolution(compiler, node, false); }

void emit_conv_transpose(Compiler& compiler, const Node& node) {
  emit_convolution(compiler, node, true);
}

void emit_matmul(Compiler& compiler, const Node& node) {
  const Tensor output = node.output();
  const int rank = output.rank();
  const Walk batches(output.dims().first(rank - 2),
                     {batch_strides(node.input(0), rank), batch_strides(node.input(1), rank),
                      strides_of(output.dims())});
  const int64_t rows = output.dim(-2);
  const int64_t columns = output.dim(-1);
  const int64_t depth = node.input(0).dim(-1);
  const bool b_transposed = node.attributes<TenonMatmul>().b_transposed != 0;
  emit_products(compiler, node, [&]<class T>(Array<T> as, Array<T> bs, Array<Sum<T>> sums) {
    compiler.emit(
        [=](const T* a, const T* b, Sum<T>* y) {
          batches.for_each([=](Walk::Offsets at) {
            for (int64_t m = 0; m < rows; ++m) {
              for (int64_t n = 0; n < columns; ++n) {
                y[at[2] + m * columns + n] +=
                    dot(a + at[0] + m * depth, b + at[1] + n * depth, depth);
              }
            }
          });
        },
        as, b_transposed ? bs : emit_swap_last_axes(compiler, node.input(1), bs), sums);
  });
}

}  // namespace tenon::reference
