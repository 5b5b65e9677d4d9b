// The two innermost loops of every data movement.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

template <class Body>
void for_copies(const std::byte* from, Pointer to, CopyAxis outer, CopyAxis inner,
                const Body& body) {
  for (int64_t i = 0; i < outer.size; ++i) {
    const std::byte* source = from + i * outer.from;
    Pointer target = to + i * outer.to;
    for (int64_t j = 0; j < inner.size; ++j) body(target + j * inner.to, source + j * inner.from);
  }
}

// Weaves kCount rows into one. The compiler turns the loop into shuffles.
template <class T, int kCount>
void interleave(const T* __restrict from, T* __restrict to, int64_t length, int64_t row_stride) {
  for (int64_t i = 0; i < length; ++i) {
    repeat<kCount>([&](int k) { to[i * kCount + k] = from[k * row_stride + i]; });
  }
}

// As interleave<T, 2>, but short rows stay in vectors too.
template <class T>
void interleave_two(const T* first, const T* second, T* to, int length) {
  typedef T Vector __attribute__((vector_size(16)));  // NOLINT(modernize-use-using)
  constexpr int kCount = 16 / sizeof(T);
  for_blocks<kCount>(length, [&](int i) {
    const auto a = read<Vector>(first + i);
    const auto b = read<Vector>(second + i);
    [&]<int... k>(std::integer_sequence<int, k...>) {
      write(to + 2 * i, __builtin_shufflevector(a, b, (k / 2 + k % 2 * kCount)...));
      write(to + 2 * i + kCount,
            __builtin_shufflevector(a, b, (kCount / 2 + k / 2 + k % 2 * kCount)...));
    }(std::make_integer_sequence<int, kCount>{});
  });
}

// Words that are adjacent along `outer` in the source and along `inner` in the target, 4 by 4.
inline void transpose_words(const std::byte* from, Pointer to, CopyAxis outer, CopyAxis inner) {
  using Quad = int32_t __attribute__((vector_size(16)));
  constexpr int kBand = 16;  // a cache line of each source row
  for (int band = 0; band < outer.size; band += kBand) {
    const int band_end = smaller(band + kBand, static_cast<int>(outer.size));
    for_blocks<4>(static_cast<int>(inner.size), [&](int j) {
      for (int start = band; start < band_end; start += 4) {
        const int64_t i = smaller(start, band_end - 4);
        Quad rows[4];
        repeat<4>([&](int k) { rows[k] = read<Quad>(from + i * 4 + (j + k) * inner.from); });
        repeat<2>([&](int) {
          const Quad was[4] = {rows[0], rows[1], rows[2], rows[3]};
          repeat<2>([&](int k) {
            rows[2 * k] = __builtin_shufflevector(was[k], was[k + 2], 0, 4, 1, 5);
            rows[2 * k + 1] = __builtin_shufflevector(was[k], was[k + 2], 2, 6, 3, 7);
          });
        });
        repeat<4>([&](int k) { write(to + (i + k) * outer.to + int64_t{j} * 4, rows[k]); });
      }
    });
  }
}

template <class T>
void copy_elements(const std::byte* from, Pointer to, CopyAxis outer, CopyAxis inner) {
  constexpr int64_t kSize = sizeof(T);
  if (outer.from == kSize && inner.to == kSize && outer.size <= INT32_MAX &&
      inner.size <= INT32_MAX) {
    const bool weaves = outer.to == inner.size * kSize;
    if (weaves && inner.size == 2 && outer.size * kSize >= 16) {
      return interleave_two(as<T>(from), as<T>(from + inner.from), as<T>(to),
                            static_cast<int>(outer.size));
    }
    if (weaves && inner.size == 3) {
      return interleave<T, 3>(as<T>(from), as<T>(to), outer.size, inner.from / kSize);
    }
    if (kSize == 4 && outer.size >= 4 && inner.size >= 4)
      return transpose_words(from, to, outer, inner);
  }
  const auto move = [](Pointer target, const std::byte* source) { write(target, read<T>(source)); };
  const bool inner_is_short = inner.size < 8 && inner.size < outer.size;
  for_copies(from, to, inner_is_short ? inner : outer, inner_is_short ? outer : inner, move);
}

TENON_KERNEL inline void copy(const std::byte* from, Pointer to, size_t bytes, CopyAxis outer,
                              CopyAxis inner) {
  if (bytes == 1) return copy_elements<uint8_t>(from, to, outer, inner);
  const auto misalignment = (reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to) |
                             outer.from | outer.to | inner.from | inner.to) &
                            (bytes - 1);
  if (bytes == 2 && misalignment == 0) return copy_elements<uint16_t>(from, to, outer, inner);
  if (bytes == 4 && misalignment == 0) return copy_elements<uint32_t>(from, to, outer, inner);
  for_copies(from, to, outer, inner, [bytes](Pointer target, const std::byte* source) {
    if (bytes < kVectorBytes) return copy_few(target, source, bytes);
    if (bytes > 1024) return static_cast<void>(__builtin_memcpy(target, source, bytes));
    for_blocks<kVectorBytes>(static_cast<int>(bytes),
                             [&](int i) { write(target + i, read<I>(source + i)); });
  });
}

inline void sequence(Pointer* table, Pointer first, ptrdiff_t step, int64_t count) {
  using Addresses = uintptr_t __attribute__((vector_size(kVectorBytes > 32 ? 32 : kVectorBytes)));
  constexpr int kCount = sizeof(Addresses) / sizeof(uintptr_t);
  Addresses next;
  repeat<kCount>([&](int i) { next[i] = reinterpret_cast<uintptr_t>(first) + i * step; });
  int64_t i = 0;
  for (; i + kCount <= count; i += kCount, next += kCount * step) write(table + i, next);
  repeat<kCount - 1>([&](int k) {
    if (i + k < count) table[i + k] = first + (i + k) * step;
  });
}

}  // namespace tenon::cpu::TENON_ISA
