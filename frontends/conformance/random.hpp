// Seeded random numbers and tensors, the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <span>

#include <tenon/tensor.hpp>

#include "frontends/conformance/guarded.hpp"

namespace tenon::conformance {

// Calls visit() with an unsigned integer as wide as `type`, which has 8 bits or more.
template <class Visit>
void with_unsigned(Type type, const Visit& visit) {
  switch (bit_width(type)) {
    case 8: return visit(uint8_t{});
    case 16: return visit(uint16_t{});
    case 32: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // In [low, high].
  int64_t integer(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  // In [low, high).
  float real(float low = -1, float high = 1) {
    return low + (high - low) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
  }
  bool chance(float probability = 0.5F) { return real(0, 1) < probability; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[integer(0, std::ssize(choices) - 1)];
  }

  // These tensors end at a guard page.
  Tensor reals(const Shape& shape, float low = -1, float high = 1) {
    return filled<float>(TENON_FLOAT32, shape, [&] { return real(low, high); });
  }
  template <class T>
  Tensor integers(const Shape& shape, int64_t low, int64_t high) {
    return filled<T>(kTypeOf<T>, shape, [&] { return integer(low, high); });
  }
  // float32 and float64 in [-1, 1); integers and bool over their whole range.
  Tensor tensor(Type type, const Shape& shape) {
    if (type == TENON_FLOAT32) return reals(shape);
    if (type == TENON_FLOAT64) return filled<double>(type, shape, [&] { return real(); });
    if (is_float(type)) throw Error("for 16-bit floats, convert random float32 values");
    return filled<uint8_t>(type, shape, [&] { return integer(0, type == TENON_BOOL ? 1 : 255); });
  }

 private:
  template <class Unit, class Draw>
  static Tensor filled(Type type, const Shape& shape, const Draw& draw) {
    Tensor tensor = guarded_tensor(type, shape);
    for (Unit& unit : std::span(static_cast<Unit*>(tensor.data()), tensor.bytes() / sizeof(Unit))) {
      unit = static_cast<Unit>(draw());
    }
    return tensor;
  }

  std::mt19937_64 engine_;
};

}  // namespace tenon::conformance
