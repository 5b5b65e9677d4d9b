// Pooling that records where each maximum was, and unpooling that puts values back there.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

// For one output pixel. A null tap lies in the padding; at least one does not.
TENON_KERNEL inline void arg_max_pool(const Pointer* taps, int32_t tap_count, Storage storage,
                                      int32_t channels, Pointer maxima, int32_t* positions) {
  int32_t first = 0;
  while (taps[first] == nullptr) ++first;
  with_element(storage, [&]<class T>(T*) {
    for_lanes(channels, [&](auto lanes) {
      auto best = lanes.load(as<T>(taps[first]));
      I position = splat(first);
      for (int32_t tap = first + 1; tap < tap_count; ++tap) {
        if (taps[tap] == nullptr) continue;
        const auto value = lanes.load(as<T>(taps[tap]));
        position = value > best ? splat(tap) : position;
        best = value > best ? value : best;
      }
      lanes.store(positions, position);
      if constexpr (sizeof(T) == 4) {
        lanes.store(as<T>(maxima), best);
      } else {
        for (int i = 0; i < lanes.count; ++i)
          as<T>(maxima)[lanes.offset + i] = static_cast<T>(best[i]);
      }
    });
  });
}

// Overwrites those channels of one output pixel whose position is `position`.
inline void unpool(const std::byte* values, const int32_t* positions, int32_t position,
                   size_t element_bytes, int32_t channels, Pointer output) {
  if (element_bytes == 4) {
    return for_lanes(channels, [&](auto lanes) {
      const I value = lanes.load(as<int32_t>(values));
      const I kept = lanes.load(as<int32_t>(output));
      lanes.store(as<int32_t>(output), lanes.load(positions) == position ? value : kept);
    });
  }
  for (int32_t c = 0; c < channels; ++c) {
    if (positions[c] != position) continue;
    __builtin_memcpy(output + c * element_bytes, values + c * element_bytes, element_bytes);
  }
}

}  // namespace tenon::cpu::TENON_ISA
