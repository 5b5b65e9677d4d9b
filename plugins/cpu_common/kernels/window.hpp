// Kernels that treat each channel alone: depthwise convolution and pooling. WindowArgs gives their
// equation.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"

namespace tenon::cpu::TENON_ISA {

// Besides an index into kSlidingShapes, a window kernel's form may be one of these.
inline constexpr int kAnyDepthwise = -1;
inline constexpr int kAnySum = -2;
inline constexpr int kAnyMaximum = -3;

template <class In, int kForm, int kPixels, bool kNarrow>
void window_tile(const WindowArgs& args, int pixel, int channel, const float* weights) {
  Tile<kPixels, 1, kNarrow> tile(args.sink, pixel, {channel, channel, 1, args.channels});
  const auto fetch = [&](const std::byte* from) {
    if constexpr (kIsFloat<In> || kForm >= kAnyDepthwise) {
      return tile.template fetch<float>(from, 0);
    } else {
      return to_float(load(as<In>(from) + channel));
    }
  };
  const F start = kForm == kAnyMaximum ? splat(-kInfinity) : load(args.start + channel);
  tile.each([&](F& x, int, int) { x = start; });

  const Pointer* inputs = args.inputs + pixel * args.step;
  for (int row = args.rows; row > 0; --row, inputs += args.stride) {
    if constexpr (kForm >= 0) {
      constexpr WindowShape kShape = kSlidingShapes[kForm];
      F taps[kShape.taps];
      repeat<kShape.taps>([&](int tap) { taps[tap] = load(weights + tap * kLanes); });
      weights += kShape.taps * kLanes;
      repeat<(kPixels - 1) * kShape.step + (kShape.taps - 1) * kShape.spacing + 1>([&](int column) {
        const F input = held(fetch(inputs[column]));
        repeat<kShape.taps>([&](int tap) {
          const int offset = column - tap * kShape.spacing;
          if (offset < 0 || offset % kShape.step != 0 || offset >= kPixels * kShape.step) return;
          F& sum = tile.x[offset / kShape.step][0];
          sum = fma(input, taps[tap], sum);
        });
      });
    } else {
      for (int tap = 0; tap < args.taps; ++tap) {
        const Pointer* column = inputs + tap * args.spacing;
        if constexpr (kForm == kAnyMaximum) {
          tile.each([&](F& x, int i, int) { x = greater(fetch(column[i * args.step]), x); });
        } else if constexpr (kForm == kAnySum) {
          tile.each([&](F& x, int i, int) { x += fetch(column[i * args.step]); });
        } else {
          const F weight = load(weights);
          weights += kLanes;
          tile.each([&](F& x, int i, int) { x = fma(fetch(column[i * args.step]), weight, x); });
        }
      }
    }
  }

  if constexpr (!kIsFloat<In>) {
    if (args.scaling.high_bias != nullptr) {
      tile.each([&](F& x, int, int) { x += load(args.scaling.high_bias + channel); });
    }
  }
  if constexpr (!kIsFloat<In> || kForm == kAnySum) {
    tile.each([&](F& x, int, int) { x *= load(args.scaling.scales + channel); });
  }
  tile.template finish<In>();
}

template <class In, int kForm, int kPixels, bool kNarrow>
TENON_KERNEL [[gnu::noinline]] void window_tiles(const WindowArgs& shared, int first, int last) {
  const WindowArgs args = shared;  // a local copy cannot alias the stores
  const size_t vector_weights = kForm < kAnyDepthwise ? 0 : size_t{kLanes} * args.rows * args.taps;
  const int last_channel = kNarrow ? 0 : args.channels - kLanes;
  for (int pixel = first; pixel < last; pixel += kPixels) {
    const float* weights = args.weights;
    for (int channel = 0; channel < args.channels; channel += kLanes, weights += vector_weights) {
      window_tile<In, kForm, kPixels, kNarrow>(args, pixel, smaller(channel, last_channel),
                                               weights);
    }
  }
}

// Sliding forms need at least a vector of channels.
template <class In, int kForm>
void window(const WindowArgs& args) {
  if constexpr (kForm < 0) {
    if (args.channels < kLanes)
      return window_tiles<In, kForm, kWindowTile, true>(args, 0, args.pixels);
  }
  const int wide = args.pixels / (2 * kWindowTile) * (2 * kWindowTile);
  if (wide > 0) window_tiles<In, kForm, 2 * kWindowTile, false>(args, 0, wide);
  if (wide < args.pixels) window_tiles<In, kForm, kWindowTile, false>(args, wide, args.pixels);
}

template <class In>
void add_window_kernels(TypedKernels& kernels) {
  [&]<int... kForm>(std::integer_sequence<int, kForm...>) {
    ((kernels.sliding[kForm] = window<In, kForm>), ...);
  }(std::make_integer_sequence<int, kSlidingShapeCount>{});
  kernels.depthwise = window<In, kAnyDepthwise>;
  kernels.window_sum = window<In, kAnySum>;
  kernels.window_max = window<In, kAnyMaximum>;
}

}  // namespace tenon::cpu::TENON_ISA
