// Elementwise operators of two broadcast inputs.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

bool is_comparison(TenonBinaryKind kind) { return kind >= TENON_BINARY_EQUAL; }

template <class T>
bool compare(TenonBinaryKind kind, T a, T b) {
  switch (kind) {
    case TENON_BINARY_EQUAL: return a == b;
    case TENON_BINARY_NOT_EQUAL: return a != b;
    case TENON_BINARY_LESS: return a < b;
    default: return a <= b;
  }
}

template <class T>
bool is_negative(T value) {
  return std::cmp_less(value, 0);
}

template <class T>
T quotient(T a, T b) {
  if (b == 0) throw std::domain_error("integer division by zero");
  // The lowest integer over -1 traps, where it should wrap.
  return std::cmp_equal(b, -1) ? -a : a / b;
}

template <class T>
T floor_quotient(T a, T b) {
  const T truncated = quotient(a, b);
  return truncated * b != a && is_negative(a) != is_negative(b) ? truncated - 1 : truncated;
}

template <class T>
T power(T base, T exponent) {
  if (is_negative(exponent)) base = quotient<T>(1, base);
  T result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

template <class T>
T integer_binary(TenonBinaryKind kind, T a, T b) {
  const bool shifts_out = static_cast<uint64_t>(b) >= 64;
  switch (kind) {
    case TENON_BINARY_ADD: return a + b;
    case TENON_BINARY_SUB: return a - b;
    case TENON_BINARY_MUL: return a * b;
    case TENON_BINARY_DIV: return quotient(a, b);
    case TENON_BINARY_MIN: return std::min(a, b);
    case TENON_BINARY_MAX: return std::max(a, b);
    case TENON_BINARY_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case TENON_BINARY_PRELU: return is_negative(a) ? a * b : a;
    case TENON_BINARY_POW: return power(a, b);
    case TENON_BINARY_FLOOR_DIV: return floor_quotient(a, b);
    case TENON_BINARY_FLOOR_MOD: return a - floor_quotient(a, b) * b;
    case TENON_BINARY_TRUNC_MOD: return a - quotient(a, b) * b;
    case TENON_BINARY_ATAN2: return static_cast<T>(std::atan2(a, b));
    case TENON_BINARY_AND: return a & b;
    case TENON_BINARY_OR: return a | b;
    case TENON_BINARY_XOR: return a ^ b;
    case TENON_BINARY_SHIFT_LEFT: return shifts_out ? 0 : a << b;
    case TENON_BINARY_SHIFT_RIGHT: return shifts_out ? -T{is_negative(a)} : a >> b;
    default: return compare(kind, a, b);
  }
}

template <class T, class Function>
void emit_elementwise(Compiler& compiler, const Node& node, Function function) {
  const auto dims = node.output().dims();
  Walk rows(dims,
            {strides_of(node.input(0).dims()), strides_of(node.input(1).dims()), strides_of(dims)});
  const Walk::Axis row = rows.take_innermost();
  compiler.emit(
      [=](const T* a, const T* b, T* y) {
        const int64_t size = row.size;
        const int64_t a_step = row.strides[0];
        const int64_t b_step = row.strides[1];
        rows.for_each([&](Walk::Offsets at) {
          for (int64_t i = 0; i < size; ++i) {
            y[at[2] + i] = function(a[at[0] + i * a_step], b[at[1] + i * b_step]);
          }
        });
      },
      compiler.read<T>(node.input(0)), compiler.read<T>(node.input(1)),
      compiler.write<T>(node.output()));
}

template <class T>
void emit_any_kind(Compiler& compiler, const Node& node, TenonBinaryKind kind) {
  emit_elementwise<T>(compiler, node, [kind](T a, T b) -> T {
    if constexpr (std::is_integral_v<T>) {
      return integer_binary(kind, a, b);
    } else {
      return is_comparison(kind) ? compare(kind, a, b) : numerics::binary(kind, a, b);
    }
  });
}

void emit_quantized_sum(Compiler& compiler, const Node& node, float b_sign) {
  const numerics::Codes out = node.output().codes();
  const float a_multiplier = numerics::rescale_multiplier(node.input(0).codes().scale, out.scale);
  const float b_multiplier =
      b_sign * numerics::rescale_multiplier(node.input(1).codes().scale, out.scale);
  emit_elementwise<int64_t>(compiler, node, [=](int64_t a, int64_t b) {
    return int64_t{numerics::add_quantized(a, a_multiplier, b, b_multiplier, out)} - out.zero_point;
  });
}

void emit_quantized_product(Compiler& compiler, const Node& node) {
  const numerics::Codes out = node.output().codes();
  const float multiplier = numerics::product_multiplier(node.input(0).codes().scale,
                                                        node.input(1).codes().scale, out.scale);
  emit_elementwise<int64_t>(compiler, node, [=](int64_t a, int64_t b) {
    return requantize_centred(a * b, multiplier, out);
  });
}

}  // namespace

void emit_binary(Compiler& compiler, const Node& node) {
  const TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
  if (is_quantized(node)) {
    if (kind == TENON_BINARY_ADD) return emit_quantized_sum(compiler, node, 1);
    if (kind == TENON_BINARY_SUB) return emit_quantized_sum(compiler, node, -1);
    if (kind == TENON_BINARY_MUL) return emit_quantized_product(compiler, node);
  }
  const Tensor a = node.input(0);
  if (a.type() == TENON_FLOAT64) return emit_any_kind<double>(compiler, node, kind);
  if (is_float(a.type()) || a.quantization() != nullptr) {
    // Folding a normalisation multiplies all of a model's weights.
    if (kind == TENON_BINARY_MUL) return emit_elementwise<float>(compiler, node, std::multiplies{});
    return emit_any_kind<float>(compiler, node, kind);
  }
  if (a.type() == TENON_UINT64) return emit_any_kind<uint64_t>(compiler, node, kind);
  emit_any_kind<int64_t>(compiler, node, kind);
}

}  // namespace tenon::reference
