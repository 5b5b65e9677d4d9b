// The cpu_neon plugin: finds what this processor has, and hands the rest to cpu_common.
#include <array>
#include <sys/auxv.h>

#include "plugins/cpu_common/backend.hpp"

TENON_DECLARE_KERNELS(neon)
TENON_DECLARE_KERNELS(dotprod)
TENON_DECLARE_KERNELS(i8mm)

namespace tenon::cpu {
namespace {

// A vector of int16 pairs takes two multiplies, and only half of the vector units have them.
void price_words(KernelSet& set) { set.typed[Storage::kInt16].vector_cycles *= 4; }

// dotprod has no product of unsigned and signed bytes.
void make_weights_unsigned(KernelSet& set) { set.byte_weight_zero = 128; }

constexpr auto kNeon = add_kernels<neon::add_general_kernels, neon::add_float_kernels,
                                   neon::add_code_kernels, price_words>;

// Linux reports what every core has. Debian 12's cpuinfo predates i8mm.
std::array<InstructionSet, 3> instruction_sets() {
  const bool dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  const bool i8mm = dotprod && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
  return {{
      {"neon", true, kNeon},
      {"dotprod", dotprod, add_kernels<kNeon, dotprod::add_code_kernels, make_weights_unsigned>},
      {"i8mm", i8mm, add_kernels<kNeon, i8mm::add_code_kernels, i8mm::add_staged_code_kernels>},
  }};
}

struct NeonBackend : Backend {
  NeonBackend(const TenonHost& host, std::span<const TenonOption> options)
      : Backend(host, options, instruction_sets(), {.relax = [] { asm volatile("yield"); }}) {}
};

}  // namespace
}  // namespace tenon::cpu

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return tenon::plugin::table<tenon::cpu::NeonBackend>("cpu_neon", host_abi_version);
}
