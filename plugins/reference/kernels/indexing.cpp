// Operators that follow indices held in a tensor, each checked before it is used.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

int64_t checked_index(int64_t index, const Tensor& tensor, int axis) {
  const int64_t size = tensor.dim(axis);
  if (index < -size || index >= size) {
    throw std::out_of_range("index " + std::to_string(index) + " is out of range for axis " +
                            std::to_string(axis) + " of '" + tensor.name() + "', whose size is " +
                            std::to_string(size));
  }
  return index < 0 ? index + size : index;
}

// The slices of a tensor that the rows of [I..., D] indices name.
struct IndexedSlices {
  Tensor tensor;
  int depth;
  int64_t count;
  int64_t size;  // of each, in elements

  explicit IndexedSlices(const Node& node)
      : tensor(node.input(0)),
        depth(static_cast<int>(node.input(1).dim(-1))),
        count(node.input(1).extent(0, node.input(1).rank() - 1)),
        size(tensor.extent(depth, tensor.rank())) {}

  int64_t start(const int64_t* indices, int64_t slice) const {
    int64_t position = 0;
    for (int axis = 0; axis < depth; ++axis) {
      position =
          position * tensor.dim(axis) + checked_index(indices[slice * depth + axis], tensor, axis);
    }
    return position * size;
  }
};

void emit_combining_scatter(Compiler& compiler, const Node& node, TenonReduceKind kind) {
  const IndexedSlices slices(node);
  with_wide_type(node.output().type(), [&]<class T>(T) {
    const auto totals = compiler.write<T>(node.output());
    compiler.copy(node.input(0), totals);
    compiler.emit(
        [=](const int64_t* indices, const T* updates, T* y) {
          for (int64_t slice = 0; slice < slices.count; ++slice) {
            T* to = y + slices.start(indices, slice);
            for (int64_t i = 0; i < slices.size; ++i) to[i] = combine(kind, to[i], *updates++);
          }
        },
        compiler.read<int64_t>(node.input(1)), compiler.read<T>(node.input(2)), totals);
  });
}

}  // namespace

void emit_gather(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonGather>();
  const Tensor input = node.input(0);
  const AxisSplit split(input, op.axis);
  const int64_t outer_per_batch = input.extent(op.batch_rank, op.axis);
  const int64_t picks = node.input(1).extent(op.batch_rank, node.input(1).rank());
  const int64_t bytes = split.inner * element_width(input);
  compiler.emit(
      [=](const std::byte* x, const int64_t* indices, std::byte* y) {
        for (int64_t o = 0; o < split.outer; ++o) {
          const int64_t* batch = indices + o / outer_per_batch * picks;
          // Indices that count up, as most of those that prune weights do, are copied at once.
          for (int64_t i = 0, run = 0; i < picks; i += run) {
            const int64_t first = checked_index(batch[i], input, op.axis);
            const int64_t longest = std::min(picks - i, split.size - first);
            for (run = 1; run < longest && batch[i + run] == first + run;) ++run;
            y = std::copy_n(x + (o * split.size + first) * bytes, run * bytes, y);
          }
        }
      },
      compiler.read_elements(input), compiler.read<int64_t>(node.input(1)),
      compiler.write_elements(node.output()));
}

void emit_gather_nd(Compiler& compiler, const Node& node) {
  const IndexedSlices slices(node);
  const int64_t width = element_width(node.output());
  compiler.emit(
      [=](const std::byte* x, const int64_t* indices, std::byte* y) {
        for (int64_t slice = 0; slice < slices.count; ++slice) {
          y = std::copy_n(x + slices.start(indices, slice) * width, slices.size * width, y);
        }
      },
      compiler.read_elements(node.input(0)), compiler.read<int64_t>(node.input(1)),
      compiler.write_elements(node.output()));
}

void emit_scatter_nd(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonScatter>();
  if (op.combines != 0) return emit_combining_scatter(compiler, node, op.kind);
  const IndexedSlices slices(node);
  const int64_t width = element_width(node.output());
  const int64_t bytes = slices.size * width;
  compiler.emit(
      [=](const std::byte* x, const int64_t* indices, const std::byte* updates, std::byte* y) {
        std::copy_n(x, slices.tensor.count() * width, y);
        for (int64_t slice = 0; slice < slices.count; ++slice) {
          std::copy_n(updates + slice * bytes, bytes, y + slices.start(indices, slice) * width);
        }
      },
      compiler.read_elements(node.input(0)), compiler.read<int64_t>(node.input(1)),
      compiler.read_elements(node.input(2)), compiler.write_elements(node.output()));
}

}  // namespace tenon::reference
