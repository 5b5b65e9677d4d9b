// The matrix kernel for single pixels, and for inputs with many zeros. Its tile is one pixel by as
// many channels as the registers hold, so each zero word of that pixel saves a whole step.
//
// It reads the same packed weights as gemm.hpp and adds in the same order. So the two give equal
// results for finite weights, and a stage may choose between them by its data.
#pragma once

#include "plugins/cpu_common/kernels/gemm.hpp"

namespace tenon::cpu::TENON_ISA {

TENON_KERNEL inline int64_t mark(const GemmArgs& shared, uint64_t* marks) {
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  int64_t count = 0;
  for (int segment = 0; segment < args.segments; ++segment) {
    for (int first = 0; first < args.depth; first += kPieceWords) {
      const int words = smaller(args.depth - first, kPieceWords);
      for (int pixel = 0; pixel < args.pixels; ++pixel) {
        const int32_t* piece = as<int32_t>(args.inputs[segment * args.stride + pixel]) + first;
        uint64_t bits = 0;
        const auto add = [&](auto lanes) {
          bits |= uint64_t{nonzero_lanes(lanes.load(piece))} << lanes.offset;
        };
        words == kPieceWords ? for_lanes(kPieceWords, add) : for_lanes(words, add);
        count += __builtin_popcountll(bits);
        *marks++ = bits;
      }
    }
  }
  return count;
}

// Adds one piece to each pixel's partial sums. Its weights stay in the first cache meanwhile, and
// the pixels between them prefetch those at `next`.
template <class In, int kWidth, int kPanels>
TENON_KERNEL [[gnu::noinline]] void add_piece(const Pointer* inputs, size_t input_offset,
                                              int pixels, const SkippingArgs& args,
                                              const std::byte* weights, size_t next) {
  constexpr int kVectors = kWidth * kPanels;
  constexpr size_t kWordBytes = size_t{kWidth} * kVectorBytes;
  const std::byte* panels[kPanels];
  repeat<kPanels>([&](int i) { panels[i] = settled(weights + i * args.panel_stride); });
  const size_t lines = pixels < 8 ? 0 : kPieceWords * kWordBytes / kLineBytes / pixels + 1;
  auto* sums = as<Sum<In>>(args.partial_sums);
  for (int pixel = 0; pixel < pixels; ++pixel, sums += kVectors) {
    for (size_t line = 0; line < lines; ++line, next += kLineBytes)
      repeat<kPanels>([&](int i) { prefetch_far(reinterpret_cast<uintptr_t>(panels[i]) + next); });
    const auto* words = as<WordOf<In>>(inputs[pixel] + input_offset);
    Sum<In> row[kVectors];
    repeat<kVectors>([&](int j) { row[j] = sums[j]; });
    for (uint64_t marks = args.marks[pixel]; marks != 0; marks &= marks - 1) {
      const auto k = static_cast<size_t>(__builtin_ctzll(marks));
      const size_t offset = settled(k * kWordBytes);
      const Sum<In> input = splat(read<WordOf<In>>(words + k));
      repeat<kVectors>([&](int j) {
        const std::byte* vector = panels[j / kWidth] + offset + j % kWidth * kVectorBytes;
        row[j] = multiply_add<In>(row[j], input, read<Sum<In>>(vector));
      });
    }
    repeat<kVectors>([&](int j) { sums[j] = row[j]; });
  }
}

template <class In, int kWidth, int kPanels>
TENON_KERNEL void skipping(const GemmArgs& shared, const SkippingArgs& first_piece) {
  constexpr int kVectors = kWidth * kPanels;
  constexpr size_t kWordBytes = size_t{kWidth} * kVectorBytes;
  const GemmArgs args = shared;
  SkippingArgs piece = first_piece;
  auto* sums = as<Sum<In>[1][kVectors]>(piece.partial_sums);
  for (int pixel = 0; pixel < args.pixels; ++pixel) {
    Tile<1, kVectors, false> tile(args.sink, pixel, args.panel);
    start_sums<In>(args, tile, sums[pixel]);
  }
  size_t done = 0;
  for (int segment = 0; segment < args.segments; ++segment) {
    for (int word = 0; word < args.depth; word += kPieceWords, piece.marks += args.pixels) {
      const size_t bytes = smaller(args.depth - word, kPieceWords) * kWordBytes;
      const bool is_last = segment + 1 == args.segments && word + kPieceWords >= args.depth;
      add_piece<In, kWidth, kPanels>(args.inputs + segment * args.stride, size_t{4} * word,
                                     args.pixels, piece, args.weights + done,
                                     is_last ? kPanels * piece.panel_stride - done : bytes);
      done += bytes;
    }
  }
  finish_pixels<In, kVectors, false>(args, 0, args.pixels, sums[0]);
}

// Matrices have any number of panels of their usual width, but few of any other.
template <class In, int kWidth = 1, int kPanels = 1>
void add_skipping_kernels(TypedKernels& kernels) {
  constexpr int kUsualWidth = kTileRows<In>[4] != 0 ? 4 : 2;
  constexpr int kMostPanels = kWidth == kUsualWidth             ? kMaxSkippingVectors / kWidth
                              : kWidth == 3 && kUsualWidth == 4 ? 3
                                                                : 1;
  kernels.mark = mark;
  kernels.skipping[kWidth][kPanels] = skipping<In, kWidth, kPanels>;
  if constexpr (kPanels < kMostPanels) {
    add_skipping_kernels<In, kWidth, kPanels + 1>(kernels);
  } else if constexpr (kWidth < 4 && kTileRows<In>[kWidth < 4 ? kWidth + 1 : 0] != 0) {
    add_skipping_kernels<In, kWidth + 1, 1>(kernels);
  }
}

}  // namespace tenon::cpu::TENON_ISA
