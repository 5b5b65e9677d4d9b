// Pooling, and its inverse.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/sliding.hpp"

namespace tenon::reference {

void emit_pool(Compiler& compiler, const Node& node) {
  const auto& op = node.attributes<TenonPool>();
  const Tensor output = node.output();
  const Sliding sliding(op.window, output, node.input(0));
  const TenonReduceKind kind = op.kind == TENON_POOL_MAX ? TENON_REDUCE_MAX : TENON_REDUCE_MEAN;
  const int64_t channels = output.dim(-1);
  const int64_t pixels = output.count() / channels;
  const Averaging average(node);
  with_wide_type(output.type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, T* y, int64_t* taps) {
          std::fill_n(y, pixels * channels, identity<T>(kind, output));
          std::fill_n(taps, pixels, 0);
          sliding.for_each_tap([=](int64_t anchor, int64_t /*tap*/, int64_t pixel) {
            T* out = y + anchor * channels;
            for (int64_t c = 0; c < channels; ++c) {
              out[c] = combine(kind, out[c], x[pixel * channels + c]);
            }
            ++taps[anchor];
          });
          if (kind == TENON_REDUCE_MAX) return;
          for (int64_t i = 0; i < pixels * channels; ++i) {
            y[i] = average(y[i], std::max<int64_t>(taps[i / channels], 1));
          }
        },
        compiler.read<T>(node.input(0)), compiler.write<T>(output),
        compiler.temporary<int64_t>(pixels));
  });
}

void emit_arg_max_pool(Compiler& compiler, const Node& node) {
  const Tensor output = node.output();
  const Sliding sliding(node.attributes<TenonWindow>(), output, node.input(0));
  const int64_t channels = output.dim(-1);
  with_wide_type(output.type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, T* y, int64_t* positions) {
          std::fill_n(y, output.count(), lowest<T>(output));
          std::fill_n(positions, output.count(), 0);
          int64_t previous_anchor = -1;
          sliding.for_each_tap([&](int64_t anchor, int64_t tap, int64_t pixel) {
            const bool is_first = std::exchange(previous_anchor, anchor) != anchor;
            for (int64_t c = 0; c < channels; ++c) {
              const T value = x[pixel * channels + c];
              if (!is_first && !is_above(value, y[anchor * channels + c])) continue;
              y[anchor * channels + c] = value;
              positions[anchor * channels + c] = tap;
            }
          });
        },
        compiler.read<T>(node.input(0)), compiler.write<T>(output),
        compiler.write<int64_t>(node.output(1)));
  });
}

void emit_unpool(Compiler& compiler, const Node& node) {
  const Tensor output = node.output();
  const Sliding sliding(node.attributes<TenonWindow>(), node.input(0), output);
  const int64_t channels = output.dim(-1);
  with_wide_type(output.type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, const int64_t* positions, T* y) {
          std::fill_n(y, output.count(), 0);
          sliding.for_each_tap([=](int64_t anchor, int64_t tap, int64_t pixel) {
            for (int64_t c = 0; c < channels; ++c) {
              const int64_t i = anchor * channels + c;
              if (positions[i] == tap) y[pixel * channels + c] = x[i];
            }
          });
        },
        compiler.read<T>(node.input(0)), compiler.read<int64_t>(node.input(1)),
        compiler.write<T>(output));
  });
}

}  // namespace tenon::reference
