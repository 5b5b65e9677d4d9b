// The staged matrix kernel for i8mm, whose instruction multiplies two words of two pixels by two
// words of two channels. GemmArgs and StagedArgs give its equation.
//
// Inputs and weights are both put in that order on the way in. So the packed weights are the
// ordinary ones, which the kernels for few pixels share.
#include "plugins/cpu_common/kernels/gemm.hpp"

namespace tenon::cpu::TENON_ISA {
namespace {

constexpr int kRows = 6;
constexpr size_t kStepBytes = size_t{kRows} * 8;  // of a tile's inputs

// Transposes a 2 x 2 matrix of half vectors.
void exchange_halves(I& a, I& b) {
  const I low = __builtin_shufflevector(a, b, 0, 1, 4, 5);
  b = __builtin_shufflevector(a, b, 2, 3, 6, 7);
  a = low;
}

// Two adjacent pixels of a tile whose inputs are [pair of words][pixel][word].
void stage_two_pixels(const GemmArgs& args, int pixel, Pointer to) {
  size_t word = 0;
  for (int segment = 0; segment < args.segments; ++segment) {
    const Pointer* inputs = args.inputs + segment * args.stride + pixel;
    const int32_t* const from[2] = {as<int32_t>(inputs[0]), as<int32_t>(inputs[1])};
    int k = 0;
    const auto copy_word = [&] {
      repeat<2>([&](int i) {
        write(to + word / 2 * kStepBytes + 8 * i + word % 2 * 4, read<int32_t>(from[i] + k));
      });
      ++k, ++word;
    };
    if (word % 2 != 0) copy_word();
    for (; k + kLanes <= args.depth; k += kLanes, word += kLanes) {
      I a = load(from[0] + k);
      I b = load(from[1] + k);
      exchange_halves(a, b);
      write(to + word / 2 * kStepBytes, a);
      write(to + (word / 2 + 1) * kStepBytes, b);
    }
    while (k < args.depth) copy_word();
  }
}

// From [word][channel] to [pair of words][channel][word], with zeros after an odd last word.
template <int kVectors>
void stage_weights(const std::byte* from, int words, Pointer to) {
  constexpr size_t kWordBytes = size_t{kVectors} * kVectorBytes;
  const auto stage_pair = [&](bool has_second) {
    repeat<kVectors>([&](int j) {
      const I a = read<I>(from + j * kVectorBytes);
      const I b = has_second ? read<I>(from + kWordBytes + j * kVectorBytes) : I{};
      write(to + 2 * j * kVectorBytes, vzip1q_s32(a, b));
      write(to + (2 * j + 1) * kVectorBytes, vzip2q_s32(a, b));
    });
  };
  for (; words > 1; words -= 2, from += 2 * kWordBytes, to += 2 * kWordBytes) stage_pair(true);
  if (words == 1) stage_pair(false);
}

// While they are summed, sums[2 * p + h][j] holds half h of vector j for pixels 2p and 2p + 1.
template <int kVectors, Ending kEnding>
TENON_KERNEL [[gnu::noinline]] void paired_tiles(const GemmArgs& shared, int steps,
                                                 const std::byte* inputs) {
  const GemmArgs args = shared;  // a local copy cannot alias the stores
  for_blocks<kRows>(args.pixels, [&](int pixel) {
    Tile<kRows, kVectors, false> tile(args.sink, pixel, args.panel);
    I sums[kRows][kVectors];
    const auto exchange = [&] {
      repeat<kRows / 2>([&](int p) {
        repeat<kVectors>([&](int j) { exchange_halves(sums[2 * p][j], sums[2 * p + 1][j]); });
      });
    };
    start_sums<uint8_t>(args, tile, sums);
    exchange();
    const std::byte* weights = args.weights;
    const std::byte* const end = inputs + steps * kStepBytes;
    do {
      I pairs[kRows / 2];
      repeat<kRows / 2>([&](int p) { pairs[p] = read<I>(inputs + p * kVectorBytes); });
      repeat<2 * kVectors>([&](int n) {
        const B columns = read<B>(weights + n * kVectorBytes);
        repeat<kRows / 2>([&](int p) {
          I& sum = sums[2 * p + n % 2][n / 2];
          sum = vusmmlaq_s32(sum, uint8x16_t(pairs[p]), columns);
        });
      });
      weights += 2 * kVectors * kVectorBytes;
      inputs += kStepBytes;
    } while (inputs != end);
    exchange();
    tile.each([&](F& x, int i, int j) { x = F(sums[i][j]); });
    tile.template finish_sums<uint8_t, kEnding>(args.scaling);
  });
}

template <int kVectors = 4>
void paired_panel(GemmArgs args, int steps, const std::byte* inputs, Pointer weights) {
  if constexpr (kVectors > 1) {
    if (args.panel.vectors < kVectors)
      return paired_panel<kVectors - 1>(args, steps, inputs, weights);
  }
  stage_weights<kVectors>(args.weights, args.segments * args.depth, weights);
  args.weights = weights;
  with_ending<uint8_t>(args.sink.epilogue, args.scaling, [&]<Ending kEnding>() {
    paired_tiles<kVectors, kEnding>(args, steps, inputs);
  });
}

// The first rows of the scratch memory hold a panel's weights.
TENON_KERNEL void paired_product(const GemmArgs& shared, const StagedArgs& staged) {
  GemmArgs args = shared;
  const int steps = (args.segments * args.depth + 1) / 2;
  const Pointer inputs = staged.rows + 4 * kLanes * staged.row_bytes;
  Pointer tile = inputs;
  for_blocks<kRows>(args.pixels, [&](int pixel) {
    for (int i = 0; i < kRows; i += 2) stage_two_pixels(args, pixel + i, tile + 8 * i);
    tile += steps * kStepBytes;
  });
  for (int i = 0; i < staged.panel_count; ++i) {
    args.panel = staged.panels[i].panel;
    args.weights = args.bias + staged.panels[i].offset;
    paired_panel(args, steps, inputs, staged.rows);
  }
}

}  // namespace

void add_staged_code_kernels(KernelSet& set) {
  TypedKernels& kernels = set.typed.entries[static_cast<int>(Storage::kUint8)];
  kernels.staged = paired_product;
  kernels.staged_vector_cycles = 0.5F / kMultipliesPerCycle;
  kernels.least_staged_pixels = kRows;
}

}  // namespace tenon::cpu::TENON_ISA
