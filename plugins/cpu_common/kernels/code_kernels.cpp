// Lists the kernels that multiply codes.
#include "plugins/cpu_common/kernels/skipping.hpp"
#include "plugins/cpu_common/kernels/small_weights.hpp"
#include "plugins/cpu_common/kernels/table.hpp"
#include "plugins/cpu_common/kernels/window.hpp"
#include "plugins/cpu_common/kernels/winograd.hpp"

namespace tenon::cpu::TENON_ISA {
namespace {

template <class Code>
TENON_KERNEL void sum_inputs(const GemmArgs& args, size_t bytes, int32_t* sums) {
  const size_t whole = bytes / kVectorBytes * kVectorBytes;
  const I ones = splat(0x01010101);
  uint8_t in_tail[kVectorBytes];
  for (size_t i = 0; i < kVectorBytes; ++i) in_tail[i] = whole + i < bytes ? 1 : 0;
  const I tail = read<I>(in_tail);
  for (int pixel = 0; pixel < args.pixels; ++pixel) {
    I sum{};
    for (int segment = 0; segment < args.segments; ++segment) {
      const std::byte* input = args.inputs[segment * args.stride + pixel] + args.input_offset;
      for (size_t i = 0; i < whole; i += kVectorBytes) {
        sum = multiply_add<Code>(sum, read<I>(input + i), ones);
      }
      if (whole < bytes) sum = multiply_add<Code>(sum, read<I>(input + whole), tail);
    }
    sums[pixel] = sum_lanes(sum);
  }
}

template <class Code>
void add_kernels(KernelSet& set) {
  TypedKernels& kernels = set.typed.entries[static_cast<int>(kStorageOf<Code>)];
  set.codes = kStorageOf<Code>;
  set.map_codes = map_codes<Code>;
  add_gemm_kernels<Code>(kernels);
  add_skipping_kernels<Code>(kernels);
  add_window_kernels<Code>(kernels);
  add_winograd_kernels<Code>(kernels);
  // Winograd's method multiplies words. Only with pair products does a dot product speed that up.
  if constexpr (sizeof(Code) == 2 || kHasPairProducts)
    add_layered_kernels<int16_t>(set.typed.entries[static_cast<int>(Storage::kInt16)]);
  if constexpr (sizeof(Code) == 1) {
    set.sum_inputs = sum_inputs<Code>;

    for (auto& kernel : set.small_weights) kernel = nullptr;
  } else if constexpr (kHasPairProducts) {
    constexpr int kScale = kCodeTileRows[4] != 0 ? 2 : 1;  // with twice the registers
    set.small_weights[2] = small_weight_product<Code, 4 * kScale, 2>;
    set.small_weights[3] = small_weight_product<Code, 3 * kScale, 3>;
    set.small_weights[4] = small_weight_product<Code, 2 * kScale, 4>;
    set.typed.entries[static_cast<int>(Storage::kUint8)].widest_panel = 4;
  }
}

}  // namespace

void add_code_kernels(KernelSet& set) {
  add_kernels<std::conditional_t<kHasByteDot, uint8_t, int16_t>>(set);
}

}  // namespace tenon::cpu::TENON_ISA
