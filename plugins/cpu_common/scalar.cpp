// The elementwise functions that kernels have no vector form of.
#include <tenon/numerics.h>

#include "plugins/cpu_common/kernel_set.hpp"

namespace tenon::cpu {

void scalar_unary(const Step& step, float* x, int count) {
  const TenonUnary op{static_cast<TenonUnaryKind>(step.function), step.a, step.b};
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(numerics::unary(op, x[i]));
}

void scalar_binary(const Step& step, float* a, const float* b, int count) {
  const auto kind = static_cast<TenonBinaryKind>(step.function);
  for (int i = 0; i < count; ++i) a[i] = numerics::binary(kind, a[i], b[i]);
}

}  // namespace tenon::cpu
