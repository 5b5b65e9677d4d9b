// Reductions over any axes, and the search for the position of an extreme.
#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"

namespace tenon::cpu {
namespace {

int64_t product(std::span<const int64_t> dims, int first, int last) {
  return std::accumulate(dims.begin() + first, dims.begin() + last, int64_t{1}, std::multiplies{});
}

// A tensor as rows of `repeats` blocks, each `count` items of `length` elements, where the items
// run over the axes [first, last). The rows are the tensor's own if those axes lie within them.
struct Blocks {
  int64_t rows;
  int64_t repeats;
  int64_t count;
  int64_t length;

  Blocks(std::span<const int64_t> dims, int first, int last) {
    const int row_axes = std::min(first, row_rank(dims.size()));
    rows = product(dims, 0, row_axes);
    repeats = product(dims, row_axes, first);
    count = product(dims, first, last);
    length = product(dims, last, static_cast<int>(dims.size()));
  }

  Extent input() const { return {rows, repeats * count, length}; }
  Extent output() const { return {rows, repeats, length}; }
};

// Integers are reduced to int32, still with their zero points.
Map add_reduction(Lowering& lowering, TenonReduceKind kind, Map from, const Blocks& blocks) {
  if (from.channels != blocks.length) from = lowering.dense(from);
  from = from.regrouped(blocks.input());
  Format format;
  if (from.format.storage != Storage::kFloat) {
    const bool sums = kind == TENON_REDUCE_SUM || kind == TENON_REDUCE_MEAN;
    format = {Storage::kInt32, 4,
              static_cast<int32_t>(from.format.zero * (sums ? blocks.count : 1))};
  }
  Stage stage;
  stage.read(from);
  const Map to = stage.outputs.emplace_back(lowering.temporary(blocks.output(), format));
  stage.cycles = static_cast<double>(from.elements()) / lowering.kernels().lanes +
                 (blocks.count * blocks.length < 8 ? 4 : 20) * static_cast<double>(to.pixels());
  stage.run = [&kernels = lowering.kernels(), kind, blocks,
               storage = from.format.storage](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end;) {
      const int64_t end = job.inputs[0].run_end(y, job.outputs[0].run_end(y, job.rows.end));
      kernels.reduce({job.inputs[0].row(y), job.inputs[0].pixel_stride, (end - y) * blocks.repeats,
                      blocks.count, blocks.length, storage, kind, job.outputs[0].row(y)});
      y = end;
    }
  };
  lowering.add("reduce", std::move(stage));
  return to;
}

}  // namespace

void check_reduce(const Node& node) {
  const Tensor x = node.input(0);
  require((is_real(x) && is_real(node.output())) || (is_codes(x) && is_codes(node.output())),
          "the kernel takes float32 and quantised tensors");
  require(node.attributes<TenonReduce>().kind != TENON_REDUCE_PRODUCT, "products have no kernel");
  require(
      is_real(x) || x.count() / node.output().count() < int64_t{1} << (31 - bit_width(x.type())),
      "the sum could overflow 32 bits");
}

// Innermost axes first. Reducing within rows is a stage of its own, so that it can share strips
// with the stages before it; only its small result then waits for all rows.
void lower_reduce(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonReduce>();
  const Tensor x = node.input(0);
  const Tensor y = node.output();
  std::vector<int64_t> dims(x.dims().begin(), x.dims().end());
  const auto is_reduced = [&](int axis) { return (op.axes >> axis & 1) != 0 || dims[axis] == 1; };
  Map map = lowering.input(x);
  for (int last = x.rank(); last > 0; --last) {
    if (!is_reduced(last - 1) || dims[last - 1] == 1) continue;
    int first = last - 1;
    while (first > 0 && first != row_rank(x.rank()) && is_reduced(first - 1)) --first;
    map = add_reduction(lowering, op.kind, map, Blocks(dims, first, last));
    std::fill(dims.begin() + first, dims.begin() + last, 1);
    map = map.regrouped(Extent::of(dims));
  }
  Chain chain(node);
  const int64_t count = op.kind == TENON_REDUCE_MEAN ? x.count() / y.count() : 1;
  chain.scale_first(numerics::mean_multiplier(codes_of(x).scale, codes_of(y).scale, count));
  add_elementwise(lowering, map, std::move(chain));
}

void lower_arg_reduce(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonArgReduce>();
  const Blocks blocks(node.input(0).dims(), op.axis, op.axis + 1);
  const Map from = lowering.dense_input(node.input(0)).regrouped(blocks.input());
  Stage stage;
  stage.read(from);
  stage.outputs = {lowering.output(node.output(), Stores::kDense).regrouped(blocks.output())};
  stage.cycles = 2.0 * static_cast<double>(from.elements()) / lowering.kernels().lanes +
                 8.0 * static_cast<double>(blocks.rows * blocks.repeats);
  stage.run = [&kernels = lowering.kernels(), op, blocks,
               storage = from.format.storage](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      kernels.arg_reduce({job.inputs[0].row(y), blocks.repeats, static_cast<int32_t>(blocks.count),
                          blocks.length, storage, op.kind == TENON_REDUCE_MIN, op.last != 0,
                          reinterpret_cast<int32_t*>(job.outputs[0].row(y))});
    }
  };
  lowering.add("arg-reduce", std::move(stage));
}

}  // namespace tenon::cpu
