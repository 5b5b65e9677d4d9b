// The kernel behind elementwise chains, conversions and resizing: it loads or blends a tile of any
// storage and applies an epilogue with every kind of step. StreamArgs gives its equation.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"
#include "plugins/cpu_common/kernels/reduce.hpp"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kStreamVectors = 8;

// Out of line and through memory, so that it is compiled once for all tiles.
TENON_KERNEL [[gnu::noinline]] inline void apply_binary(const Step& step, F* x, const F* operands,
                                                        int count) {
  const F* left = step.swapped ? operands : x;
  const F* right = step.swapped ? x : operands;
  const auto each = [&](const auto& function) {
    for (int i = 0; i < count; ++i) x[i] = function(left[i], right[i]);
  };
  const auto truth = [](I condition) { return to_float(-condition); };
  switch (step.function) {
    case TENON_BINARY_MIN: return each(Extreme<false>{});
    case TENON_BINARY_MAX: return each(Extreme<true>{});
    case TENON_BINARY_PRELU: return each([](F a, F b) { return a < 0 ? a * b : a; });
    case TENON_BINARY_FLOOR_DIV: return each([](F a, F b) { return floor(a / b); });
    case TENON_BINARY_EQUAL: return each([&](F a, F b) { return truth(a == b); });
    case TENON_BINARY_NOT_EQUAL: return each([&](F a, F b) { return truth(a != b); });
    case TENON_BINARY_LESS: return each([&](F a, F b) { return truth(a < b); });
    case TENON_BINARY_LESS_EQUAL: return each([&](F a, F b) { return truth(a <= b); });
    default:
      for (int i = 0; i < count; ++i) {
        F a = left[i];
        scalar_binary(step, reinterpret_cast<float*>(&a), reinterpret_cast<const float*>(right + i),
                      kLanes);
        x[i] = a;
      }
  }
}

template <int kRows, int kVectors, bool kNarrow>
struct StreamTile {
  Tile<kRows, kVectors, kNarrow> tile;

  void load_inputs(const StreamArgs& args) {
    with_element(args.storage, [&]<class T>(T*) {
      const auto input = [&](size_t tap, int i, int j) {
        return tile.template fetch<T>(args.inputs[tap + tile.pixel + i], j, args.zero);
      };
      tile.each([&](F& x, int i, int j) { x = input(0, i, j); });
      if constexpr (std::is_same_v<T, int8_t> || std::is_same_v<T, int32_t>) return;
      if (args.weights == nullptr) return;
      tile.each([&](F& x, int i, int) { x *= args.weights[tile.pixel + i]; });
      for (size_t tap = args.stride; tap < args.taps * args.stride; tap += args.stride) {
        tile.each([&](F& x, int i, int j) {
          x += input(tap, i, j) * args.weights[tap + tile.pixel + i];
        });
      }
    });
  }

  void load_operand(const Step& step, F (&values)[kRows][kVectors]) {
    if (step.source == Source::kScalar) {
      tile.each([&](F&, int i, int j) { values[i][j] = splat(step.a); });
    } else if (step.source == Source::kChannels) {
      tile.each([&](F&, int i, int j) { values[i][j] = load(step.values + tile.channel(j)); });
    } else if (step.source == Source::kSelf) {
      tile.each([&](F& x, int i, int j) { values[i][j] = x; });
    } else {
      with_element(step.storage, [&]<class T>(T*) {
        const auto set = [&](int i, int j, F value) {
          values[i][j] = kIsFloat<T> ? value : value * step.b;
        };
        if (step.source == Source::kPixel) {
          tile.each([&](F&, int i, int j) {
            const T value = read<T>(tile.operand(step, i));
            set(i, j, splat(static_cast<float>(kIsFloat<T> ? value : value - step.zero)));
          });
        } else {
          tile.each([&](F&, int i, int j) {
            set(i, j, tile.template fetch<T>(tile.operand(step, i), j, step.zero));
          });
        }
      });
    }
  }

  void select(const Step& step, const F (&values)[kRows][kVectors]) {
    const Step condition{.operand = step.function};
    const float replaced = step.swapped ? 1 : 0;
    tile.each([&](F& x, int i, int j) {
      x = tile.template fetch<uint8_t>(tile.operand(condition, i), j) == replaced ? values[i][j]
                                                                                  : x;
    });
  }

