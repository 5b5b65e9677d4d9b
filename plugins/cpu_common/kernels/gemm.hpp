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

template <class In>
inline constexpr const int* kTileRows = kIsFloat<In> ? kFloatTileRows : kCodeTileRows;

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

#ifdef TENON_LANE_PRODUCTS
template <class In, int kLane, class Vector>
Vector multiply_add_by_lane(Vector sum, Vector inputs, Vector weights) {
  if constexpr (kIsFloat<In>) {
    return fma_by_lane<kLane>(sum, inputs, weights);
  } else if constexpr (sizeof(In) == 2) {
    return dot_words_by_lane<kLane>(sum, inputs, weights);
  } else {
    return dot_bytes_by_lane<kLane>(sum, inputs, weights);
  }
}
#endif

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

// A panel's first tiles prefetch the weights after it between them: this many tiles for each of its
// vectors, which is about what memory can deliver, or as many as there are. Only the tiles for any
// steps do it, and panels of few words are left to the hardware.
inline constexpr int kPrefetchingTiles = kLanes / 4;
inline constexpr int64_t kLeastPrefetchedWords = 64;

// Walks the weights, prefetching as it goes if kPrefetches.
template <bool kPrefetches>
struct WeightCursor {
  const std::byte* weights;
  uintptr_t ahead;
  size_t ahead_step;

  // Adds the products of the rows' words at [offset, end), of which there is at least one.
  template <class In, int kRows, int kVectors>
  void accumulate(Sum<In> (&sums)[kRows][kVectors], const std::byte* const (&rows)[kRows],
                  size_t offset, size_t end) {
#ifdef TENON_LANE_PRODUCTS
    for (; offset + kVectorBytes <= end; offset = settled(offset + kVectorBytes))
      add_words<In, kLanes>(sums, rows, offset);
#pragma GCC unroll 1
    for (; offset != end; offset = settled(offset + 4)) add_words<In, 1>(sums, rows, offset);
#else
// Unrolled by hand, the loop has more values than GCC can fit in the registers.
#pragma GCC unroll 2
    do {
      if constexpr (kPrefetches) prefetch_far(ahead += ahead_step);
      Sum<In> column[kVectors];
      repeat<kVectors>([&](int j) { column[j] = read<Sum<In>>(weights + j * kVectorBytes); });
      weights += kVectors * kVectorBytes;
      repeat<kRows>([&](int i) {
        const Sum<In> input = splat(read<WordOf<In>>(rows[i] + offset));
        repeat<kVectors>(
            [&](int j) { sums[i][j] = multiply_add<In>(sums[i][j], input, column[j]); });
      });
      offset += 4;
    } while (offset != end);
#endif
  }

#ifdef TENON_LANE_PRODUCTS
  // Each row's kWords words take one register. The weights pass through two, each loaded while the
  // one before is multiplied.
  template <class In, int kWords, int kRows, int kVectors>
  void add_words(Sum<In> (&sums)[kRows][kVectors], const std::byte* const (&rows)[kRows],
                 size_t offset) {
    if constexpr (kPrefetches) prefetch_far(ahead += kWords * ahead_step);
    Sum<In> next = read<Sum<In>>(weights);
    Sum<In> inputs[kRows];
    repeat<kRows>([&](int i) {
      inputs[i] = kWords == 1 ? Sum<In>{read<WordOf<In>>(rows[i] + offset)}
                              : read<Sum<In>>(rows[i] + offset);
    });
    const auto add_word = [&]<int kWord>() {
      repeat<kVectors>([&](int j) {
        const Sum<In> column = next;
        const int following = kWord * kVectors + j + 1;
        if (following < kWords * kVectors) next = read<Sum<In>>(weights + following * kVectorBytes);
        repeat<kRows>([&](int i) {
          sums[i][j] = held(multiply_add_by_lane<In, kWord>(sums[i][j], inputs[i], column));
        });
      });
    };
    [&]<int... kWord>(std::integer_sequence<int, kWord...>) {
      (add_word.template operator()<kWord>(), ...);
    }(std::make_integer_sequence<int, kWords>{});
    weights += kWords * kVectors * kVectorBytes;
  }
#endif
};

