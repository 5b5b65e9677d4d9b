// The matrix kernel for a unit that multiplies whole tiles of 16 rows of 16 words, as AMX does.
// GemmArgs and StagedArgs give its equation. Floats are rounded to bfloat16 on the way in.
#pragma once

#include "plugins/cpu_common/kernels/gemm.hpp"

namespace tenon::cpu::TENON_ISA {

static_assert(kLanes == kStagedWords);

// Sets each pixel's segments side by side, followed by a vector of zeros.
template <class In>
void stage_rows(const GemmArgs& args, const StagedArgs& staged) {
  for (int pixel = 0; pixel < args.pixels; ++pixel) {
    Pointer to = staged.rows + pixel * staged.row_bytes;
    for (int segment = 0; segment < args.segments; ++segment, to += size_t{4} * args.depth) {
      const In* from = as<In>(args.inputs[segment * args.stride + pixel]);
      for (int word = 0; word < args.depth; word += kLanes) {
        if constexpr (kIsFloat<In>) {
          const auto floats = [&](int first) {
            const int count = smaller(staged.length - first, kLanes);
            return count > 0 ? load_first(from + first, count) : F{};
          };
          write(to + 4 * word, to_bfloat16(floats(2 * word), floats(2 * word + kLanes)));
        } else {
          write(to + 4 * word, read<I>(from + 4 * word));
        }
      }
    }
    write(to, I{});
  }
}

// The sums of kStagedPixels pixels by two vectors, on their way to the epilogue.
template <class In, Ending kEnding>
struct StagedSums {
  static constexpr int kSliceRows = 4;

  alignas(kLineBytes) Sum<In> products[kStagedPixels][2];
  Panel panel{};
  int first = 0;
  int done = 0;
  int count = 0;

  template <int kRows>
  void finish_rows(const GemmArgs& args, int row) const {
    Tile<kRows, 2, false> tile(args.sink, first + row, panel);
    Sum<In> sums[kRows][2];
    start_sums<In>(args, tile, sums);
    tile.each([&](F& x, int i, int j) {
      const Sum<In> product = products[row + i][j];
      x = kIsFloat<In> ? F(sums[i][j]) + F(product) : F(U(sums[i][j]) + U(product));
    });
    tile.template finish_sums<In, kEnding>(args.scaling);
  }

  void finish_slice(const GemmArgs& args) {
    if (count - done < kSliceRows) return finish_rows<1>(args, done++);
    finish_rows<kSliceRows>(args, done);
    done += kSliceRows;
  }
};

// Tiles 0 to 3 hold sums, 4 and 5 inputs, and 6 and 7 weights. While the unit multiplies one block,
// the vector units finish the block before.
template <class In, Ending kEnding>
TENON_KERNEL [[gnu::noinline]] void staged_blocks(const GemmArgs& shared,
                                                  const StagedArgs& staged) {
  constexpr int kHalf = kStagedPixels / 2;
  constexpr size_t kSumStride = 2 * kVectorBytes;
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  const size_t row_bytes = staged.row_bytes;
  const int steps = (args.segments * args.depth + kStagedWords - 1) / kStagedWords;
  const int blocks = (args.pixels + kStagedPixels - 1) / kStagedPixels;
  MatrixUnit unit;
  StagedSums<In, kEnding> sums;
  for (const PanelPlace* place = staged.panels; place != staged.panels + staged.panel_count;
       ++place) {
    const Panel& panel = place->panel;
    const size_t word_bytes = size_t{kVectorBytes} * panel.vectors;
    // The next panel's weights arrive a few lines at each step.
    uintptr_t ahead = reinterpret_cast<uintptr_t>(args.bias) + place->offset + place->bytes;
    const int lines = (2 * kStagedWords + blocks - 1) / blocks;
    for (int vector = 0; vector < panel.vectors; vector += 2) {
      const int second = smaller(vector + 1, panel.vectors - 1);
      const auto channel = [&](int j) { return smaller(panel.first + j * kLanes, panel.last); };
      for (int pixel = 0; pixel < args.pixels; pixel += kStagedPixels) {
        const bool is_tall = args.pixels - pixel > kHalf;
        const std::byte* inputs = staged.rows + pixel * row_bytes;
        const std::byte* weights = args.bias + place->offset;
        unit.clear<0>(), unit.clear<1>(), unit.clear<2>(), unit.clear<3>();
        for (int step = 0; step < steps || sums.done < sums.count; ++step) {
          if (step < steps) {
            unit.load<4>(inputs, row_bytes);
            unit.load<6>(weights + vector * kVectorBytes, word_bytes);
            unit.multiply<In, 0, 4, 6>();
            unit.load<7>(weights + second * kVectorBytes, word_bytes);
            unit.multiply<In, 1, 4, 7>();
            if (is_tall) {
              unit.load<5>(inputs + kHalf * row_bytes, row_bytes);
              unit.multiply<In, 2, 5, 6>();
              unit.multiply<In, 3, 5, 7>();
            }
            inputs += kVectorBytes;
            weights += kStagedWords * word_bytes;
            for (int i = 0; i < lines; ++i, ahead += kLineBytes) prefetch_far(ahead);
          }
          if (sums.done < sums.count) sums.finish_slice(args);
        }
        unit.store<0>(&sums.products[0][0], kSumStride);
        unit.store<1>(&sums.products[0][1], kSumStride);
        if (is_tall) {
          unit.store<2>(&sums.products[kHalf][0], kSumStride);
          unit.store<3>(&sums.products[kHalf][1], kSumStride);
        }
        sums.panel = {channel(vector), channel(second), 2};
        sums.first = pixel;
        sums.done = 0;
        sums.count = smaller(args.pixels - pixel, kStagedPixels);
      }
    }
  }
  while (sums.done < sums.count) sums.finish_slice(args);
}

template <class In>
TENON_KERNEL void staged_product(const GemmArgs& args, const StagedArgs& staged) {
  stage_rows<In>(args, staged);
  with_ending<In>(args.sink.epilogue, args.scaling,
                  [&]<Ending kEnding>() { staged_blocks<In, kEnding>(args, staged); });
}

}  // namespace tenon::cpu::TENON_ISA
