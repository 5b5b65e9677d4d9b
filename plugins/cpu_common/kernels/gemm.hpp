// The matrix kernel behind every dense convolution and product. GemmArgs gives its equation.
//
// Each sum runs in the same order whatever tile it falls in, so floats do not depend on how the
// work was split.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"

namespace tenon::cpu::TENON_ISA {

template <class In>
using Sum = std::conditional_t<kIsFloat<In>, F, I>;

template <class In>
using WordOf = std::conditional_t<kIsFloat<In>, float, int32_t>;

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

// The terms of a tile's sums that are no products of inputs and packed weights.
template <class In, int kRows, int kVectors, bool kNarrow>
void start_sums(const GemmArgs& args, Tile<kRows, kVectors, kNarrow>& tile,
                Sum<In> (&sums)[kRows][kVectors]) {
  tile.each(
      [&](F&, int i, int j) { sums[i][j] = load(as<WordOf<In>>(args.bias) + tile.channel(j)); });
  if constexpr (sizeof(In) == 1) {
    if (args.input_sums != nullptr) {
      tile.each([&](F&, int i, int j) {
        const U offsets = U(load(args.weight_offsets + tile.channel(j)));
        sums[i][j] =
            I(U(sums[i][j]) + offsets * static_cast<uint32_t>(args.input_sums[tile.pixel + i]));
      });
    }
  }
}

// While a panel's first tiles are computed, they prefetch the weights after it, this many bytes
// for each byte of a pixel: about what memory can deliver. Only the tiles for any steps do it, and
// panels of few words are left to the hardware.
inline constexpr size_t kPrefetchRate = 4;
inline constexpr int64_t kLeastPrefetchedWords = 64;

template <class In, int kRows, int kVectors, bool kNarrow, Ending kEnding>
void gemm_tile(const GemmArgs& args, int pixel, const std::byte* prefetch) {
  using Word = WordOf<In>;
  Tile<kRows, kVectors, kNarrow> tile(args.sink, pixel, args.panel);
  Sum<In> sums[kRows][kVectors];
  start_sums<In>(args, tile, sums);

  const Word* weights = as<Word>(args.weights);
  const Pointer* inputs = args.inputs + pixel;
  const size_t bytes = size_t{4} * args.depth;
  const size_t end = args.input_offset + bytes;
  uintptr_t ahead = reinterpret_cast<uintptr_t>(prefetch) - kPrefetchRate * args.input_offset;
  for (int segment = args.segments; segment > 0; --segment) {
    const std::byte* rows[kRows];
    repeat<kRows>([&](int i) { rows[i] = inputs[i]; });
    size_t offset = args.input_offset;
// Unrolled by hand, the loop has more values than GCC can fit in the registers.
#pragma GCC unroll 2
    do {
      if constexpr (kEnding == Ending::kAnySteps) prefetch_far(ahead + kPrefetchRate * offset);
      Sum<In> column[kVectors];
      repeat<kVectors>([&](int j) { column[j] = load(weights + j * kLanes); });
      weights += kVectors * kLanes;
      repeat<kRows>([&](int i) {
        const Sum<In> input = splat(read<Word>(rows[i] + offset));
        repeat<kVectors>(
            [&](int j) { sums[i][j] = multiply_add<In>(sums[i][j], input, column[j]); });
      });
      offset += 4;
    } while (offset != end);
    inputs += args.stride;
    ahead += kPrefetchRate * bytes;
  }

  tile.each([&](F& x, int i, int j) { x = F(sums[i][j]); });
  tile.template finish_sums<In, kEnding>(args.scaling);
}

template <class In, int kRows, int kVectors, bool kNarrow, Ending kEnding = Ending::kAnySteps>
TENON_KERNEL [[gnu::noinline]] void gemm_tiles(const GemmArgs& shared, int first, int last) {
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  const size_t words = static_cast<size_t>(args.segments) * args.depth;
  const size_t panel_bytes = words * kVectors * kVectorBytes;
  constexpr int kFullRows = (kIsFloat<In> ? kFloatTileRows : kCodeTileRows)[kVectors];
  const size_t tile_prefetch = words * 4 * kPrefetchRate;
  size_t prefetched = (first + kFullRows - 1) / kFullRows * tile_prefetch;
  for (int pixel = first; pixel < last; pixel += kRows, prefetched += tile_prefetch) {
    const std::byte* prefetch =
        args.weights + (prefetched < panel_bytes ? panel_bytes + prefetched : 0);
    gemm_tile<In, kRows, kVectors, kNarrow, kEnding>(args, pixel, prefetch);
  }
}

// One tile of at most kRows pixels.
template <class In, int kRows, int kVectors, bool kNarrow>
void gemm_rest(const GemmArgs& args, int first, int last) {
  if (last - first == kRows) return gemm_tiles<In, kRows, kVectors, kNarrow>(args, first, last);
  if constexpr (kRows > 1) gemm_rest<In, kRows - 1, kVectors, kNarrow>(args, first, last);
}

// Whole tiles, and then up to two of nearly equal height: a low tile cannot hide its latency.
template <class In, int kRows, int kVectors, bool kNarrow>
void gemm(const GemmArgs& args) {
  const int rest = args.pixels % kRows;
  const bool shares_rest = rest != 0 && 2 * rest <= kRows && args.pixels > kRows;
  const int whole = args.pixels - rest - (shares_rest ? kRows : 0);
  const int middle = shares_rest ? (whole + args.pixels) / 2 : whole;
  const bool prefetches = int64_t{args.segments} * args.depth >= kLeastPrefetchedWords;
  const int ahead = prefetches ? smaller<int>(whole, kVectors * kLanes / kPrefetchRate * kRows) : 0;
  if (ahead > 0) gemm_tiles<In, kRows, kVectors, kNarrow>(args, 0, ahead);
  if (whole > ahead) {
    with_ending<In>(args.sink.epilogue, args.scaling, [&]<Ending kEnding>() {
      gemm_tiles<In, kRows, kVectors, kNarrow, kEnding>(args, ahead, whole);
    });
  }
  if (shares_rest) gemm_rest<In, kRows, kVectors, kNarrow>(args, whole, middle);
  if (rest != 0) gemm_rest<In, kRows, kVectors, kNarrow>(args, middle, args.pixels);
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
  kernels.vector_cycles = 1 / kMultipliesPerCycle;
}

}  // namespace tenon::cpu::TENON_ISA
