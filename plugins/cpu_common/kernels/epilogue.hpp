// A tile of results in registers, and its way to memory: the steps that any kernel can apply, then
// the store. Steps are run-time data, so no kernel knows what it is fused with.
#pragma once

#include "plugins/cpu_common/kernels/vector.hpp"

namespace tenon::cpu::TENON_ISA {

// kRows pixels from `pixel` on, by kVectors vectors of a panel's channels.
template <int kRows, int kVectors, bool kNarrow>
struct Tile {
  const Sink& sink;
  int pixel;
  Panel panel;
  F x[kRows][kVectors];

  Tile(const Sink& sink, int pixel, Panel panel) : sink(sink), pixel(pixel), panel(panel) {}

  int channel(int j) const { return j == kVectors - 1 ? panel.last : panel.first + j * kLanes; }

  template <class Body>
  void each(const Body& body) {
    repeat<kVectors>([&](int j) { repeat<kRows>([&](int i) { body(x[i][j], i, j); }); });
  }

  template <class T>
  F fetch(const std::byte* from, int j, int32_t zero = 0) const {
    const auto elements = Lanes<kNarrow>{channel(j), panel.narrow}.load(as<T>(from));
    if constexpr (kIsFloat<T>) {
      return elements;
    } else {
      return to_float(elements - zero);
    }
  }

  const std::byte* operand(const Step& step, int i) const {
    return sink.table[(1 + step.operand) * sink.stride + pixel + i];
  }

  // For lanes whose bits are int32 sums.
  void scale_sums(const Scaling& scaling) {
    if (scaling.high_bias == nullptr) {
      each([&](F& v, int, int) { v = to_float(I(v)); });
    } else {
      // The first addition is exact, so the whole sum is rounded once.
      each([&](F& v, int, int j) {
        v = to_float(I(v) & -kBiasSplit) + load(scaling.high_bias + channel(j)) +
            to_float(I(v) & (kBiasSplit - 1));
      });
    }
    each([&](F& v, int, int j) { v *= load(scaling.scales + channel(j)); });
  }

  void apply_float_step(const Step& step) {
    const F a = splat(step.a);
    const F b = splat(step.b);
    if (step.kind == StepKind::kRelu) {
      each([&](F& v, int, int) { v = greater(F{}, v); });
    } else if (step.kind == StepKind::kClamp) {
      each([&](F& v, int, int) { v = clamp(v, a, b); });
    } else if (step.kind == StepKind::kAddMap) {
      each([&](F& v, int i, int j) { v += fetch<float>(operand(step, i), j); });
    } else if (step.kind == StepKind::kPrelu) {
      each([&](F& v, int, int j) { v = by_sign(v, v * load(step.values + channel(j)), v); });
    } else {
      each([&](F& v, int, int) { v *= clamp(fma(v, a, b), F{}, splat(1.0F)); });
    }
  }

  template <class Code>
  void apply_code_step(const Step& step) {
    const F a = splat(step.a);
    const F b = splat(step.b);
    if (step.kind == StepKind::kRound) {
      each([&](F& v, int, int) { v = round(lesser(greater(v, a), b)); });
    } else if (step.kind == StepKind::kScale) {
      each([&](F& v, int, int) { v *= a; });
    } else {
      each(
          [&](F& v, int i, int j) { v = v * a + fetch<Code>(operand(step, i), j, step.zero) * b; });
    }
  }

  // The lanes' bits as they are.
  void store_words() {
    Pointer rows[kRows];
    repeat<kRows>([&](int i) { rows[i] = sink.table[pixel + i]; });
    repeat<kRows>([&](int i) {
      repeat<kVectors>([&](int j) {
        Lanes<kNarrow>{channel(j), panel.narrow}.store(as<float>(rows[i]), x[i][j]);
      });
    });
  }

  template <class Code>
  void store_codes() {
    using Stored = std::conditional_t<sizeof(Code) == 1, uint8_t, Code>;
    constexpr int kCount = kRows * kVectors;
    const F low = splat(sink.epilogue.low);
    const F high = splat(sink.epilogue.high);
    const I zero = splat(sink.epilogue.zero);
    const Pointer* rows = sink.table + pixel;
    const auto code = [&](int n) {
      const I value = to_int(lesser(greater(x[n / kVectors][n % kVectors], low), high)) + zero;
      return std::is_same_v<Code, int8_t> ? value & 0xFF : value;
    };
    const auto place = [&](int n) {
      return as<Stored>(rows[n / kVectors]) + channel(n % kVectors);
    };
    repeat<(kCount + 1) / 2>([&](int pair) {
      const int first = 2 * pair;
      const int second = smaller(first + 1, kCount - 1);
      if constexpr (kNarrow) {
        Stored codes[2][kVectorBytes / sizeof(Stored)];
        store_pair(codes[0], codes[1], code(first), code(second));
        copy_few(place(first), codes[0], panel.narrow * sizeof(Code));
        copy_few(place(second), codes[1], panel.narrow * sizeof(Code));
      } else {
        store_pair(place(first), place(second), code(first), code(second));
      }
    });
  }

  // The epilogue of a kernel that reads elements of type In.
  template <class In>
  void finish() {
    const Step* step = sink.epilogue.steps;
    for (const Step* end = step + sink.epilogue.step_count; step != end; ++step) {
      if constexpr (kIsFloat<In>) {
        apply_float_step(*step);
      } else {
        apply_code_step<In>(*step);
      }
    }
    if constexpr (!kIsFloat<In>) {
      if (sink.epilogue.storage != Storage::kFloat) return store_codes<In>();
    }
    store_words();
  }
};

}  // namespace tenon::cpu::TENON_ISA
