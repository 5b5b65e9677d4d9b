// POOL, ARG_MAX_POOL and UNPOOL.
#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/operators/reduce.hpp"
#include "plugins/gpu_common/operators/team.hpp"
#include "plugins/gpu_common/products/window.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kMaxUnrolledTaps = 9;

// Whether the node is a POOL with one window, which holds the whole map.
bool is_global(const Node& node) {
  const TenonWindow& window = node.attributes<TenonWindow>();
  bool global = node.op() == TENON_OP_POOL;
  for (int i = 0; i < node.output().rank() - 2; ++i) {
    global = global && node.output().dim(i + 1) == 1 && window.dilation[i] == 1 &&
             window.size[i] - window.pad_begin[i] >= node.input(0).dim(i + 1);
  }
  return global;
}

// An average's factor for each number of taps inside the input.
View mean_factors(Lowering& lowering, const Node& node, int64_t taps) {
  std::vector<float> factors(taps + 1);
  for (int64_t count = 1; count <= taps; ++count) factors[count] = mean_factor(node, count);
  return lowering.table({taps + 1}, factors);
}

// From now on the tensor starts a block of its own, with no gaps.
View make_dense(Lowering& lowering, const Tensor& tensor) {
  View view = lowering.input(tensor);
  if (view.has_same_elements(View::dense(view.block, view.storage, view.dims))) return view;
  View dense = lowering.temporary(view.dims, view.storage);
  copy(lowering, view, dense);
  lowering.alias(tensor, dense);
  return dense;
}

}  // namespace

void check_pooling(const Node& node) {
  require(is_real_or_codes(node.input(0)), "the GPU takes float32 and 8-bit codes here");
  if (is_global(node)) return;
  Window::check(node);
  int64_t taps = 1;
  for (int i = 0; i < node.output().rank() - 2; ++i) taps *= node.attributes<TenonWindow>().size[i];
  require(taps <= Team::kMaxSteps, "the window has more than 4,096 taps");
}

void lower_pool(Lowering& lowering, const Node& node) {
  const bool has_positions = node.op() == TENON_OP_ARG_MAX_POOL;
  const bool averages = !has_positions && node.attributes<TenonPool>().kind == TENON_POOL_AVERAGE;
  const TenonReduceKind kind = averages ? TENON_REDUCE_MEAN : TENON_REDUCE_MAX;
  if (is_global(node)) {
    const uint32_t spatial_axes = (1U << (node.output().rank() - 1)) - 2;
    return add_reduction(lowering, node, {kind, spatial_axes});
  }

  const Window window(lowering, node);
  Launch launch("pool");
  window.attach(launch);
  attach_combining(launch, kind);
  launch.define("FEW_TAPS", window.taps() <= kMaxUnrolledTaps ? window.taps() : 0);
  launch.define("POSITIONS", static_cast<int>(has_positions));
  if (averages) launch.reads("factors", mean_factors(lowering, node, window.taps()));
  launch.cover_quads(dims_of(node.output()));
  Epilogue::of(lowering, node).attach(launch);
  // Only now, so that no follower that reads them is absorbed.
  if (has_positions) launch.writes("positions", *lowering.output(node.output(1)).as_rows());
  lowering.add(std::move(launch));
}

void lower_unpool(Lowering& lowering, const Node& node) {
  make_dense(lowering, node.input(0));
  const View positions = make_dense(lowering, node.input(1));
  Launch launch("unpool");
  Window(lowering, node).attach(launch);
  launch.reads("positions", *positions.as_rows());
  launch.cover_quads(dims_of(node.output()));
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
