#include "core/passes/optimize.hpp"

#include <numeric>

#include "core/passes/channels/channels.hpp"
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

  sweep({widen_short_floats(), recover_dilation, cancel_reinterpretations, spectrum_as_products});
  order = propagate_layouts(state, order);
  // Repeats go first, so that the other rules see how often each value is really used.
  const size_t node_count = state.graph.nodes.size();
  sweep({common_subexpressions(), orient_product});
  if (state.graph.nodes.size() > node_count) order = propagate_layouts(state, order);
  sweep({common_subexpressions(), merge_movement, simplify_arithmetic, recover_activations,
         recover_normalizations, recover_softmax, fold_affine, fuse_clamps, simplify_windows,
         delay_decoding, fuse_quantization});
  sweep({reduce_work, move_pointwise, fold_uniform_map, select_early, pick_before_mapping,
         restack_attention, merge_reshapes, common_prefixes(), keep_weights_quantized,
         fuse_clamps});
  order = schedule(state.graph);
  drop_unread_channels(state, order);

  graph = std::move(state.graph);
  compact(graph, order);
}

}  // namespace tenon::passes
