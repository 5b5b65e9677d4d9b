// All that the core knows about instruction sets.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::processor {

// A thread's floating-point control register.
using FloatMode = uint32_t;

#if defined(__x86_64__)

inline constexpr std::string_view kBackend = "cpu_x86";
// MXCSR: flush to zero, denormals are zero, round to nearest, every exception masked.
inline constexpr FloatMode kFlushDenormals = 0x9FC0;

inline FloatMode float_mode() { return __builtin_ia32_stmxcsr(); }
inline void set_float_mode(FloatMode mode) { __builtin_ia32_ldmxcsr(mode); }
inline void pause() { __builtin_ia32_pause(); }

#elif defined(__aarch64__)

inline constexpr std::string_view kBackend = "cpu_neon";
// FPCR: flush to zero, round to nearest, no traps.
inline constexpr FloatMode kFlushDenormals = 1U << 24;

inline FloatMode float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return static_cast<FloatMode>(mode);
}
inline void set_float_mode(FloatMode mode) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode})); }
inline void pause() { asm volatile("yield"); }

#else
#error "Tenon runs on x86-64 and AArch64"
#endif

// Flushes denormals on this thread while it lives.
class FlushedDenormals {
 public:
  FlushedDenormals() { set_float_mode(kFlushDenormals); }
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;
  ~FlushedDenormals() { set_float_mode(saved_); }

 private:
  FloatMode saved_ = float_mode();
};

}  // namespace tenon::processor
