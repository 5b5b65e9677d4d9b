#include "plugins/cpu_x86/instruction_sets.hpp"

#include <asm/prctl.h>
#include <cpuinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

TENON_DECLARE_KERNELS(sse4)
TENON_DECLARE_KERNELS(avx2)
TENON_DECLARE_KERNELS(avxvnni)
TENON_DECLARE_KERNELS(avx512)
TENON_DECLARE_KERNELS(avx512vnni)
TENON_DECLARE_KERNELS(avx512vnni_narrow)
TENON_DECLARE_KERNELS(amx)

namespace tenon::cpu {
namespace {

constexpr auto kSse4 =
    add_kernels<sse4::add_general_kernels, sse4::add_float_kernels, sse4::add_code_kernels>;
constexpr auto kAvx2 =
    add_kernels<avx2::add_general_kernels, avx2::add_float_kernels, avx2::add_code_kernels>;
constexpr auto kAvx512 =
    add_kernels<avx512::add_general_kernels, avx512::add_float_kernels, avx512::add_code_kernels>;

constexpr auto kAvx512Vnni = add_kernels<kAvx512, avx512vnni::add_code_kernels>;
constexpr auto kAvx512VnniNarrow = add_kernels<kAvx2, avx512vnni_narrow::add_code_kernels>;

// Linux lets a process use the tile registers only once it has asked to. Every processor that has
// them multiplies both bytes and bfloat16.
bool may_use_amx() {
  constexpr int kTileData = 18;  // the number of their part of the XSAVE state
  return cpuinfo_has_x86_avx512bf16() &&
         syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, kTileData) == 0;
}

}  // namespace

std::vector<InstructionSet> instruction_sets() {
  require(cpuinfo_initialize(), "cpuinfo cannot identify this processor");
  const bool avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_bmi();
  const bool avx512 = avx2 && cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512bw() &&
                      cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512vl();
  const bool avx512vnni = avx512 && cpuinfo_has_x86_avx512vnni();
  const bool avxvnni =
      avx2 && __builtin_cpu_supports("avxvnni");  // Debian 12's cpuinfo predates it
  return {
      {"sse4", cpuinfo_has_x86_sse4_1(), kSse4},
      {"avx2", avx2, kAvx2},
      {"avxvnni", avxvnni, add_kernels<kAvx2, avxvnni::add_code_kernels>},
      {"avx512", avx512, kAvx512, kAvx2},
      {"avx512vnni", avx512vnni, kAvx512Vnni, kAvx512VnniNarrow},
      {"amx", avx512vnni && may_use_amx(), add_kernels<kAvx512Vnni, amx::add_staged_code_kernels>,
       kAvx512VnniNarrow, amx::add_bfloat16_kernels},
  };
}

}  // namespace tenon::cpu
