// Operators that sum, or otherwise combine, elements along axes.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

void emit_quantized_softmax(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonSoftmax>();
  const AxisSplit rows(node.output(), node.output().rank() - 1);
  const float scale = node.input(0).codes().scale;
  const numerics::Codes out = node.output().codes();
  compiler.emit(
      [=](const int64_t* x, int64_t* y) {
        const auto weight = [&](int64_t distance) {
          return numerics::softmax_weight(distance, scale, op.beta);
        };
        for (int64_t row = 0; row < rows.outer; ++row, x += rows.size, y += rows.size) {
          numerics::softmax_quantized(x, y, rows.size, op, scale, out, weight);
          for (int64_t i = 0; i < rows.size; ++i) y[i] -= out.zero_point;
        }
      },
      compiler.read<int64_t>(node.input(0)), compiler.write<int64_t>(node.output()));
}

void softmax_row(const TenonSoftmax& op, const double* x, double* y, int64_t size) {
  for (int64_t i = 0; i < size; ++i) y[i] = op.beta * x[i];
  const int64_t top = std::max_element(y, y + size) - y;
  const double best = y[top];
  // Leaving out the best's 1 keeps the digits of a logarithm near zero.
  double others = 0;
  for (int64_t i = 0; i < size; ++i) others += i == top ? 0 : std::exp(y[i] - best);
  const double sum = 1 + others;
  const double log_sum = std::log1p(others);
  for (int64_t i = 0; i < size; ++i) {
    y[i] = op.logarithm != 0 ? y[i] - best - log_sum : std::exp(y[i] - best) / sum;
  }
}

void normalize_row(const TenonNormalize& op, const double* x, const double* scale,
                   const double* bias, double* y, int64_t size) {
  const double mean = op.centred != 0 ? std::accumulate(x, x + size, 0.0) / size : 0;
  double squares = 0;
  for (int64_t i = 0; i < size; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double deviation = std::sqrt(squares / size + op.epsilon);
  for (int64_t i = 0; i < size; ++i) {
    y[i] = (x[i] - mean) / deviation * (scale != nullptr ? scale[i] : 1) +
           (bias != nullptr ? bias[i] : 0);
  }
}

}  // namespace

void emit_reduce(Compiler& compiler, const Node& node) {
  const TenonReduceKind kind = node.attributes<TenonReduce>().kind;
  const Tensor input = node.input(0);
  const Tensor output = node.output();
  Walk rows(input.dims(), {strides_of(input.dims()), strides_of(output.dims())});
  const Walk::Axis row = rows.take_innermost();
  const int64_t count = output.count();
  const bool is_sum = kind == TENON_REDUCE_SUM || kind == TENON_REDUCE_MEAN;
  const int64_t divisor = kind == TENON_REDUCE_MEAN ? input.count() / count : 1;
  const Averaging average(node);
  const bool on_reals = input.quantization() != nullptr && kind == TENON_REDUCE_PRODUCT;
  with_wide_type(on_reals ? TENON_FLOAT64 : output.type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, T* y) {
          std::fill_n(y, count, identity<T>(kind, output));
          rows.for_each([&](Walk::Offsets at) {
            for (int64_t i = 0; i < row.size; ++i) {
              T& total = y[at[1] + i * row.strides[1]];
              total = combine(kind, total, x[at[0] + i]);
            }
          });
          if (!is_sum) return;
          for (int64_t i = 0; i < count; ++i) y[i] = average(y[i], divisor);
        },
        compiler.read<T>(input), compiler.write<T>(output));
  });
}

void emit_cumulate(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonCumulate>();
  const Tensor output = node.output();
  const AxisSplit split(output, op.axis);
  with_wide_type(output.type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, T* y) {
          for (int64_t line = 0; line < split.lines(); ++line) {
            const int64_t start = split.start(line);
            T total = identity<T>(op.kind, output);
            for (int64_t step = 0; step < split.size; ++step) {
              const int64_t i =
                  start + (op.reverse != 0 ? split.size - 1 - step : step) * split.inner;
              const T before = std::exchange(total, combine(op.kind, total, x[i]));
              y[i] = op.exclusive != 0 ? before : total;
            }
          }
        },
        compiler.read<T>(node.input(0)), compiler.write<T>(output));
  });
}

void emit_softmax(Compiler& compiler, const Node& node) {
  if (is_quantized(node)) return emit_quantized_softmax(compiler, node);
  compiler.emit(
      [op = node.attributes<TenonSoftmax>(), count = node.output().count(),
       size = node.output().dim(-1)](const double* x, double* y) {
        for (int64_t i = 0; i < count; i += size) softmax_row(op, x + i, y + i, size);
      },
      compiler.read<double>(node.input(0)), compiler.write<double>(node.output()));
}

void emit_normalize(Compiler& compiler, const Node& node) {
  compiler.emit(
      [op = node.attributes<TenonNormalize>(), count = node.output().count(),
       size = node.output().dim(-1)](const double* x, const double* scale, const double* bias,
                                     double* y) {
        for (int64_t i = 0; i < count; i += size)
          normalize_row(op, x + i, scale, bias, y + i, size);
      },
      compiler.read<double>(node.input(0)), compiler.read<double>(node.input(1)),
      compiler.read<double>(node.input(2)), compiler.write<double>(node.output()));
}

}  // namespace tenon::reference
