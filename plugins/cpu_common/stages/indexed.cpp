// Reading and replacing the slices that rows of indices name: GATHER_ND and SCATTER_ND.
#include <cstring>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/index.hpp"

namespace tenon::cpu {
namespace {

class Slices {
 public:
  Slices(const Node& node, Format format)
      : name_(node.name()),
        sizes_(node.input(0).dims().begin(), node.input(0).dims().begin() + node.input(1).dim(-1)),
        wide_indices_(node.input(1).type() == TENON_INT64),
        count_(node.input(1).count() / std::ssize(sizes_)),
        bytes_(node.input(0).extent(static_cast<int>(sizes_.size()), node.input(0).rank()) *
               format.bytes) {}

  int64_t count() const { return count_; }
  size_t bytes() const { return bytes_; }

  // Where a slice starts in the indexed tensor, in bytes.
  size_t offset(const std::byte* indices, int64_t slice) const {
    int64_t position = 0;
    for (int64_t at = slice * std::ssize(sizes_); const int64_t size : sizes_) {
      const int64_t index = wide_indices_ ? reinterpret_cast<const int64_t*>(indices)[at++]
                                          : reinterpret_cast<const int32_t*>(indices)[at++];
      position = position * size + checked_index(name_, index, size);
    }
    return position * bytes_;
  }

 private:
  std::string name_;
  std::vector<int64_t> sizes_;
  bool wide_indices_;
  int64_t count_;
  size_t bytes_;
};

// One row, which reads all of every input.
Stage whole_tensor_stage(Lowering& lowering, const Node& node) {
  Stage stage;
  for (int i = 0; i < node.input_count(); ++i)
    stage.read_whole(lowering.dense_input(node.input(i)));
  const Map result = lowering.output(node.output(), Stores::kDense);
  stage.outputs = {result.regrouped({1, 1, result.elements()})};
  stage.cycles =
      4 * static_cast<double>(node.input(1).count()) + static_cast<double>(result.bytes()) / 16;
  return stage;
}

}  // namespace

void lower_gather_nd(Lowering& lowering, const Node& node) {
  Stage stage = whole_tensor_stage(lowering, node);
  stage.run = [slices = Slices(node, stage.outputs[0].format)](const Job& job) {
    for (int64_t i = 0; i < slices.count(); ++i) {
      std::memcpy(job.outputs[0].row(0) + i * slices.bytes(),
                  job.inputs[0].base + slices.offset(job.inputs[1].base, i), slices.bytes());
    }
  };
  lowering.add("gather", std::move(stage));
}

void lower_scatter_nd(Lowering& lowering, const Node& node) {
  Stage stage = whole_tensor_stage(lowering, node);
  stage.run = [slices = Slices(node, stage.outputs[0].format),
               bytes = stage.outputs[0].pixel_bytes()](const Job& job) {
    const Pointer result = job.outputs[0].row(0);
    std::memcpy(result, job.inputs[0].base, bytes);
    for (int64_t i = 0; i < slices.count(); ++i) {
      std::memcpy(result + slices.offset(job.inputs[1].base, i),
                  job.inputs[2].base + i * slices.bytes(), slices.bytes());
    }
  };
  lowering.add("scatter", std::move(stage));
}

}  // namespace tenon::cpu
