// Elementwise operators of one input.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"

namespace tenon::reference {
namespace {

bool keeps_integers_exact(TenonUnaryKind kind) {
  return kind <= TENON_UNARY_SQUARE || kind == TENON_UNARY_NOT;
}

template <class T>
T integer_unary(TenonUnaryKind kind, T x, bool is_bool) {
  switch (kind) {
    case TENON_UNARY_ABS: return std::cmp_less(x, 0) ? -x : x;
    case TENON_UNARY_NEG: return -x;
    case TENON_UNARY_SIGN: return std::cmp_less(x, 0) ? -1 : std::min<T>(x, 1);
    case TENON_UNARY_SQUARE: return x * x;
    case TENON_UNARY_NOT: return is_bool ? x ^ 1 : ~x;
    default: return x;
  }
}

void emit_requantize(Compiler& compiler, const Tensor& input, const Tensor& output) {
  compiler.emit(
      [=](const int64_t* x, int64_t* y) {
        CodesCursor in_cursor(input);
        CodesCursor out_cursor(output);
        for (int64_t i = 0, count = output.count(); i < count; ++i) {
          const numerics::Codes& out = out_cursor.next();
          const float multiplier = numerics::rescale_multiplier(in_cursor.next().scale, out.scale);
          y[i] = requantize_centred(x[i], multiplier, out);
        }
      },
      compiler.read<int64_t>(input), compiler.write<int64_t>(output));
}

}  // namespace

void emit_unary(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonUnary>();
  const Tensor input = node.input(0);
  if (op.kind == TENON_UNARY_IDENTITY && !is_quantized(node)) return emit_convert(compiler, node);
  const bool is_exact = input.quantization() == nullptr && keeps_integers_exact(op.kind);
  const bool is_bool = input.type() == TENON_BOOL;
  with_wide_type(is_exact ? input.type() : TENON_FLOAT64, [&]<class T>(T) {
    compiler.emit(
        [=, count = input.count()](const T* x, T* y) {
          for (int64_t i = 0; i < count; ++i) {
            if constexpr (std::is_integral_v<T>) {
              y[i] = integer_unary(op.kind, x[i], is_bool);
            } else {
              y[i] = numerics::unary(op, x[i]);
            }
          }
        },
        compiler.read<T>(input), compiler.write<T>(node.output()));
  });
}

void emit_convert(Compiler& compiler, const Node& node) {
  const Tensor input = node.input(0);
  const Tensor output = node.output();
  if (is_quantized(node)) return emit_requantize(compiler, input, output);
  if (output.type() == TENON_FLOAT32 || input.type() == TENON_FLOAT32 ||
      input.quantization() != nullptr || output.quantization() != nullptr) {
    return compiler.copy(input, compiler.write<float>(output));
  }
  with_wide_type(input.type(),
                 [&]<class T>(T) { compiler.copy(input, compiler.write<T>(output)); });
}

}  // namespace tenon::reference
