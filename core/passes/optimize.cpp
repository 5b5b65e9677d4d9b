#include "core/passes/optimize.hpp"

#include <numeric>

#include "core/passes/layout/layout.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/schedule.hpp"

namespace tenon::passes {

void optimize(graph::Graph& graph, graph::ConstantStore& constants) {
  Builder::State state(constants);
  state.graph = std::move(graph);
  Order order(state.graph.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto sweep = [&](std::initializer_list<Rule> rules) {
    order = Rewriter::sweep(state, order, rules);
  };

  sweep({widen_short_floats(), recover_dilation});
  order = propagate_layouts(state, order);
  // On its own first, so that the other rules see how often each value is really used.
  sweep({common_subexpressions()});
  sweep({common_subexpressions(), merge_movement, simplify_arithmetic, recover_activations,
         recover_normalizations, recover_softmax, fold_affine, fuse_clamps, simplify_windows,
         delay_decoding, fuse_quantization});
  sweep({reduce_work, keep_weights_quantized, fuse_clamps});

  graph = std::move(state.graph);
  compact(graph, schedule(graph));
}

}  // namespace tenon::passes