// The epilogue of `count` pixels' sums, one pixel at a time. It is out of line so that all the
// tiles that are seldom used share its code.
template <class In, int kVectors, bool kNarrow>
TENON_KERNEL [[gnu::noinline]] void finish_pixels(const GemmArgs& args, int first, int count,
                                                  const Sum<In> (*sums)[kVectors]) {
  for (int i = 0; i < count; ++i) {
    Tile<1, kVectors, kNarrow> tile(args.sink, first + i, args.panel);
    tile.each([&](F& x, int, int j) { x = F(sums[i][j]); });
    tile.template finish_sums<In>(args.scaling);
  }
}

template <class In, int kRows, int kVectors, bool kNarrow, Ending kEnding>
void gemm_tile(const GemmArgs& args, int pixel, uintptr_t ahead, size_t ahead_step) {
  Tile<kRows, kVectors, kNarrow> tile(args.sink, pixel, args.panel);
  Sum<In> sums[kRows][kVectors];
  start_sums<In>(args, tile, sums);
  WeightCursor<kEnding == Ending::kAnySteps> cursor{args.weights, ahead, ahead_step};
  const Pointer* inputs = args.inputs + pixel;
  const size_t end = args.input_offset + size_t{4} * args.depth;
  for (int segment = args.segments; segment > 0; --segment, inputs += args.stride) {
    const std::byte* rows[kRows];
    repeat<kRows>([&](int i) { rows[i] = inputs[i]; });
    cursor.template accumulate<In>(sums, rows, args.input_offset, end);
  }
  if constexpr (kRows == kTileRows<In>[kNarrow ? 0 : kVectors]) {
    tile.each([&](F& x, int i, int j) { x = F(sums[i][j]); });
    tile.template finish_sums<In, kEnding>(args.scaling);
  } else {
    Sum<In> spilled[kRows][kVectors];
    tile.each([&](F&, int i, int j) { spilled[i][j] = sums[i][j]; });
    finish_pixels<In, kVectors, kNarrow>(args, pixel, kRows, spilled);
  }
}

template <class In, int kRows, int kVectors, bool kNarrow, Ending kEnding = Ending::kAnySteps>
TENON_KERNEL [[gnu::noinline]] void gemm_tiles(const GemmArgs& shared, int first, int last) {
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  const size_t words = static_cast<size_t>(args.segments) * args.depth;
  const size_t panel_bytes = words * kVectors * kVectorBytes;
  constexpr int kFullRows = kTileRows<In>[kVectors];
  const int tiles =
      smaller((args.pixels + kFullRows - 1) / kFullRows, kPrefetchingTiles * kVectors);
  const size_t step = tiles < kPrefetchingTiles * kVectors
                          ? smaller<size_t>(kVectors * kVectorBytes / tiles + 1, kLineBytes)
                          : kVectorBytes / kPrefetchingTiles;
  const size_t tile_prefetch = words * step;
  size_t prefetched = (first + kFullRows - 1) / kFullRows * tile_prefetch;
  for (int pixel = first; pixel < last; pixel += kRows, prefetched += tile_prefetch) {
    const size_t ahead = prefetched < panel_bytes ? panel_bytes + prefetched : 0;
    gemm_tile<In, kRows, kVectors, kNarrow, kEnding>(
        args, pixel, reinterpret_cast<uintptr_t>(args.weights) + ahead, step);
  }
}

// One tile of at most kRows pixels.
template <class In, int kRows, int kVectors, bool kNarrow>
void gemm_rest(const GemmArgs& args, int first, int last) {
  if (last - first == kRows) return gemm_tiles<In, kRows, kVectors, kNarrow>(args, first, last);
  if constexpr (kRows > 1) gemm_rest<In, kRows - 1, kVectors, kNarrow>(args, first, last);
}

// Whole tiles, and then up to two of nearly equal height: a low tile cannot hide its latency.
template <int kRows>
struct TileEdges {
  int whole;
  int middle;

  explicit TileEdges(int pixels) {
    const int rest = pixels % kRows;
    const bool shares_rest = rest != 0 && 2 * rest <= kRows && pixels > kRows;
    whole = pixels - rest - (shares_rest ? kRows : 0);
    middle = shares_rest ? (whole + pixels) / 2 : whole;
  }
};

