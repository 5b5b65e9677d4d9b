// Kernels that treat each channel alone: depthwise convolution and pooling. WindowArgs gives their
// equation.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"

namespace tenon::cpu::TENON_ISA {

inline constexpr int kWindowTile = 8;

// kPixels pixels by one vector of channels.
template <int kPixels, bool kNarrow>
struct WindowTile : Tile<kPixels, 1, kNarrow, LineSink> {
  WindowTile(const WindowArgs& args, int pixel, int channel, F start)
      : Tile<kPixels, 1, kNarrow, LineSink>(args.sink, pixel,
                                            {channel, channel, 1, args.channels}) {
    this->each([&](F& x, int, int) { x = start; });
  }

  template <class In, Ending kEnding, bool kScales>
  void scale_and_finish(const Scaling& scaling) {
    const int channel = this->panel.first;
    if (!kIsFloat<In> && kEnding == Ending::kAnySteps && scaling.high_bias != nullptr)
      this->each([&](F& x, int, int) { x += load(scaling.high_bias + channel); });
    if constexpr (kScales)
      this->each([scales = load(scaling.scales + channel)](F& x, int, int) { x *= scales; });
    this->template finish<In, kEnding>();
  }
};

// Calls body(channel, weights) for each vector of channels.
template <bool kNarrow, class Body>
void for_vectors(const WindowArgs& args, const Body& body) {
  const size_t vector_weights = size_t{kLanes} * args.line_count * args.taps;
  const int last = kNarrow ? 0 : args.channels - kLanes;
  size_t weights = 0;
  for (int channel = 0; channel < args.channels; channel += kLanes, weights += vector_weights)
    body(smaller(channel, last), weights);
}

// Each input is loaded once for all the taps of a line that read it. With a short ending, the
// window is square.
template <class In, int kShapeIndex, int kPixels, Ending kEnding>
TENON_KERNEL [[gnu::noinline]] void sliding_tiles(const WindowArgs& shared) {
  constexpr WindowShape kShape = kSlidingShapes[kShapeIndex];
  constexpr int kColumns = (kPixels - 1) * kShape.step + (kShape.taps - 1) * kShape.spacing + 1;
  const WindowArgs args = shared;  // a local copy cannot alias the stores
  const auto pixel_stride = static_cast<ptrdiff_t>(args.pixel_stride);
  for_blocks<kPixels>(args.pixels, [&](int pixel) {
    const int first = args.first + pixel * kShape.step;
    const int inside = args.width - first;
    for_vectors<false>(args, [&](int channel, size_t first_weight) {
      WindowTile<kPixels, false> tile(args, pixel, channel, load(args.start + channel));

      const auto add_line = [&](int index) {
        const std::byte* line = args.lines[index];
        if (line == nullptr) [[unlikely]]
          return;
        const float* weights = args.weights + first_weight + index * kShape.taps * kLanes;
        F taps[kShape.taps];
        repeat<kShape.taps>([&](int tap) { taps[tap] = load(weights + tap * kLanes); });
        ptrdiff_t offset = first * pixel_stride + channel * ptrdiff_t{4};
        repeat<kColumns>([&](int column) {
          if (column > 0) offset = settled(offset + pixel_stride);
          if (column < kShape.overhang() && column < -first) [[unlikely]]
            return;
          if (column >= kColumns - kShape.overhang() && column >= inside) [[unlikely]]
            return;
          const F input = held(read<F>(line + offset));
          repeat<kShape.taps>([&](int tap) {
            const int start = column - tap * kShape.spacing;
            if (start < 0 || start % kShape.step != 0 || start >= kPixels * kShape.step) return;
            F& sum = tile.x[start / kShape.step][0];
            sum = fma(input, taps[tap], sum);
          });
        });
      };
      if constexpr (kEnding == Ending::kAnySteps) {
        for (int index = 0; index < args.line_count; ++index) add_line(index);
      } else {
        repeat<kShape.taps>(add_line);
      }
      tile.template scale_and_finish<In, kEnding, !kIsFloat<In>>(args.scaling);
    });
  });
}

// Needs at least a vector of channels, and kLeastSlidingPixels. The tiles are as wide as they can
// be without much overlap. Only 3x3 windows are light enough to repay more variants.
template <class In, int kShapeIndex, int kPixels = kWindowTile>
void sliding(const WindowArgs& args) {
  constexpr WindowShape kShape = kSlidingShapes[kShapeIndex];
  constexpr bool kIsLight = kShape.taps == 3 && kShape.spacing == 1;
  if constexpr (kPixels > kLeastSlidingPixels) {
    constexpr int kNext = kPixels > (kIsLight ? 5 : 6) ? kPixels - 1 : kLeastSlidingPixels;
    const int tiles = (args.pixels + kWindowTile - 1) / kWindowTile;
    if (args.pixels < kPixels || args.pixels <= tiles * kNext)
      return sliding<In, kShapeIndex, kNext>(args);
  }
  with_ending<In>(args.sink.epilogue, args.scaling, [&]<Ending kEnding>() {
    constexpr bool kIsCommon =
        kIsLight && kPixels > 3 && (kEnding == Ending::kClamp || kEnding == Ending::kCodes);
    if constexpr (kIsCommon) {
      if (args.line_count == kShape.taps)
        return sliding_tiles<In, kShapeIndex, kPixels, kEnding>(args);
    }
    sliding_tiles<In, kShapeIndex, kPixels, Ending::kAnySteps>(args);
  });
}

enum class Combining : uint8_t { kWeighted, kSum, kMaximum };

// The pixels [begin, end). Only single pixels may reach past the ends of a line.
template <class In, Combining kCombining, int kPixels, bool kNarrow>
TENON_KERNEL [[gnu::noinline]] void window_tiles(const WindowArgs& shared, int begin, int end) {
  constexpr bool kReadsFloats = kIsFloat<In> || kCombining == Combining::kWeighted;
  constexpr bool kIsMaximum = kCombining == Combining::kMaximum;
  const WindowArgs args = shared;
  const auto pixel_stride = static_cast<ptrdiff_t>(args.pixel_stride);
  for_blocks<kPixels>(end - begin, [&](int index) {
    const int first = args.first + (begin + index) * args.step;
    for_vectors<kNarrow>(args, [&](int channel, size_t weight) {
      const F start = kIsMaximum                      ? splat(-kInfinity)
                      : kCombining == Combining::kSum ? F{}
                                                      : load(args.start + channel);
      WindowTile<kPixels, kNarrow> tile(args, begin + index, channel, start);
      for (int line = 0; line < args.line_count; ++line) {
        for (int tap = 0; tap < args.taps; ++tap, weight += kLanes) {
          const int column = first + tap * args.spacing;
          if (args.lines[line] == nullptr) continue;
          if (kPixels == 1 && (column < 0 || column >= args.width)) continue;
          ptrdiff_t offset = column * pixel_stride;
          tile.each([&](F& x, int, int) {
            const std::byte* from = args.lines[line] + offset;
            offset = settled(offset + args.step * pixel_stride);
            F input;
            if constexpr (kReadsFloats) {
              input = tile.template fetch<float>(from, 0);
            } else {
              input = to_float(load(as<In>(from) + channel) - (kIsMaximum ? 0 : args.zero));
            }
            if constexpr (kCombining == Combining::kWeighted) {
              x = fma(input, load(args.weights + weight), x);
            } else {
              x = kIsMaximum ? greater(input, x) : x + input;
            }
          });
        }
      }
      if constexpr (kIsMaximum && !kIsFloat<In>)
        tile.each([&](F& x, int, int) { x -= static_cast<float>(args.zero); });
      constexpr bool kScales = kCombining == Combining::kSum || (!kIsFloat<In> && !kIsMaximum);
      tile.template scale_and_finish<In, Ending::kAnySteps, kScales>(args.scaling);
    });
  });
}

template <class In, Combining kCombining, bool kNarrow = false>
void window(const WindowArgs& args) {
  if constexpr (!kNarrow) {
    if (args.channels < kLanes) return window<In, kCombining, true>(args);
  }
  const int reach = (args.taps - 1) * args.spacing;
  const auto pixels_before = [&](int column) {
    return column <= args.first
               ? 0
               : smaller((column - args.first + args.step - 1) / args.step, args.pixels);
  };
  const int begin = pixels_before(0);
  const int end = pixels_before(args.width - reach);
  const auto singly = window_tiles<In, kCombining, 1, kNarrow>;
  if (end - begin < kWindowTile / 2) return singly(args, 0, args.pixels);
  if (begin > 0) singly(args, 0, begin);
  const int wide = kNarrow ? begin : end - (end - begin) % kWindowTile;
  if constexpr (!kNarrow) {
    if (wide > begin) window_tiles<In, kCombining, kWindowTile, false>(args, begin, wide);
  }
  if (wide < end)
    window_tiles<In, kCombining, kWindowTile / 2, kNarrow>(
        args, smaller(wide, end - kWindowTile / 2), end);
  if (end < args.pixels) singly(args, end, args.pixels);
}

// Compares codes as they are, many to a vector, and applies no steps.
template <class Code>
TENON_KERNEL void code_maxima(const WindowArgs& shared) {
  typedef Code Codes __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
  const WindowArgs args = shared;
  const auto bound = [&](float centred) {
    return Codes{} + static_cast<Code>(static_cast<int32_t>(centred) + args.sink.epilogue.zero);
  };
  const Codes low = bound(args.sink.epilogue.low);
  const Codes high = bound(args.sink.epilogue.high);
  const int bytes = args.channels * static_cast<int>(sizeof(Code));
  const size_t tap_bytes = args.spacing * args.pixel_stride;
  for (int pixel = 0; pixel < args.pixels; ++pixel) {
    int first = args.first + pixel * args.step;
    int last = first + (args.taps - 1) * args.spacing;
    while (first < 0) first += args.spacing;
    while (last >= args.width) last -= args.spacing;
    if (first > last) first = 1, last = 0;
    const Pointer output = place(args.sink, 0, pixel, 0);
    for_blocks<kVectorBytes>(bytes < kVectorBytes ? kVectorBytes : bytes, [&](int offset) {
      Codes best = low;
      for (const Pointer* line = args.lines; line != args.lines + args.line_count; ++line) {
        if (*line == nullptr) continue;
        for (size_t at = first * args.pixel_stride; at <= last * args.pixel_stride;
             at += tap_bytes) {
          const auto codes = read<Codes>(*line + offset + at);
          best = codes > best ? codes : best;
        }
      }
      best = best < high ? best : high;
      bytes < kVectorBytes ? copy_few(output, &best, bytes) : write(output + offset, best);
    });
  }
}

template <class In>
void window_max(const WindowArgs& args) {
  const Epilogue& epilogue = args.sink.epilogue;
  if constexpr (!kIsFloat<In>) {
    if (epilogue.step_count == 0 && epilogue.storage == kStorageOf<In> &&
        epilogue.zero == args.zero)
      return code_maxima<In>(args);
  }
  window<In, Combining::kMaximum>(args);
}

template <class In>
void add_window_kernels(TypedKernels& kernels) {
  [&]<int... kShapeIndex>(std::integer_sequence<int, kShapeIndex...>) {
    ((kernels.sliding[kShapeIndex] = sliding<In, kShapeIndex>), ...);
  }(std::make_integer_sequence<int, kSlidingShapeCount>{});
  kernels.depthwise = window<In, Combining::kWeighted>;
  kernels.window_sum = window<In, Combining::kSum>;
  kernels.window_max = window_max<In>;
}

}  // namespace tenon::cpu::TENON_ISA
