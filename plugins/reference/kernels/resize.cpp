// Resampling through tables, one spatial axis at a time.
#include "plugins/reference/kernels.hpp"

namespace tenon::reference {
namespace {

// The sizes of one pass, from [outer, from, inner] to [outer, to, inner].
struct Pass {
  int64_t outer;
  int64_t from;
  int64_t to;
  int64_t inner;
  int64_t taps;
};

template <class T>
void resample(const Pass& pass, const T* x, const int64_t* sources, const float* weights, T* y) {
  for (int64_t o = 0; o < pass.outer; ++o) {
    for (int64_t i = 0; i < pass.to; ++i, y += pass.inner) {
      for (int64_t tap = 0; tap < pass.taps; ++tap) {
        const T* row = x + (o * pass.from + sources[i * pass.taps + tap]) * pass.inner;
        if (weights == nullptr) {
          std::copy_n(row, pass.inner, y);
        } else if constexpr (std::is_same_v<T, float>) {
          const float weight = weights[i * pass.taps + tap];
          for (int64_t c = 0; c < pass.inner; ++c) {
            y[c] = tap == 0 ? weight * row[c] : y[c] + weight * row[c];
          }
        }
      }
    }
  }
}

// Each element is `width` values of T.
template <class T>
void emit_passes(Compiler& compiler, const Node& node, int64_t width, Array<T> x, Array<T> y) {
  const Tensor input = node.input(0);
  const int last_axis = input.rank() - 2;
  for (int axis = 1; axis <= last_axis; ++axis) {
    const Tensor sources = node.input(2 * axis - 1);
    const Pass pass{node.output().extent(0, axis), input.dim(axis), sources.dim(0),
                    input.extent(axis + 1, input.rank()) * width, sources.dim(1)};
    const auto next =
        axis == last_axis
            ? y
            : compiler.temporary<T>(checked_product(pass.outer * pass.to, pass.inner));
    compiler.emit([pass](auto*... arrays) { resample<T>(pass, arrays...); }, x,
                  compiler.read<int64_t>(sources), compiler.read<float>(node.input(2 * axis)),
                  next);
    x = next;
  }
}

// Plain integers round and saturate as quantised ones do.
void emit_integer_resize(Compiler& compiler, const Node& node) {
  const Tensor input = node.input(0);
  const Tensor output = node.output();
  const auto centred = compiler.temporary<float>(input.count());
  compiler.emit([count = input.count()](const int64_t* x, float* y) { std::copy_n(x, count, y); },
                compiler.read<int64_t>(input), centred);
  const auto resized = compiler.temporary<float>(output.count());
  emit_passes(compiler, node, 1, centred, resized);
  const numerics::Codes out =
      output.quantization() != nullptr
          ? output.codes()
          : numerics::Codes{1, 0, lowest_code(output.type()), highest_code(output.type())};
  compiler.emit(
      [out, count = output.count()](const float* x, int64_t* y) {
        for (int64_t i = 0; i < count; ++i) {
          y[i] = int64_t{numerics::round_into(x[i], out)} - out.zero_point;
        }
      },
      resized, compiler.write<int64_t>(output));
}

}  // namespace

void emit_resize(Compiler& compiler, const Node& node) {
  const Tensor input = node.input(0);
  const Tensor output = node.output();
  bool interpolates = false;
  for (int i = 2; i < node.input_count(); i += 2) interpolates = interpolates || node.input(i);
  if (!interpolates) {
    emit_passes(compiler, node, element_width(input), compiler.read_elements(input),
                compiler.write_elements(output));
  } else if (is_float(input.type())) {
    emit_passes(compiler, node, 1, compiler.read<float>(input), compiler.write<float>(output));
  } else {
    emit_integer_resize(compiler, node);
  }
}

}  // namespace tenon::reference
