// Gathering along one axis.
#include <cstring>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"
#include "plugins/cpu_common/stages/index.hpp"

namespace tenon::cpu {
namespace {

struct GatherStage {
  std::string name;
  int64_t lines_per_row;    // a line is one position of the axes before the gathered one
  int64_t lines_per_batch;  // lines that share their indices
  int64_t size;
  int64_t count;
  size_t bytes;
  bool wide_indices;

  // kBytes is `bytes` if that is worth knowing at compile time, else 0.
  template <class Index, size_t kBytes>
  void gather(const std::byte* from, const Index* indices, Pointer to) const {
    const size_t block = kBytes != 0 ? kBytes : bytes;
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * block, from + checked_index(name, indices[i], size) * block, block);
    }
  }

  template <class Index>
  void gather_rows(const Job& job) const {
    const auto kernel = bytes == 4   ? &GatherStage::gather<Index, 4>
                        : bytes == 2 ? &GatherStage::gather<Index, 2>
                                     : &GatherStage::gather<Index, 0>;
    const auto* indices = reinterpret_cast<const Index*>(job.inputs[1].base);
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      for (int64_t line = 0; line < lines_per_row; ++line) {
        const int64_t batch = (y * lines_per_row + line) / lines_per_batch;
        (this->*kernel)(job.inputs[0].pixel(y, line), indices + batch * count,
                        job.outputs[0].pixel(y, line));
      }
    }
  }

  void operator()(const Job& job) const {
    wide_indices ? gather_rows<int64_t>(job) : gather_rows<int32_t>(job);
  }
};

}  // namespace

void lower_gather(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonGather>();
  const Tensor x = node.input(0);
  const Tensor indices = node.input(1);
  const int row_axes = std::min(op.axis, row_rank(x.rank()));
  const int64_t rows = x.extent(0, row_axes);
  const int64_t lines = x.extent(row_axes, op.axis);
  const int64_t inner = x.extent(op.axis + 1, x.rank());
  const int64_t count = indices.extent(op.batch_rank, indices.rank());

  Stage stage;
  // A table of codes stays in the model's file, and only what is taken from it is converted.
  const bool is_table = x.constant() != 0 && is_eight_bit(x);
  const Map from = (is_table ? lowering.native_input(x) : lowering.dense_input(x))
                       .regrouped({rows, lines, x.dim(op.axis) * inner});
  stage.read(from);
  stage.read_whole(lowering.dense_input(indices));
  const Map taken = is_table ? lowering.temporary(Extent::of(node.output().dims()), from.format)
                             : lowering.output(node.output(), Stores::kDense);
  const Map to = taken.regrouped({rows, lines, count * inner});
  stage.outputs = {to};
  stage.cycles =
      static_cast<double>(to.pixels() * count) * 2 + static_cast<double>(to.bytes()) / 16;
  stage.run = GatherStage{node.name(),
                          lines,
                          x.extent(op.batch_rank, op.axis),
                          x.dim(op.axis),
                          count,
                          static_cast<size_t>(inner * from.format.bytes),
                          indices.type() == TENON_INT64};
  lowering.add("gather", std::move(stage));
  if (is_table)
    add_conversion(lowering, node.output(), taken,
                   lowering.output(node.output(), Stores::kAnyStorage));
}

}  // namespace tenon::cpu