template <class In, int kRows, int kVectors, bool kNarrow>
void gemm(const GemmArgs& args) {
  const TileEdges<kRows> edges(args.pixels);
  const int whole = edges.whole;
  const int middle = edges.middle;
  const bool prefetches = int64_t{args.segments} * args.depth >= kLeastPrefetchedWords;
  const int ahead = prefetches ? smaller(whole, kPrefetchingTiles * kVectors * kRows) : 0;
  if (ahead > 0) gemm_tiles<In, kRows, kVectors, kNarrow>(args, 0, ahead);
  if (whole > ahead) {
    with_ending<In>(args.sink.epilogue, args.scaling, [&]<Ending kEnding>() {
      gemm_tiles<In, kRows, kVectors, kNarrow, kEnding>(args, ahead, whole);
    });
  }
  if (middle > whole) gemm_rest<In, kRows, kVectors, kNarrow>(args, whole, middle);
  if (args.pixels > middle) gemm_rest<In, kRows, kVectors, kNarrow>(args, middle, args.pixels);
}

// One tile of `rows` pixels, at most kRows.
template <class In, int kRows, int kVectors>
void layer_tile(const LayeredArgs& args, int rows, const std::byte* inputs,
                WeightCursor<true> cursor, Pointer products) {
  if constexpr (kRows > 1) {
    if (rows < kRows)
      return layer_tile<In, kRows - 1, kVectors>(args, rows, inputs, cursor, products);
  }
  Sum<In> sums[kRows][kVectors] = {};
  const std::byte* starts[kRows];
  repeat<kRows>([&](int i) { starts[i] = settled(inputs + i * args.input_stride); });
  cursor.accumulate<In>(sums, starts, 0, size_t{4} * args.depth);
  // The minimum only spaces the stores out; see Tile::store_words().
  const F infinity = held(splat(kInfinity));
  repeat<kRows * kVectors>([&](int n) {
    Sum<In> sum = held(sums[n / kVectors][n % kVectors]);
    if constexpr (kIsFloat<In>) sum = held(lesser(infinity, sum));
    write(products + n * kVectorBytes, sum);
  });
}

// A layer's tiles prefetch the next layer between them.
template <class In, int kRows, int kVectors>
TENON_KERNEL void layered_product(const LayeredArgs& shared) {
  constexpr size_t kWordBytes = size_t{kVectors} * kVectorBytes;
  const LayeredArgs args = shared;
  const TileEdges<kRows> edges(args.pixels);
  const size_t layer_bytes = kWordBytes * args.depth;
  const size_t step = smaller(kWordBytes / ((args.pixels + kRows - 1) / kRows) + 1, kLineBytes);
  for (int layer = 0; layer < args.layers; ++layer) {
    const std::byte* weights = args.weights + layer * layer_bytes;
    uintptr_t ahead = reinterpret_cast<uintptr_t>(weights) + layer_bytes;
    for (int pixel = 0, rows = 0; pixel < args.pixels; pixel += rows, ahead += step * args.depth) {
      rows =
          pixel < edges.whole ? kRows : (pixel < edges.middle ? edges.middle : args.pixels) - pixel;
      layer_tile<In, kRows, kVectors>(
          args, rows, args.inputs + layer * args.input_layer + pixel * args.input_stride,
          {weights, ahead, step}, args.products + layer * args.product_layer + pixel * kWordBytes);
    }
  }
}

template <class In, int kVectors = 1>
void add_layered_kernels(TypedKernels& kernels) {
  if constexpr (kVectors < 5 && kTileRows<In>[kVectors % 5] != 0) {
    kernels.layered[kVectors] = layered_product<In, kTileRows<In>[kVectors], kVectors>;
    add_layered_kernels<In, kVectors + 1>(kernels);
  }
}

template <class In, int kIndex = 0>
void add_gemm_kernels(TypedKernels& kernels) {
  if constexpr (kIndex < 5 && kTileRows<In>[kIndex % 5] != 0) {
    constexpr bool kNarrow = kIndex == 0;
    constexpr int kVectors = kNarrow ? 1 : kIndex;
    kernels.gemm[kIndex] = gemm<In, kTileRows<In>[kIndex], kVectors, kNarrow>;
    kernels.tile_height[kIndex] = kTileRows<In>[kIndex];
    kernels.widest_panel = kIndex;
    kernels.vector_cycles = 1 / kMultipliesPerCycle;
    add_gemm_kernels<In, kIndex + 1>(kernels);
  }
}

}  // namespace tenon::cpu::TENON_ISA
