// The vector types of the instruction set being compiled, and what can be built on them portably.
//
// The build names a namespace, TENON_ISA, and a header, TENON_ISA_HEADER, that defines in it what
// twin.hpp defines. Code here calls nothing inline from outside that namespace, not even std::min:
// the linker could pick this file's wide copy of it for baseline code.
#pragma once

#include <utility>

#include "plugins/cpu_common/kernel_set.hpp"
#include TENON_ISA_HEADER

TENON_DECLARE_KERNELS(TENON_ISA)

// Marks a kernel's entry, so that its tile stays in registers through every helper and lambda.
#ifndef TENON_KERNEL
#define TENON_KERNEL [[gnu::flatten]]
#endif

namespace tenon::cpu::TENON_ISA {

inline constexpr int kVectorBytes = kLanes * 4;
inline constexpr float kInfinity = __builtin_inff();

template <class T>
inline constexpr bool kIsFloat = std::is_same_v<T, float>;

template <class T>
inline constexpr Storage kStorageOf = kIsFloat<T>      ? Storage::kFloat
                                      : sizeof(T) == 2 ? Storage::kInt16
                                                       : Storage::kUint8;

template <class T>
T smaller(T a, T b) {
  return b < a ? b : a;
}

template <int kCount, class Body>
void repeat(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < kCount; ++i) body(i);
}

template <class T>
T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void write(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class T>
T* as(Pointer bytes) {
  return reinterpret_cast<T*>(bytes);
}

template <class T>
const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

// Has a vector in a register at this point. Otherwise GCC loads an input again for each use, and
// reorders a tile's multiplies until the tile no longer fits the registers.
template <class Vector>
Vector held(Vector x) {
#ifdef TENON_REGISTER
  asm volatile("" : TENON_REGISTER(x));
#endif
  return x;
}

// Has an offset or a pointer in a general register, as written. Otherwise GCC regroups the
// arithmetic of addresses, and ends up with more values than registers.
template <class Scalar>
Scalar settled(Scalar x) {
  asm volatile("" : "+r"(x));
  return x;
}

// Into the second cache. The address may lie outside any object.
inline void prefetch_far(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

inline F splat(float x) { return x - F{}; }
inline I splat(int32_t x) { return x - I{}; }
inline F to_float(I x) { return __builtin_convertvector(x, F); }

// These three are templates so that an instruction set's own functions take their place.
// NaN stays.
template <class = void>
F clamp(F x, F low, F high) {
  return lesser(high, greater(low, x));
}
// NaN gives `low`.
template <class = void>
F confine(F x, F low, F high) {
  return lesser(greater(x, low), high);
}
// As to_int() of that, but what would give `low` may give less.
template <class = void>
I to_int_within(F x, F /*low*/, F high) {
  return to_int(lesser(high, x));
}

inline I lane_numbers() {
  I numbers;
  repeat<kLanes>([&](int i) { numbers[i] = i; });
  return numbers;
}

// Floats as F and integers as I.
inline F load(const float* from) { return read<F>(from); }
inline I load(const int32_t* from) { return read<I>(from); }

// For fewer than kVectorBytes bytes.
inline void copy_few(void* to, const void* from, size_t bytes) {
  const auto ends = [&]<size_t kSize>() {
    __builtin_memcpy(to, from, kSize);
    __builtin_memcpy(static_cast<char*>(to) + bytes - kSize,
                     static_cast<const char*>(from) + bytes - kSize, kSize);
  };
  if (kVectorBytes > 32 && bytes >= 32) return ends.operator()<kVectorBytes / 2>();
  if (kVectorBytes > 16 && bytes >= 16) return ends.operator()<16>();
  if (bytes >= 8) return ends.operator()<8>();
  if (bytes >= 4) return ends.operator()<4>();
  if (bytes >= 2) return ends.operator()<2>();
  ends.operator()<1>();
}

// As load(), but touches only the first `count` elements.
template <class T>
I load_first(const T* from, int count) {
  if constexpr (sizeof(T) == 4) return I(load_first(reinterpret_cast<const float*>(from), count));
  T elements[kVectorBytes / sizeof(T)] = {};
  copy_few(elements, from, count * sizeof(T));
  return load(elements);
}

// Combines all lanes by halves, so in an order that is fixed for an instruction set.
template <int kDistance = kLanes / 2, class Vector, class Combine>
Vector fold(Vector x, const Combine& combine) {
  const Vector partner = [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(x, x, (kLane ^ kDistance)...);
  }(std::make_integer_sequence<int, kLanes>{});
  if constexpr (kDistance == 1) {
    return combine(x, partner);
  } else {
    return fold<kDistance / 2>(combine(x, partner), combine);
  }
}

template <class Vector>
auto sum_lanes(Vector x) {
  return fold(x, [](Vector a, Vector b) { return a + b; })[0];
}

// One vector's worth of a run of elements: whole, or the first `count` lanes.
template <bool kPartial>
struct Lanes {
  int64_t offset;
  int count;

  template <class T>
  auto load(const T* run) const {
    if constexpr (kPartial) return load_first(run + offset, count);
    return TENON_ISA::load(run + offset);
  }

  template <class T, class Vector>
  void store(T* run, Vector x) const {
    if constexpr (kPartial) return copy_few(run + offset, &x, count * sizeof(T));
    write(run + offset, x);
  }

  // `x` in the lanes that are used, and `rest` in the others.
  template <class Vector>
  Vector filled(Vector x, Vector rest) const {
    return kPartial ? (lane_numbers() < count ? x : rest) : x;
  }
};

// Calls body(Lanes) so that each of `length` elements is visited once.
template <class Body>
void for_lanes(int64_t length, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) body(Lanes<false>{i, kLanes});
  if (i < length) body(Lanes<true>{i, static_cast<int>(length - i)});
}

// Calls body(start) for blocks of kSize that cover [0, count), the last stepping back to fit.
template <int kSize, class Body>
void for_blocks(int count, const Body& body) {
  for (int i = 0; i < count; i += kSize) body(smaller(i, count - kSize));
}

// Calls body with a null pointer to the storage's element type.
template <class Body>
void with_element(Storage storage, const Body& body) {
  switch (storage) {
    case Storage::kFloat: return body(static_cast<float*>(nullptr));
    case Storage::kInt16: return body(static_cast<int16_t*>(nullptr));
    case Storage::kUint8: return body(static_cast<uint8_t*>(nullptr));
    case Storage::kInt8: return body(static_cast<int8_t*>(nullptr));
    default: return body(static_cast<int32_t*>(nullptr));
  }
}

}  // namespace tenon::cpu::TENON_ISA
