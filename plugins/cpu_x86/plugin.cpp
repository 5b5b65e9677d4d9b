// The cpu_x86 plugin: finds what this processor has, and hands the rest to cpu_common.
#include <array>
#include <asm/prctl.h>
#include <cpuinfo.h>
#include <emmintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugins/cpu_common/backend.hpp"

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

std::array<InstructionSet, 6> instruction_sets() {
  require(cpuinfo_initialize(), "cpuinfo cannot identify this processor");
  const bool avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_bmi();
  const bool avx512 = avx2 && cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512bw() &&
                      cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512vl();
  const bool avx512vnni = avx512 && cpuinfo_has_x86_avx512vnni();
  const bool avxvnni =
      avx2 && __builtin_cpu_supports("avxvnni");  // Debian 12's cpuinfo predates it
  return {{
      {"sse4", cpuinfo_has_x86_sse4_1(), kSse4},
      {"avx2", avx2, kAvx2},
      {"avxvnni", avxvnni, add_kernels<kAvx2, avxvnni::add_code_kernels>},
      {"avx512", avx512, kAvx512, kAvx2},
      {"avx512vnni", avx512vnni, kAvx512Vnni, kAvx512VnniNarrow},
      {"amx", avx512vnni && may_use_amx(), add_kernels<kAvx512Vnni, amx::add_staged_code_kernels>,
       kAvx512VnniNarrow, amx::add_bfloat16_kernels},
  }};
}

Machine describe_machine() {
  Machine machine{.relax = [] { _mm_pause(); }};
  if (!cpuinfo_initialize()) return machine;
  const cpuinfo_processor* processor = cpuinfo_get_processor(0);
  const auto share = [&](const cpuinfo_cache* cache, size_t& bytes) {
    if (cache == nullptr || cache->size == 0) return;
    bytes = cache->size / std::max(cache->processor_count / processor->core->processor_count, 1U);
  };
  share(processor->cache.l1d, machine.l1_bytes);
  share(processor->cache.l2, machine.l2_bytes);
  // Intel's servers have 512-bit units; Zen 4 passes such a vector through 256-bit ones.
  if (processor->core->vendor == cpuinfo_vendor_intel) machine.wide_speed = 1.6;
  return machine;
}

struct X86Backend : Backend {
  X86Backend(const TenonHost& host, std::span<const TenonOption> options)
      : Backend(host, options, instruction_sets(), describe_machine()) {}
};

}  // namespace
}  // namespace tenon::cpu

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return tenon::plugin::table<tenon::cpu::X86Backend>("cpu_x86", host_abi_version);
}
