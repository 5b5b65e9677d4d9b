// Times the arithmetic kernels of each instruction set that this processor has, on data in cache.
// Inputs and weights are ones, so that each result can be checked by counting its terms.
#include <benchmark/benchmark.h>
#include <cmath>
#include <functional>
#include <string>

#include "plugins/cpu_x86/instruction_sets.hpp"

namespace tenon::cpu {
namespace {

constexpr int32_t kPixels = 96;
constexpr int32_t kChannels = kMaxSkippingVectors * kMaxLanes;
constexpr int32_t kMostWords = 512;
// An odd number of cache lines, with room for a pixel of any kernel here.
constexpr size_t kPixelStride = kMostWords * sizeof(float) + kLineBytes;

bool any_wrong = false;

class Block {
 public:
  explicit Block(Format format = {}, float value = 0)
      : bytes_(filled(format, (kChannels * kPixelStride + kLineBytes) / format.bytes, value)) {}

  Pointer data() {
    return bytes_.data() + -reinterpret_cast<uintptr_t>(bytes_.data()) % kLineBytes;
  }
  float* floats() { return reinterpret_cast<float*>(data()); }
  std::vector<Pointer> pixels() {
    std::vector<Pointer> table(kPixels);
    for (size_t i = 0; i < table.size(); ++i) table[i] = data() + i * kPixelStride;
    return table;
  }

 private:
  std::vector<std::byte> bytes_;
};

// What a kernel that reads one format works on. Its results are floats.
struct Bench {
  Format format;
  Block inputs{format, 1};
  Block weights{format, 1};
  Block ones{{}, 1};
  Block zeros{};
  Block outputs{};
  Block scratch{};
  std::vector<Pointer> input_table = inputs.pixels();
  std::vector<Pointer> output_table = outputs.pixels();
  Step step{.kind = format.storage == Storage::kFloat ? StepKind::kClamp : StepKind::kRound,
            .a = -1e6F,
            .b = 1e6F};

  GemmArgs product(int32_t lanes, int32_t vectors, int32_t words) {
    return {.inputs = input_table.data(),
            .segments = 1,
            .depth = words,
            .pixels = kPixels,
            .panel = {0, (vectors - 1) * lanes, vectors},
            .weights = weights.data(),
            .bias = zeros.data(),
            .scaling = {ones.floats()},
            .sink = {{&step, 1}, output_table.data()}};
  }
};

struct Case {
  std::function<void()> run;
  int64_t items;  // multiply-accumulates as a model would write them, or else elements
  double first_result;
};

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps what is registered.
void add(const std::string& name, Format format, const std::function<Case(Bench&)>& prepare) {
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    Bench bench{format};
    const Case timed = prepare(bench);
    while (state.KeepRunning()) timed.run();
    state.SetItemsProcessed(state.iterations() * timed.items);
    if (std::abs(*bench.outputs.floats() - timed.first_result) <= 1e-5 * timed.first_result) return;
    state.SkipWithError("wrong result");
    any_wrong = true;
  });
}

void add_products(const std::string& name, const KernelSet& set, Format format) {
  const TypedKernels& typed = set.typed[format.storage];
  const int32_t lanes = set.lanes;
  const int32_t word_terms = 4 / format.bytes;
  const auto products = [=](int32_t vectors, int32_t words) {
    return int64_t{kPixels} * vectors * lanes * words * word_terms;
  };
  const int32_t width = typed.widest_panel / 2 * 2;
  for (const int32_t words : {8, 64, kMostWords}) {
    const std::string depth = "/words:" + std::to_string(words);
    for (int32_t vectors = 1; vectors <= typed.widest_panel; ++vectors) {
      add(name + "/tiles/vectors:" + std::to_string(vectors) += depth, format, [=](Bench& bench) {
        return Case{[=, args = bench.product(lanes, vectors, words)] { typed.gemm[vectors](args); },
                    products(vectors, words), 1.0 * words * word_terms};
      });
    }
    if (typed.staged == nullptr) continue;
    add(name + "/staged" += depth, format, [=](Bench& bench) {
      GemmArgs args = bench.product(lanes, width, words);
      args.bias = bench.weights.data();
      const PanelPlace place{args.panel, 0, kPixelStride, 0};
      std::fill_n(bench.weights.data(), kPixelStride, std::byte{});
      return Case{[=, rows = bench.scratch.data()] {
                    typed.staged(args, {&place, 1, words * word_terms, rows, kPixelStride});
                  },
                  products(width, words), 1.0 * words * word_terms};
    });
  }
  for (const int32_t sparseness : {1, 2, 4, 8}) {
    add(name + "/skipping/one_word_in:" + std::to_string(sparseness), format, [=](Bench& bench) {
      constexpr int32_t kWords = 256;
      for (int32_t pixel = 0; pixel < kPixels; ++pixel) {
        for (int32_t word = 0; word < kWords; ++word) {
          if ((pixel + word) % sparseness != 0)
            reinterpret_cast<int32_t*>(bench.input_table[pixel])[word] = 0;
        }
      }
      auto* marks = reinterpret_cast<uint64_t*>(bench.zeros.data() + kPixelStride);
      const SkippingArgs skipping{marks, size_t{4} * kWords * width * lanes + kLineBytes,
                                  bench.scratch.data()};
      const auto run = [=, args = bench.product(lanes, kMaxSkippingVectors, kWords)] {
        typed.mark(args, marks);
        typed.skipping[width][kMaxSkippingVectors / width](args, skipping);
      };
      return Case{run, products(kMaxSkippingVectors, kWords),
                  1.0 * kWords * word_terms / sparseness};
    });
  }
}

