// The cpu_x86 plugin: finds what this processor has, and hands the rest to cpu_common.
#include <cpuinfo.h>
#include <emmintrin.h>

#include "plugins/cpu_x86/instruction_sets.hpp"

namespace tenon::cpu {
namespace {

Machine describe_machine() {
  Machine machine{.relax = [] { _mm_pause(); }};
  if (!cpuinfo_initialize()) return machine;
  const cpuinfo_processor* processor = cpuinfo_get_processor(0);
  if (const cpuinfo_cache* cache = processor->cache.l2; cache != nullptr && cache->size > 0) {
    machine.l2_bytes =
        cache->size / std::max(cache->processor_count / processor->core->processor_count, 1U);
  }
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
