// Several vectors that take each step of a long formula together. One vector at a time, a formula
// is a chain of dependent steps, and the processor cannot hold enough chains to hide their latency.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kBundleVectors = 4;

struct Bundle {
  F parts[kBundleVectors];
};

inline Bundle load_bundle(const float* from) {
  Bundle x;
  repeat<kBundleVectors>([&](int i) { x.parts[i] = load(from + i * kLanes); });
  return x;
}

inline F part(const Bundle& x, int i) { return x.parts[i]; }
inline F part(F x, int /*i*/) { return x; }
inline F part(float x, int /*i*/) { return splat(x); }

// function(F...) of vectors, bundles and numbers: a bundle if any argument is one. So a formula is
// written once for both, as a series of short functions.
template <class Function, class... Arguments>
auto lanewise(const Function& function, const Arguments&... arguments) {
  if constexpr ((std::is_same_v<Arguments, Bundle> || ...)) {
    Bundle result;
    repeat<kBundleVectors>([&](int i) { result.parts[i] = held(function(part(arguments, i)...)); });
    return result;
  } else {
    return function(part(arguments, 0)...);
  }
}

// a * b + c
template <class A, class B, class C>
auto fused(const A& a, const B& b, const C& c) {
  return lanewise([](F x, F y, F z) { return fma(x, y, z); }, a, b, c);
}

}  // namespace tenon::cpu::TENON_ISA