void add_windows(const std::string& name, const TypedKernels& typed, Format format) {
  constexpr int32_t kOutputs = 40;
  for (int index = 0; const WindowShape& shape : kSlidingShapes) {
    add(name + "/depthwise/taps:" + std::to_string(shape.taps) +
            "/step:" + std::to_string(shape.step) + "/spacing:" + std::to_string(shape.spacing),
        format, [shape, kernel = typed.sliding[index++]](Bench& bench) {
          const std::vector<Pointer> lines(shape.taps, bench.ones.data());
          constexpr size_t kStride = kChannels * sizeof(float);
          const WindowArgs args{nullptr,
                                kStride,
                                shape.taps,
                                kPixels,
                                0,
                                shape.taps,
                                shape.step,
                                shape.spacing,
                                kOutputs,
                                kChannels,
                                0,
                                bench.ones.floats(),
                                bench.zeros.floats(),
                                {bench.ones.floats()},
                                {{&bench.step, 1}, {bench.outputs.data()}, {kStride}}};
          const auto run = [=, all = args]() mutable {
            all.lines = lines.data();
            kernel(all);
          };
          return Case{run, int64_t{kOutputs} * kChannels * shape.taps * shape.taps,
                      1.0 * shape.taps * shape.taps};
        });
  }
}

void add_functions(const std::string& name, const KernelSet& set) {
  constexpr int32_t kLength = 2048;
  for (const auto& [label, kind] : {std::pair{"/silu", TENON_UNARY_SILU},
                                    {"/gelu", TENON_UNARY_GELU},
                                    {"/tanh", TENON_UNARY_TANH}}) {
    add(name + label, {}, [stream = set.stream, function = kind](Bench& bench) {
      bench.step = {.kind = StepKind::kUnary, .function = function};
      const StreamArgs args{bench.input_table.data(),
                            nullptr,
                            0,
                            1,
                            1,
                            kLength,
                            Storage::kFloat,
                            0,
                            {{&bench.step, 1}, bench.output_table.data()}};
      return Case{[=] { stream(args); }, kLength, numerics::unary({function, 0, 0}, 1)};
    });
  }
  add(name + "/softmax", {}, [softmax = set.softmax](Bench& bench) {
    return Case{[&bench, softmax] {
                  softmax({1, 0}, bench.ones.floats(), bench.outputs.floats(), kLength);
                },
                kLength, 1.0 / kLength};
  });
  add(name + "/normalize", {}, [normalize = set.normalize](Bench& bench) {
    const float* ones = bench.ones.floats();
    return Case{
        [=, y = bench.outputs.floats()] { normalize({1e-5F, 1}, ones, ones, ones, y, kLength); },
        kLength, 1};
  });
}

void add_benchmarks() {
  for (const InstructionSet& isa : instruction_sets()) {
    if (!isa.is_present) continue;
    KernelSet set{};
    isa.add_kernels(set);
    const std::string name(isa.name);
    const Format codes{set.codes, set.codes == Storage::kInt16 ? 2 : 1};
    for (const auto& [label, format] : {std::pair{"/float", Format{}}, {"/codes", codes}}) {
      add_products(name + label, set, format);
      add_windows(name + label, set.typed[format.storage], format);
    }
    add_functions(name, set);
  }
}

}  // namespace
}  // namespace tenon::cpu

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  tenon::cpu::add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  return tenon::cpu::any_wrong ? 1 : 0;
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
