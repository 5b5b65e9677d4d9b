// Lists the kernels of a matrix unit.
#include "plugins/cpu_common/kernels/staged.hpp"

namespace tenon::cpu::TENON_ISA {

void add_staged_code_kernels(KernelSet& set) {
  TypedKernels& kernels = set.typed.entries[static_cast<int>(Storage::kUint8)];
  kernels.staged = staged_product<uint8_t>;
  kernels.staged_vector_cycles = kUnitVectorCycles;
}

void add_bfloat16_kernels(KernelSet& set) {
  TypedKernels& kernels = set.typed.entries[static_cast<int>(Storage::kFloat)];
  kernels.staged = staged_product<float>;
  kernels.staged_vector_cycles = kUnitVectorCycles;
}

}  // namespace tenon::cpu::TENON_ISA
