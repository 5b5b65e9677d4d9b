// PAD and GATHER, which copy elements in patterns that strides cannot express.
#include <fmt/core.h>

#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/operators/team.hpp"

namespace tenon::gpu {
namespace {

void add_index_check(Lowering& lowering, const Node& node, int axis) {
  const Tensor x = node.input(0);
  const int64_t count = node.input(1).count();
  Launch launch = Team(lowering, 1, count).launch("check_indices");
  launch.reads("indices", lowering.input(node.input(1), {count}));
  launch.writes("verdict", lowering.verdict(fmt::format(
                               "an index is out of range for axis {} of '{}', whose size is {}",
                               axis, x.name(), x.dim(axis))));
  launch.integer("count", count);
  launch.integer("size", x.dim(axis));
  lowering.add(std::move(launch));
}

}  // namespace

void check_pad(const Node& node) {
  require(is_held(node.output()), "the GPU does not hold this type");
}

void lower_pad(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonPad>();
  const Tensor x = node.input(0);
  const Tensor value = node.input(1);
  const Tensor y = node.output();
  const int last = x.rank() - 1;

  Launch launch("pad");
  launch.define("CONSTANT", TENON_PAD_CONSTANT);
  launch.define("EDGE", TENON_PAD_EDGE);
  launch.define("REFLECT", TENON_PAD_REFLECT);
  launch.define("WRAP", TENON_PAD_WRAP);
  launch.define("MODE", op.mode);
  launch.define("HAS_VALUE", value ? 1 : 0);
  launch.define("PADS_COLUMNS", static_cast<int>(x.dim(last) != y.dim(last)));
  launch.reads("x", lowering.input(x));
  if (value) launch.reads("value", lowering.input(value, {1}));
  launch.integer("first_column", op.begin[last]);
  launch.integer("columns_of_x", x.dim(last));

  std::string peels;
  std::string coordinates;
  for (int axis = 0; axis < last; ++axis) {
    launch.divisor(fmt::format("outputs{}", axis), y.dim(axis));
    launch.integer(fmt::format("begin{}", axis), op.begin[axis]);
    launch.integer(fmt::format("size{}", axis), x.dim(axis));
    peels += fmt::format("PAD_AXIS({}); ", last - 1 - axis);
    coordinates += fmt::format("i{}, ", axis);
  }
  launch.append(fmt::format("#define ROW_OF_X {}int start = x_at({}0)\n", peels, coordinates));
  launch.cover_quads(dims_of(y));
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

void check_gather(const Node& node) {
  require(is_held(node.output()), "the GPU does not hold this type");
  require(node.input(1).count() <= Team::kMaxWork, "there are too many indices for one work group");
}

void lower_gather(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonGather>();
  const Tensor x = node.input(0);
  const Tensor indices = node.input(1);
  const int64_t batches = x.extent(0, op.batch_rank);
  const int64_t outers = x.extent(op.batch_rank, op.axis);
  const int64_t inner = x.extent(op.axis + 1, x.rank());
  const int64_t picks = indices.count() / batches;
  const Dims result{batches * outers * picks, inner};
  add_index_check(lowering, node, op.axis);

  Launch launch("gather");
  launch.reads("x", lowering.input(x, {batches, outers, x.dim(op.axis), inner}));
  launch.reads("indices", lowering.input(indices, {batches, picks}));
  launch.writes("y", lowering.output(node.output(), result));
  launch.divisor("picks", picks);
  launch.divisor("outers", outers);
  launch.integer("size", x.dim(op.axis));
  launch.integer("inner", inner);
  launch.cover_quads(result);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
