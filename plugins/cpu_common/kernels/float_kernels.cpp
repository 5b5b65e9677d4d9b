// Lists the kernels that multiply floats.
#include "plugins/cpu_common/kernels/packed_weights.hpp"
#include "plugins/cpu_common/kernels/skipping.hpp"
#include "plugins/cpu_common/kernels/window.hpp"
#include "plugins/cpu_common/kernels/winograd.hpp"

namespace tenon::cpu::TENON_ISA {

void add_float_kernels(KernelSet& set) {
  TypedKernels& kernels = set.typed.entries[static_cast<int>(Storage::kFloat)];
  add_gemm_kernels<float>(kernels);
  add_skipping_kernels<float>(kernels);
  add_window_kernels<float>(kernels);
  add_winograd_kernels<float>(kernels);
  add_layered_kernels<float>(kernels);
  add_packed_weight_kernels(set);
}

}  // namespace tenon::cpu::TENON_ISA