  void apply_binary_step(const Step& step) {
    F values[kRows][kVectors];
    load_operand(step, values);
    const auto combine = [&](const auto& function) {
      tile.each([&](F& x, int i, int j) { x = function(x, values[i][j]); });
    };
    if (step.kind == StepKind::kSelect) return select(step, values);
    if (step.kind == StepKind::kIntegerBinary) {
      if (step.function == TENON_BINARY_MUL)
        return combine([](F x, F y) { return F(U(x) * U(y)); });
      if (step.function == TENON_BINARY_ADD)
        return combine([](F x, F y) { return F(U(x) + U(y)); });
      return combine([&](F x, F y) { return F(step.swapped ? U(y) - U(x) : U(x) - U(y)); });
    }
    switch (step.function) {
      case TENON_BINARY_ADD: return combine([](F x, F y) { return x + y; });
      case TENON_BINARY_MUL: return combine([](F x, F y) { return x * y; });
      case TENON_BINARY_SUB:
        return step.swapped ? combine([](F x, F y) { return y - x; })
                            : combine([](F x, F y) { return x - y; });
      case TENON_BINARY_DIV:
        return step.swapped ? combine([](F x, F y) { return y / x; })
                            : combine([](F x, F y) { return x / y; });
      case TENON_BINARY_SQUARED_DIFFERENCE:
        return combine([](F x, F y) { return (x - y) * (x - y); });
      default: {
        F operands[kRows * kVectors];
        tile.each([&](F&, int i, int j) { operands[i * kVectors + j] = values[i][j]; });
        tile.through_memory([&](Bundle* x, int) {
          apply_binary(step, reinterpret_cast<F*>(x), operands, kRows * kVectors);
        });
      }
    }
  }

  void apply(const Step& step) {
    switch (step.kind) {
      case StepKind::kRound:
      case StepKind::kScale:
      case StepKind::kAddCodes:
        return step.storage == Storage::kUint8 ? tile.template apply_code_step<uint8_t>(step)
                                               : tile.template apply_code_step<int16_t>(step);

      case StepKind::kBinary:
      case StepKind::kSelect:
      case StepKind::kIntegerBinary: return apply_binary_step(step);
      case StepKind::kIntegerToFloat: return tile.each([](F& x, int, int) { x = to_float(I(x)); });
      case StepKind::kFloatToInteger: return tile.each([](F& x, int, int) { x = F(to_int(x)); });
      case StepKind::kLookup:
        return tile.each([&](F& x, int, int) {
          x = look_up(step.values, (to_int(x) + step.zero) & step.function);
        });
      case StepKind::kTruncate:
        return tile.each([&](F& x, int, int) { x = with_sign_of(floor(abs(x)), x); });
      default: return tile.apply_float_step(step);
    }
  }

  void run(const StreamArgs& args) {
    load_inputs(args);
    for (int i = 0; i < tile.sink.epilogue.step_count; ++i) apply(tile.sink.epilogue.steps[i]);
    switch (tile.sink.epilogue.storage) {
      case Storage::kInt16: return tile.template store_codes<int16_t>();
      case Storage::kUint8: return tile.template store_codes<uint8_t>();
      case Storage::kInt8: return tile.template store_codes<int8_t>();
      default: return tile.store_words();
    }
  }
};

template <int kRows, int kVectors, bool kNarrow>
TENON_KERNEL [[gnu::noinline]] void stream_tiles(const StreamArgs& shared) {
  constexpr int kWidth = kVectors * kLanes;
  const StreamArgs args = shared;  // a local copy cannot alias the stores
  for_blocks<kRows>(args.pixels, [&](int pixel) {
    for_blocks<kWidth>(kNarrow ? kWidth : args.length, [&](int first) {
      const Panel panel{first, first + kWidth - kLanes, kVectors, args.length};
      StreamTile<kRows, kVectors, kNarrow>{{args.sink, pixel, panel}}.run(args);
    });
  });
}

inline void stream(const StreamArgs& args) {
  constexpr int kWidth = kStreamVectors * kLanes;
  if (args.length < kLanes) {
    return args.pixels >= 4 ? stream_tiles<4, 1, true>(args) : stream_tiles<1, 1, true>(args);
  }
  const bool fills_wide_tiles = args.length % kWidth == 0 || args.length >= 4 * kWidth;
  if (args.pixels >= kStreamVectors && !fills_wide_tiles) {
    return stream_tiles<kStreamVectors, 1, false>(args);
  }
  if (args.length >= kWidth) return stream_tiles<1, kStreamVectors, false>(args);
  stream_tiles<1, 1, false>(args);
}

}  // namespace tenon::cpu::TENON_ISA
