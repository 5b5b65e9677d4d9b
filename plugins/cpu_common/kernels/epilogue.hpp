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

// Most epilogues are one of a few short ones. A light tile spends a fifth of its time on walking a
// list of steps, so the commonest tiles are compiled for each of these too.
enum class Ending : uint8_t {
  kAnySteps,
  kClamp,       // from floats: perhaps a clamp
  kActivation,  // from floats: perhaps a residual, and then perhaps a clamp, PReLU or hard-swish
  kSums,        // from codes: as they are
  kCentred,     // from codes: scaled and rounded, as floats
  kCodes,       // from codes: scaled, perhaps with a residual, within bounds that fit 16 bits
};

// Calls body.operator()<ending>() for a kernel that reads elements of type In.
template <class In, class Body>
void with_ending(const Epilogue& epilogue, const Scaling& scaling, const Body& body) {
  const Step* step = epilogue.steps;
  const Step* const end = step + epilogue.step_count;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): && orders it
  const auto skip = [&](StepKind kind) { return step != end && step->kind == kind && ++step; };
  if constexpr (kIsFloat<In>) {
    if (step == end || (step + 1 == end && step->kind == StepKind::kClamp))
      return body.template operator()<Ending::kClamp>();
    skip(StepKind::kAddMap);
    static_cast<void>(skip(StepKind::kClamp) || skip(StepKind::kPrelu) ||
                      skip(StepKind::kHardSwish));
    if (step == end) return body.template operator()<Ending::kActivation>();
  } else if (epilogue.storage == Storage::kInt32) {
    return body.template operator()<Ending::kSums>();
  } else if (scaling.high_bias == nullptr && epilogue.storage == Storage::kFloat) {
    if (skip(StepKind::kRound) && step == end) return body.template operator()<Ending::kCentred>();
  } else if (scaling.high_bias == nullptr && epilogue.low >= INT16_MIN &&
             epilogue.high <= INT16_MAX) {
    if (step == end || (skip(StepKind::kRound) && skip(StepKind::kAddCodes) && step == end))
      return body.template operator()<Ending::kCodes>();
  }
  body.template operator()<Ending::kAnySteps>();
}

struct Unchanged {
  F operator()(F v, int /*i*/, int /*j*/) const { return v; }
};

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

  // Steps as functions of (vector, i, j).
  auto clamper(const Step& step) const {
    return
        [low = splat(step.a), high = splat(step.b)](F v, int, int) { return clamp(v, low, high); };
  }
  auto prelu(const Step& step) const {
    return [this, slopes = step.values](F v, int, int j) {
      return by_sign(v, v * load(slopes + channel(j)), v);
    };
  }
  auto adder(const Step& step) const {
    return [this, &step](F v, int i, int j) { return v + fetch<float>(operand(step, i), j); };
  }

  auto hard_swish(const Step& step) const {
    return [a = splat(step.a), b = splat(step.b)](F v, int, int) {
      return v * clamp(fma(v, a, b), F{}, splat(1.0F));
    };
  }
  auto rounder(const Step& step) const {
    return [low = splat(step.a), high = splat(step.b)](F v, int, int) {
      return round(confine(v, low, high));
    };
  }
  template <class Code>
  auto code_adder(const Step& step) const {
    return [this, &step, a = splat(step.a), b = splat(step.b)](F v, int i, int j) {
      return v * a + fetch<Code>(operand(step, i), j, step.zero) * b;
    };
  }

  template <class Function>
  void apply(const Function& function) {
    each([&](F& v, int i, int j) { v = function(v, i, j); });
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
    if (step.kind == StepKind::kClamp) return apply(clamper(step));
    if (step.kind == StepKind::kAddMap) return apply(adder(step));
    if (step.kind == StepKind::kPrelu) return apply(prelu(step));
    if (step.kind == StepKind::kHardSwish) return apply(hard_swish(step));
    if (step.kind == StepKind::kMultiplyMap)
      return each([&](F& v, int i, int j) { v *= fetch<float>(operand(step, i), j); });
    through_memory([&](Bundle* bundles, int count) { apply_unary(step, bundles, count); });
  }

  template <class Code>
  void apply_code_step(const Step& step) {
    if (step.kind == StepKind::kRound) return apply(rounder(step));
    if (step.kind == StepKind::kAddCodes) return apply(code_adder<Code>(step));
    each([factor = splat(step.a)](F& v, int, int) { v *= factor; });
  }

  // Stores the bits of last(vector, i, j). On Zen, a burst of stores holds up the next tile's
  // multiplies, and stores with arithmetic between them do not. So even a clamp to infinity pays.
  template <class Last = Unchanged>
  void store_words(const Last& last = {}) {
    repeat<kRows>([&](int i) {
      auto* row = as<float>(place(sink, 0, pixel, i));
      repeat<kVectors>([&](int j) {
        Lanes<kNarrow>{channel(j), panel.narrow}.store(row, held(last(held(x[i][j]), i, j)));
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
        W words = pack_words(to_int_within(a, low, high), to_int_within(b, low, high));
        words = (words > low_words ? words : low_words) + zero_words;
        return std::is_same_v<Code, int8_t> ? words & 0xFF : words;
      } else {
        const auto code = [&](F v) { return to_int(confine(v, low, high)) + zero; };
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
    const Step* step = sink.epilogue.steps;
    const Step* const end = step + sink.epilogue.step_count;
    static constexpr Step kNoClamp{.a = -kInfinity, .b = kInfinity};
    if constexpr (kEnding == Ending::kClamp) {
      return store_words(clamper(step == end ? kNoClamp : *step));
    } else if constexpr (kEnding == Ending::kActivation) {
      if (step != end && step->kind == StepKind::kAddMap) apply(adder(*step++));
      if (step == end) step = &kNoClamp;
      if (step->kind == StepKind::kClamp) return store_words(clamper(*step));
      return step->kind == StepKind::kPrelu ? store_words(prelu(*step))
                                            : store_words(hard_swish(*step));
    } else if constexpr (kEnding == Ending::kCentred) {
      apply(rounder(*step));
    } else if constexpr (kEnding == Ending::kCodes) {
      if (step != end) {
        apply(rounder(step[0]));
        apply(code_adder<In>(step[1]));
      }
      return store_codes<In, true>();
    } else if constexpr (kEnding == Ending::kAnySteps) {
      for (; step != end; ++step) {
        if constexpr (kIsFloat<In>) {
          apply_float_step(*step);
        } else {
          apply_code_step<In>(*step);
        }
      }
      if constexpr (!kIsFloat<In>) {
        if (sink.epilogue.storage != Storage::kFloat) return store_codes<In>();
      }
    }
    store_words();
  }

  // The same, for lanes whose bits are a matrix kernel's sums.
  template <class In, Ending kEnding = Ending::kAnySteps>
  void finish_sums(const Scaling& scaling) {
    if constexpr (!kIsFloat<In> && kEnding != Ending::kSums) {
      if (kEnding == Ending::kAnySteps && sink.epilogue.storage == Storage::kInt32)
        return store_words();
      scale_sums({scaling.scales, kEnding == Ending::kAnySteps ? scaling.high_bias : nullptr});
    }
    finish<In, kEnding>();
  }
};

}  // namespace tenon::cpu::TENON_ISA
