// cpu_x86's wider instruction sets, on the plain arrays of twin.hpp.
#include <array>

#include "plugins/cpu_common/backend.hpp"

TENON_DECLARE_KERNELS(twin8)
TENON_DECLARE_KERNELS(twin8_dot)
TENON_DECLARE_KERNELS(twin16)
TENON_DECLARE_KERNELS(twin16_dot)
TENON_DECLARE_KERNELS(twin16_unit)

namespace tenon::cpu {
namespace {

constexpr auto kEight =
    add_kernels<twin8::add_general_kernels, twin8::add_float_kernels, twin8::add_code_kernels>;
constexpr auto kEightDot = add_kernels<kEight, twin8_dot::add_code_kernels>;
constexpr auto kSixteen =
    add_kernels<twin16::add_general_kernels, twin16::add_float_kernels, twin16::add_code_kernels>;

constexpr auto kSixteenDot = add_kernels<kSixteen, twin16_dot::add_code_kernels>;

constexpr std::array<InstructionSet, 5> kSets{{
    {"avx2", true, kEight},
    {"avxvnni", true, kEightDot},
    {"avx512", true, kSixteen, kEight},
    {"avx512vnni", true, kSixteenDot, kEightDot},
    {"amx", true, add_kernels<kSixteenDot, twin16_unit::add_staged_code_kernels>, kEightDot,
     twin16_unit::add_bfloat16_kernels},
}};

struct TwinBackend : Backend {
  TwinBackend(const TenonHost& host, std::span<const TenonOption> options)
      : Backend(host, options, kSets, {.relax = [] {}}) {}
};

}  // namespace
}  // namespace tenon::cpu

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return tenon::plugin::table<tenon::cpu::TwinBackend>("cpu_twins", host_abi_version);
}
