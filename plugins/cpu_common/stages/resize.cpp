// Resizing, with any epilogue.
#include <algorithm>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/resampler.hpp"

namespace tenon::cpu {
namespace {

struct ResizeStage {
  Resampler resampler;
  Outlet outlet;
  Scratch<Pointer> inputs;
  Scratch<Pointer> outputs;

  void operator()(const Job& job) const {
    const Resampling& columns = resampler.columns();
    const auto channels = static_cast<int32_t>(resampler.input().channels);
    const auto size = static_cast<size_t>(columns.size);
    const std::byte* pointed_at = nullptr;
    resampler.for_lines(job, [&](Resampler::Elements line, int64_t y, int64_t x) {
      const auto pixel_bytes = static_cast<uint32_t>(channels * line.format.bytes);
      if (std::exchange(pointed_at, line.data) != line.data) {
        std::ranges::transform(columns.sources, job[inputs], [=](int32_t source) {
          return line.data + uint64_t{static_cast<uint32_t>(source)} * pixel_bytes;
        });
      }
      outlet.point(job, job[outputs], size, y, x, 1, columns.size);
      resampler.kernels().stream(
          {job[inputs], columns.weights.empty() ? nullptr : columns.weights.data(), size,
           columns.taps, static_cast<int32_t>(size), channels, line.format.storage,
           line.format.zero, outlet.sink(job[outputs], size)});
    });
  }
};

}  // namespace

void lower_resize(Lowering& lowering, const Node& node) {
  if (add_resized_search(lowering, node)) return;
  const Map input = lowering.dense_input(node.input(0));
  Chain chain(node);
  chain.extend(lowering, Repertoire::kAll);
  const Map result = lowering.output(chain.result(), Stores::kAnyStorage);
  Stage stage;
  Resampler resampler(lowering, stage, node, input);
  const Outlet outlet(lowering.kernels(), stage, chain, result);
  const Resampling& columns = resampler.columns();
  stage.cycles +=
      static_cast<double>(result.pixels() * divide_up(input.channels, lowering.kernels().lanes)) *
      (columns.taps + outlet.cycles());
  const auto inputs = stage.reserve<Pointer>(columns.taps * columns.size);
  const auto outputs = stage.reserve<Pointer>(outlet.slots() * columns.size);
  stage.run = ResizeStage{std::move(resampler), outlet, inputs, outputs};
  lowering.add("resize", std::move(stage));
}

}  // namespace tenon::cpu
