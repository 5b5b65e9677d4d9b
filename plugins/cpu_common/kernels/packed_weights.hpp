// Products of floats and weights that stay 8-bit or 4-bit codes. PackedWeights gives their layout.
#pragma once

#include "plugins/cpu_common/kernels/gemm.hpp"

namespace tenon::cpu::TENON_ISA {

// Calls step(k, centred) for each pair of inputs k and k + 1, where centred[i][j] is vector j of
// the weights of input k + i; and start(scales) and end(scales) around each block.
template <int kVectors, int kBits, class Start, class Step, class End>
void for_packed_pairs(const PackedWeights& weights, const Start& start, const Step& step,
                      const End& end) {
  constexpr size_t kAheadBytes = 2048;
  const std::byte* from = weights.data;
  for (int first = 0; first < weights.depth; first += weights.block) {
    const float* scales = as<float>(from);
    const int32_t* zeros = as<int32_t>(from) + kVectors * kLanes;
    from += 2 * kVectors * kVectorBytes;
    start(scales);
    const int last = smaller(first + weights.block, weights.depth);
    for (int k = first; k < last; k += 2, from += kVectors * kLanes * kBits / 4) {
      prefetch_far(reinterpret_cast<uintptr_t>(from) + kAheadBytes);
      F centred[2][kVectors];
      repeat<kVectors>([&](int j) {
        const I bytes = load(as<uint8_t>(from) + j * kLanes);
        const I zero = load(zeros + j * kLanes);
        const I second =
            kBits == 4 ? bytes >> 4 : load(as<uint8_t>(from) + (kVectors + j) * kLanes);
        centred[0][j] = to_float((kBits == 4 ? bytes & 15 : bytes) - zero);
        centred[1][j] = to_float(second - zero);
      });
      step(k, centred);
    }
    end(scales);
  }
}

// As the matrix kernel takes them.
template <int kVectors, int kBits>
TENON_KERNEL void unpack_weights(const PackedWeights& shared, float* floats) {
  const PackedWeights weights = shared;  // a local copy cannot alias the stores
  F scales[kVectors];
  for_packed_pairs<kVectors, kBits>(
      weights,
      [&](const float* block) {
        repeat<kVectors>([&](int j) { scales[j] = load(block + j * kLanes); });
      },
      [&](int k, const F(&centred)[2][kVectors]) {
        repeat<2 * kVectors>([&](int n) {
          write(floats + (size_t{kVectors} * k + n) * kLanes,
                centred[n / kVectors][n % kVectors] * scales[n % kVectors]);
        });
      },
      [](const float*) {});
}

// Pixel by pixel, scaling each block's sum once.
template <int kVectors, int kBits>
TENON_KERNEL void packed_product(const GemmArgs& args, const PackedWeights& weights) {
  for (int pixel = 0; pixel < args.pixels; ++pixel) {
    Tile<1, kVectors, false> tile(args.sink, pixel, args.panel);
    start_sums<float>(args, tile, tile.x);
    const float* inputs = as<float>(args.inputs[pixel]);
    F sums[2][kVectors];
    for_packed_pairs<kVectors, kBits>(
        weights,
        [&](const float*) { repeat<kVectors>([&](int j) { sums[0][j] = sums[1][j] = F{}; }); },
        [&](int k, const F(&centred)[2][kVectors]) {
          repeat<2>([&](int i) {
            const F input = splat(inputs[k + i]);
            repeat<kVectors>([&](int j) { sums[i][j] = fma(input, centred[i][j], sums[i][j]); });
          });
        },
        [&](const float* scales) {
          tile.each([&](F& x, int, int j) {
            x = fma(sums[0][j] + sums[1][j], load(scales + j * kLanes), x);
          });
        });
    tile.template finish<float>();
  }
}

template <int kVectors = 1>
void add_packed_weight_kernels(KernelSet& set) {
  if constexpr (kVectors < 5 && kFloatTileRows[kVectors % 5] != 0) {
    set.packed[kVectors][0] = {unpack_weights<kVectors, 4>, packed_product<kVectors, 4>};
    set.packed[kVectors][1] = {unpack_weights<kVectors, 8>, packed_product<kVectors, 8>};
    add_packed_weight_kernels<kVectors + 1>(set);
  }
}

}  // namespace tenon::cpu::TENON_ISA
