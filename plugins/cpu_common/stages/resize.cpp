// Resizing by tables. Each output row is blended from whole input rows first, which is cheap when
// enlarging, and then along its own axes.
#include <algorithm>
#include <numeric>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/outlet.hpp"

namespace tenon::cpu {
namespace {

// One axis. Sources and weights are [tap][position], as the stream kernel takes them.
struct Resampling {
  int64_t in_size = 1;
  int64_t size = 1;
  int32_t taps = 1;
  std::vector<int32_t> sources{0};
  std::vector<float> weights;

  Resampling() = default;

  Resampling(const plugin::Graph& graph, const Node& node, int axis)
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

  const float* weights_from(int64_t position) const {
    return weights.empty() ? nullptr : &weights[position];
  }
};

class ResizeStage {
 public:
  ResizeStage(Lowering& lowering, Stage& stage, const Node& node, const Map& input,
              const Chain& chain, const Map& result)
      : kernels_(&lowering.kernels()),
        rows_(std::make_shared<const Resampling>(lowering.graph, node, 0)),
        input_(stage.inputs[stage.read(input, needs(rows_))].map),
        outlet_(*kernels_, stage, chain, result) {
    const int rank = node.output().rank() - 2;
    if (rank == 3) middle_ = {lowering.graph, node, 1};
    if (rank >= 2) columns_ = {lowering.graph, node, rank - 1};
    const int32_t taps = std::max({rows_->taps, middle_.taps, columns_.taps});
    inputs_ = stage.reserve<Pointer>(taps * columns_.size);
    weights_ = stage.reserve<float>(taps);
    outputs_ = stage.reserve<Pointer>(outlet_.slots() * columns_.size);
    blended_row_ = stage.reserve<std::byte>(input.width * input.channels * sizeof(float));
    blended_line_ = stage.reserve<std::byte>(columns_.in_size * input.channels * sizeof(float));
    const auto vectors = static_cast<double>(divide_up(input.channels, kernels_->lanes));
    stage.cycles = static_cast<double>(result.rows) * vectors *
                   (static_cast<double>(result.width) * (columns_.taps + outlet_.cycles()) +
                    static_cast<double>(input.width * rows_->taps));
  }

  void operator()(const Job& job) const {
    const int64_t line_length = columns_.in_size * input_.channels;
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      const int64_t image = y / rows_->size * rows_->in_size;
      const Elements row = blend(job, *rows_, y % rows_->size, input_.format,
                                 middle_.in_size * line_length, job[blended_row_],
                                 [&](int64_t source) { return job.inputs[0].row(image + source); });
      for (int64_t m = 0; m < middle_.size; ++m) {
        const Elements line = blend(
            job, middle_, m, row.format, line_length, job[blended_line_],
            [&](int64_t source) { return row.data + source * line_length * row.format.bytes; });
        finish_line(job, line, y, m * columns_.size);
      }
    }
  }

 private:
  struct Elements {
    Pointer data;
    Format format;
  };

  static Needs needs(const std::shared_ptr<const Resampling>& axis) {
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

  // One position of an axis whose items are `length` elements at locate(source).
  template <class Locate>
  Elements blend(const Job& job, const Resampling& axis, int64_t position, Format format,
                 int64_t length, Pointer room, const Locate& locate) const {
    if (axis.weights.empty()) return {locate(axis.sources[position]), format};
    for (int32_t tap = 0; tap < axis.taps; ++tap) {
      job[inputs_][tap] = locate(axis.sources[tap * axis.size + position]);
      job[weights_][tap] = axis.weights[tap * axis.size + position];
    }
    kernels_->stream({job[inputs_],
                      job[weights_],
                      1,
                      axis.taps,
                      1,
                      static_cast<int32_t>(length),
                      format.storage,
                      format.zero,
                      {.table = &room}});
    return {room, {}};
  }

  void finish_line(const Job& job, Elements line, int64_t y, int64_t x) const {
    const auto pixel_bytes = static_cast<uint32_t>(input_.channels * line.format.bytes);
    std::ranges::transform(columns_.sources, job[inputs_], [=](int32_t source) {
      return line.data + uint64_t{static_cast<uint32_t>(source)} * pixel_bytes;
    });
    const auto size = static_cast<size_t>(columns_.size);
    outlet_.point(job, job[outputs_], size, y, x, 1, columns_.size);
    kernels_->stream({job[inputs_], columns_.weights_from(0), size, columns_.taps,
                      static_cast<int32_t>(size), static_cast<int32_t>(input_.channels),
                      line.format.storage, line.format.zero, outlet_.sink(job[outputs_], size)});
  }

  const KernelSet* kernels_;
  std::shared_ptr<const Resampling> rows_;
  Map input_;
  Outlet outlet_;
  Resampling middle_;
  Resampling columns_;
  Scratch<Pointer> inputs_;
  Scratch<float> weights_;
  Scratch<Pointer> outputs_;
  Scratch<std::byte> blended_row_;
  Scratch<std::byte> blended_line_;
};

}  // namespace

void lower_resize(Lowering& lowering, const Node& node) {
  const Map input = lowering.dense_input(node.input(0));
  Chain chain(node);
  chain.extend(lowering, Repertoire::kAll);
  Stage stage;
  stage.run = ResizeStage(lowering, stage, node, input, chain,
                          lowering.output(chain.result(), Stores::kAnyStorage));
  lowering.add("resize", std::move(stage));
}

}  // namespace tenon::cpu
