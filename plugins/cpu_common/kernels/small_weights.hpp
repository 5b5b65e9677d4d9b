// The matrix kernel for instruction sets whose product of bytes saturates at 16 bits. It is exact
// because the weights come in steps that are too small for that; SmallWeightArgs gives the bound.
#pragma once

#include "plugins/cpu_common/kernels/gemm.hpp"

namespace tenon::cpu::TENON_ISA {

template <int kRows, int kVectors, Ending kEnding>
void small_weight_tile(const GemmArgs& args, const SmallWeightArgs& steps, int pixel,
                       uintptr_t ahead) {
  Tile<kRows, kVectors, false> tile(args.sink, pixel, args.panel);
  I sums[kRows][kVectors];
  start_sums<int16_t>(args, tile, sums);
  const std::byte* rows[kRows];
  repeat<kRows>([&](int i) { rows[i] = args.inputs[pixel + i]; });
  const std::byte* weights = args.weights;
  for (const uint32_t* offset = steps.offsets; offset != steps.offsets + steps.count; ++offset) {
    prefetch_far(ahead);
    ahead += kLineBytes / 2;
    repeat<kRows>([&](int i) {
      // There are no registers for the weights, so each row must load them again.
      weights = settled(weights);
      W products[kVectors];
      repeat<2>([&](int word) {
        const I input = held(splat(read<int32_t>(rows[i] + *offset + 4 * word)));
        repeat<kVectors>([&](int j) {
          const W pairs =
              dot_byte_pairs(input, read<I>(weights + (word * kVectors + j) * kVectorBytes));
          products[j] = held(word == 0 ? pairs : products[j] + pairs);
        });
      });
      repeat<kVectors>(
          [&](int j) { sums[i][j] = held(dot_words(sums[i][j], I(products[j]), splat(0x10001))); });
    });
    weights += 2 * kVectors * kVectorBytes;
  }
  tile.each([&](F& x, int i, int j) { x = F(sums[i][j]); });
  tile.template finish_sums<int16_t, kEnding>(args.scaling);
}

// The first tiles prefetch the next panel between them.
template <int kRows, int kVectors, Ending kEnding = Ending::kAnySteps>
TENON_KERNEL [[gnu::noinline]] void small_weight_tiles(const GemmArgs& shared,
                                                       const SmallWeightArgs& shared_steps,
                                                       int first, int last) {
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  const SmallWeightArgs steps = shared_steps;
  size_t prefetched = 0;
  for (int pixel = first; pixel < last;
       pixel += kRows, prefetched += steps.count * kLineBytes / 2) {
    const size_t ahead = prefetched < steps.panel_bytes ? steps.panel_bytes + prefetched : 0;
    small_weight_tile<kRows, kVectors, kEnding>(args, steps, pixel,
                                                reinterpret_cast<uintptr_t>(args.weights) + ahead);
  }
}

template <class Code, int kRows, int kVectors>
void small_weight_product(const GemmArgs& args, const SmallWeightArgs& steps) {
  const int whole = args.pixels / kRows * kRows;
  with_ending<Code>(args.sink.epilogue, args.scaling, [&]<Ending kEnding>() {
    small_weight_tiles<kRows, kVectors, kEnding>(args, steps, 0, whole);
  });
  if (whole < args.pixels) small_weight_tiles<1, kVectors>(args, steps, whole, args.pixels);
}

}  // namespace tenon::cpu::TENON_ISA
