#include "plugins/cpu_common/stages/resampler.hpp"

#include <algorithm>

namespace tenon::cpu {
namespace {

Needs needs(const std::shared_ptr<const Resampling>& axis) {
  return [axis](RowRange rows) {
    RowRange needed;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const int64_t image = y / axis->size * axis->in_size;
      for (int32_t tap = 0; tap < axis->taps; ++tap) {
        const int64_t source = image + axis->sources[tap * axis->size + y % axis->size];
        needed = needed.hull({source, source + 1});
      }
    }
    return needed;
  };
}

}  // namespace

Resampling::Resampling(const plugin::Graph& graph, const Node& node, int axis)
    : in_size(node.input(0).dim(1 + axis)), size(node.output().dim(1 + axis)) {
  taps = static_cast<int32_t>(node.input(1 + 2 * axis).dim(1));
  const auto read = [&]<class T>(const Tensor& table, std::vector<T>& values) {
    const plugin::Borrowed data = graph.borrow(table);
    values.resize(size * taps);
    for (int64_t i = 0; i < size * taps; ++i) {
      values[i % taps * size + i / taps] = reinterpret_cast<const T*>(data.get())[i];
    }
  };
  read(node.input(1 + 2 * axis), sources);
  if (node.input(2 + 2 * axis)) read(node.input(2 + 2 * axis), weights);
}

Resampler::Resampler(Lowering& lowering, Stage& stage, const Node& node, const Map& input)
    : kernels_(&lowering.kernels()),
      rows_(std::make_shared<const Resampling>(lowering.graph, node, 0)),
      input_(stage.inputs[stage.read(input, needs(rows_))].map) {
  const int rank = node.output().rank() - 2;
  if (rank == 3) middle_ = {lowering.graph, node, 1};
  if (rank >= 2) columns_ = {lowering.graph, node, rank - 1};
  const int32_t taps = std::max(rows_->taps, middle_.taps);
  inputs_ = stage.reserve<Pointer>(taps);
  weights_ = stage.reserve<float>(taps);
  blended_row_ = stage.reserve<std::byte>(input.width * input.channels * sizeof(float));
  blended_line_ = stage.reserve<std::byte>(columns_.in_size * input.channels * sizeof(float));
  const int64_t rows = Extent::of(node.output().dims()).rows;
  stage.cycles += static_cast<double>(rows * input.width * rows_->taps *
                                      divide_up(input.channels, kernels_->lanes));
}

}  // namespace tenon::cpu
