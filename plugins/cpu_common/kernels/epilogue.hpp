// A tile of results in registers, and its way to memory: the steps that any kernel can apply, then
// the store. Steps are run-time data, so no kernel knows what it is fused with.
#pragma once

#include "plugins/cpu_common/kernels/unary.hpp"

namespace tenon::cpu::TENON_ISA {

inline Pointer place(const Sink& sink, int slot, int pixel, int i) {
  return (sink.table + slot * sink.stride + pixel)[i];
}

inline Pointer place(const LineSink& sink, int slot, int pixel, int i) {
  return sink.first[slot] + pixel * sink.step[slot] + i * sink.step[slot];
}

// Most epilogues are one of a few short ones. A light tile spends a fifth of its time on telling
// steps apart, so the commonest tiles are compiled for each of these too.
enum class Ending : uint8_t {
  kAnySteps,
  kWords,    // the sums as they are
  kBounded,  // floats, clamped; from codes, also scaled and rounded
  kCodes,    // scaled, within bounds that fit 16 bits
};

// Calls body.operator()<ending>() for a kernel that reads elements of type In.
template <class In, class Body>
void with_ending(const Epilogue& epilogue, const Scaling& scaling, const Body& body) {
  const bool is_empty = epilogue.step_count == 0;
  const auto is_only = [&](StepKind kind) {
    return epilogue.step_count == 1 && epilogue.steps->kind == kind;
  };
  if constexpr (kIsFloat<In>) {
    if (is_empty) return body.template operator()<Ending::kWords>();
    if (is_only(StepKind::kClamp)) return body.template operator()<Ending::kBounded>();
  } else if (epilogue.storage == Storage::kInt32) {
    return body.template operator()<Ending::kWords>();
  } else if (scaling.high_bias == nullptr) {
    const bool stores_floats = epilogue.storage == Storage::kFloat;
    const bool bounds_are_words = epilogue.low >= INT16_MIN && epilogue.high <= INT16_MAX;
    if (is_empty && !stores_floats && bounds_are_words)
      return body.template operator()<Ending::kCodes>();
    if (is_only(StepKind::kRound) && stores_floats)
      return body.template operator()<Ending::kBounded>();
  }
  body.template operator()<Ending::kAnySteps>();
}

// kRows pixels from `pixel` on, by kVectors vectors of a panel's channels.
template <int kRows, int kVectors, bool kNarrow, class Places = Sink>
struct Tile {
  const Places& sink;
  int pixel;
  Panel panel;
  F x[kRows][kVectors];

  Tile(const Places& sink, int pixel, Panel panel) : sink(sink), pixel(pixel), panel(panel) {}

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
    return place(sink, 1 + step.operand, pixel, i);
  }

