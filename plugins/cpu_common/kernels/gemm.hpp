// The matrix kernel behind every dense convolution and product. GemmArgs gives its equation.
//
// Each sum runs in the same order whatever tile it falls in, so floats do not depend on how the
// work was split.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"

namespace tenon::cpu::TENON_ISA {

template <class In>
using Sum = std::conditional_t<kIsFloat<In>, F, I>;

template <class In, class Vector>
Vector multiply_add(Vector sum, Vector inputs, Vector weights) {
  if constexpr (kIsFloat<In>) {
    return fma(inputs, weights, sum);
  } else if constexpr (sizeof(In) == 2) {
    return dot_words(sum, inputs, weights);
  } else {
    return dot_bytes(sum, inputs, weights);
  }
}

// Words between two prefetches, and so the unrolling of the inner loop.
inline constexpr int kPrefetchPeriod = 2;

// Walks over the next panel's weights while this one's tiles are computed.
struct Prefetcher {
  const std::byte* next;
  size_t step;
};

template <class In, int kRows, int kVectors, bool kNarrow>
void gemm_tile(const GemmArgs& args, int pixel, Prefetcher& prefetcher) {
  using Word = std::conditional_t<kIsFloat<In>, float, int32_t>;
  Tile<kRows, kVectors, kNarrow> tile(args.sink, pixel, args.panel);
  Sum<In> sums[kRows][kVectors];
  tile.each([&](F&, int i, int j) { sums[i][j] = load(as<Word>(args.bias) + tile.channel(j)); });
  if constexpr (sizeof(In) == 1) {
    if (args.input_sums != nullptr) {
      tile.each([&](F&, int i, int j) {
        const U offsets = U(load(args.weight_offsets + tile.channel(j)));
        sums[i][j] = I(U(sums[i][j]) + offsets * static_cast<uint32_t>(args.input_sums[pixel + i]));
      });
    }
  }

  const Word* weights = as<Word>(args.weights);
  const Pointer* inputs = args.inputs + pixel;
  const size_t end = args.input_offset + size_t{4} * args.depth;
  for (int segment = args.segments; segment > 0; --segment, inputs += args.stride) {
    const std::byte* rows[kRows];
    repeat<kRows>([&](int i) { rows[i] = inputs[i]; });
    const auto accumulate = [&](size_t offset) {
      Sum<In> column[kVectors];
      repeat<kVectors>([&](int j) { column[j] = load(weights + j * kLanes); });
      weights += kVectors * kLanes;
      repeat<kRows>([&](int i) {
        const Sum<In> input = splat(read<Word>(rows[i] + offset));
        repeat<kVectors>(
            [&](int j) { sums[i][j] = multiply_add<In>(sums[i][j], input, column[j]); });
      });
    };
    size_t offset = args.input_offset;
    if (args.depth % kPrefetchPeriod != 0) {
      accumulate(offset);
      offset += 4;
    }
    for (; offset != end; offset += 4 * kPrefetchPeriod) {
      __builtin_prefetch(prefetcher.next, 0, 2);
      prefetcher.next += prefetcher.step;
      repeat<kPrefetchPeriod>([&](int k) { accumulate(offset + 4 * k); });
    }
  }

  if constexpr (kIsFloat<In>) {
    tile.each([&](F& x, int i, int j) { x = sums[i][j]; });
  } else if (args.sink.epilogue.storage == Storage::kInt32) {
    tile.each([&](F& x, int i, int j) { x = F(sums[i][j]); });
    return tile.store_words();
  } else {
    tile.each([&](F& x, int i, int j) {
      x = to_float(sums[i][j]) * load(args.scales + tile.channel(j));
    });
  }
  tile.template finish<In>();
}

template <class In, int kRows, int kVectors, bool kNarrow>
TENON_KERNEL [[gnu::noinline]] void gemm_tiles(const GemmArgs& shared, int first, int last,
                                               Prefetcher& shared_prefetcher) {
  // Local copies cannot alias the stores.
  const GemmArgs args = shared;
  Prefetcher prefetcher = shared_prefetcher;
  for (int pixel = first; pixel < last; pixel += kRows) {
    gemm_tile<In, kRows, kVectors, kNarrow>(args, smaller(pixel, last - kRows), prefetcher);
  }
  shared_prefetcher = prefetcher;
}

// Whole tiles, then the smallest tile that covers the rest, stepping back over finished pixels.
template <class In, int kRows, int kVectors, bool kNarrow>
void gemm(const GemmArgs& args) {
  constexpr int kHalf = (kRows + 1) / 2;
  const size_t words = static_cast<size_t>(args.segments) * args.depth;
  Prefetcher prefetcher{args.weights, 0};
  if (args.prefetch_bytes != 0) {
    const size_t turns = words * ((args.pixels + kRows - 1) / kRows) / kPrefetchPeriod + 1;
    prefetcher = {args.weights + words * kVectors * kVectorBytes,
                  smaller<size_t>(args.prefetch_bytes / turns + 1, 64)};
  }
  const int rest = args.pixels % kRows;
  const int whole = rest > kHalf && args.pixels > kRows ? args.pixels : args.pixels - rest;
  if (whole > 0) gemm_tiles<In, kRows, kVectors, kNarrow>(args, 0, whole, prefetcher);
  if (whole == args.pixels) return;
  if (rest > 1 && args.pixels >= kHalf) {
    gemm_tiles<In, kHalf, kVectors, kNarrow>(args, whole, args.pixels, prefetcher);
  } else {
    gemm_tiles<In, 1, kVectors, kNarrow>(args, whole, args.pixels, prefetcher);
  }
}

template <class In>
void add_gemm_kernels(TypedKernels& kernels) {
  constexpr const int* kTileRows = kIsFloat<In> ? kFloatTileRows : kCodeTileRows;
  const auto add = [&]<int kIndex>() {
    if constexpr (kTileRows[kIndex] != 0) {
      kernels.gemm[kIndex] = gemm < In, kTileRows[kIndex], kIndex == 0 ? 1 : kIndex, kIndex == 0 > ;
      kernels.tile_height[kIndex] = kTileRows[kIndex];
      kernels.widest_panel = kIndex;
    }
  };
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    (add.template operator()<kIndex>(), ...);
  }(std::make_integer_sequence<int, 5>{});
  kernels.macs_per_cycle = kMultipliesPerCycle * kVectorBytes / sizeof(In);
}

}  // namespace tenon::cpu::TENON_ISA
