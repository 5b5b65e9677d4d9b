// Any function of an 8-bit code, by shuffles of a table. TableArgs gives its equation.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

// A byte below 128 picks from every row of the table's first half up to its own, and the rows'
// differences then leave its entry. The second half serves the other bytes.
inline B look_up_bytes(const uint8_t* table, B bytes) {
  B index = bytes & 0x7F;
  B halves[2] = {};
  repeat<8>([&](int row) {
    repeat<2>(
        [&](int half) { halves[half] ^= shuffle_bytes(table + 128 * half + 16 * row, index); });
    index -= 16;
  });
  return bytes < 0 ? halves[1] : halves[0];
}

// Two vectors of words share one of bytes.
template <class Code>
TENON_KERNEL void map_codes(const TableArgs& shared) {
  constexpr int kBytes = kVectorBytes * sizeof(Code);
  const TableArgs args = shared;  // a local copy cannot alias the stores
  const auto map = [&](const std::byte* from, Pointer to) {
    if constexpr (sizeof(Code) == 1) {
      write(to, look_up_bytes(args.table, read<B>(from)));
    } else {
      const W both = (read<W>(from) & 0xFF) | read<W>(from + kVectorBytes) << 8;
      const W found = W(look_up_bytes(args.table, B(both)));
      write(to, (found & 0xFF) + args.offset);
      write(to + kVectorBytes, (found >> 8 & 0xFF) + args.offset);
    }
  };
  const int64_t bytes = args.count * static_cast<int64_t>(sizeof(Code));
  if (bytes < kBytes) {
    std::byte few[kBytes] = {};
    __builtin_memcpy(few, args.input, bytes);
    map(few, few);
    return static_cast<void>(__builtin_memcpy(args.output, few, bytes));
  }
  for (int64_t i = 0; i < bytes; i += kBytes) {
    const int64_t first = smaller(i, bytes - kBytes);
    map(args.input + first, args.output + first);
  }
}

}  // namespace tenon::cpu::TENON_ISA