  // For lanes whose bits are int32 sums.
  template <Ending kEnding = Ending::kAnySteps>
  void scale_sums(const Scaling& scaling) {
    if (kEnding != Ending::kAnySteps || scaling.high_bias == nullptr) {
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

  void clamp_to(const Step& step) {
    each([&, low = splat(step.a), high = splat(step.b)](F& v, int, int) {
      v = clamp(v, low, high);
    });
  }

  void round_to(const Step& step) {
    each([&, low = splat(step.a), high = splat(step.b)](F& v, int, int) {
      v = round(lesser(greater(v, low), high));
    });
  }

  // Calls function(bundles, count) on the vectors, pixel by pixel, with zeros after them.
  template <class Function>
  void through_memory(const Function& function) {
    constexpr int kCount = (kRows * kVectors + kBundleVectors - 1) / kBundleVectors;
    Bundle spilled[kCount];
    const auto vector = [&](int n) -> F& {
      return spilled[n / kBundleVectors].parts[n % kBundleVectors];
    };
    repeat<kCount * kBundleVectors>(
        [&](int n) { vector(n) = n < kRows * kVectors ? x[n / kVectors][n % kVectors] : F{}; });
    function(spilled, kCount);
    each([&](F& v, int i, int j) { v = vector(i * kVectors + j); });
  }

  void apply_float_step(const Step& step) {
    const F a = splat(step.a);
    const F b = splat(step.b);
    if (step.kind == StepKind::kClamp) {
      clamp_to(step);
    } else if (step.kind == StepKind::kAddMap) {
      each([&](F& v, int i, int j) { v += fetch<float>(operand(step, i), j); });
    } else if (step.kind == StepKind::kPrelu) {
      each([&](F& v, int, int j) { v = by_sign(v, v * load(step.values + channel(j)), v); });
    } else if (step.kind == StepKind::kHardSwish) {
      each([&](F& v, int, int) { v *= clamp(fma(v, a, b), F{}, splat(1.0F)); });
    } else if (step.kind == StepKind::kMultiplyMap) {
      each([&](F& v, int i, int j) { v *= fetch<float>(operand(step, i), j); });
    } else {
      through_memory([&](Bundle* bundles, int count) { apply_unary(step, bundles, count); });
    }
  }

  template <class Code>
  void apply_code_step(const Step& step) {
    const F a = splat(step.a);
    const F b = splat(step.b);
    if (step.kind == StepKind::kRound) {
      round_to(step);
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
    repeat<kRows>([&](int i) { rows[i] = place(sink, 0, pixel, i); });
    repeat<kRows>([&](int i) {
      repeat<kVectors>([&](int j) {
        Lanes<kNarrow>{channel(j), panel.narrow}.store(as<float>(rows[i]), x[i][j]);
      });
    });
  }

  // If the centred bounds are words, half of the work can wait until two vectors are packed.
  template <class Code, bool kBoundsAreWords = sizeof(Code) == 1>
  void store_codes() {
    using Stored = std::conditional_t<sizeof(Code) == 1, uint8_t, Code>;
    constexpr int kCount = kRows * kVectors;
    const F low = splat(sink.epilogue.low);
    const F high = splat(sink.epilogue.high);
    const I zero = splat(sink.epilogue.zero);
    const W low_words = pack_words(to_int(low), to_int(low));
    const W zero_words = pack_words(zero, zero);
    const auto codes = [&](F a, F b) {
      if constexpr (kBoundsAreWords) {
        // NaN converts to the least integer, and so gives the lowest code.
        W words = pack_words(to_int(lesser(high, a)), to_int(lesser(high, b)));
        words = (words > low_words ? words : low_words) + zero_words;
        return std::is_same_v<Code, int8_t> ? words & 0xFF : words;
      } else {
        const auto code = [&](F v) { return to_int(lesser(greater(v, low), high)) + zero; };
        return pack_words(code(a), code(b));
      }
    };
    const auto target = [&](int n) {
      return as<Stored>(place(sink, 0, pixel, n / kVectors)) + channel(n % kVectors);
    };
    repeat<(kCount + 1) / 2>([&](int pair) {
      const int first = 2 * pair;
      const int second = smaller(first + 1, kCount - 1);
      const W words =
          codes(x[first / kVectors][first % kVectors], x[second / kVectors][second % kVectors]);
      if constexpr (kNarrow) {
        Stored halves[2][kVectorBytes / sizeof(Stored)];
        store_halves(halves[0], halves[1], words);
        copy_few(target(first), halves[0], panel.narrow * sizeof(Code));
        copy_few(target(second), halves[1], panel.narrow * sizeof(Code));
      } else {
        store_halves(target(first), target(second), words);
      }
    });
  }

  // The epilogue of a kernel that reads elements of type In.
  template <class In, Ending kEnding = Ending::kAnySteps>
  void finish() {
    if constexpr (kEnding == Ending::kCodes) {
      store_codes<In, true>();
    } else if constexpr (kEnding == Ending::kAnySteps) {
      apply_steps<In>();
    } else {
      if constexpr (kEnding == Ending::kBounded)
        kIsFloat<In> ? clamp_to(*sink.epilogue.steps) : round_to(*sink.epilogue.steps);
      store_words();
    }
  }

  // The same, for lanes whose bits are a matrix kernel's sums.
  template <class In, Ending kEnding = Ending::kAnySteps>
  void finish_sums(const Scaling& scaling) {
    if constexpr (!kIsFloat<In> && kEnding != Ending::kWords) {
      if (kEnding == Ending::kAnySteps && sink.epilogue.storage == Storage::kInt32)
        return store_words();
      scale_sums<kEnding>(scaling);
    }
    finish<In, kEnding>();
  }

 private:
  template <class In>
  void apply_steps() {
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
