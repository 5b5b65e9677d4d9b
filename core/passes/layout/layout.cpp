#include "core/passes/layout/layout.hpp"

#include <algorithm>
#include <limits>

#include "core/graph/encodings.hpp"
#include "core/graph/shapes.hpp"
#include "core/passes/layout/axes.hpp"
#include "core/passes/layout/deferred.hpp"

namespace tenon::passes {
namespace {

using graph::identity_order;
using graph::inverse;
using graph::last_two_swapped;
using graph::permuted;

// Changes nodes in place: a tensor takes the shape in which it is computed, and `deferred_` says
// how its users see it.
class Propagation {
 public:
  Propagation(Builder::State& state, const Order& order)
      : state_(state),
        graph_(state.graph),
        builder_(state),
        wanted_(wanted_orders(state.graph, order)),
        deferred_(state.graph.tensors.size()) {}

  Order run(const Order& order) {
    Order result;
    size_t listed = graph_.nodes.size();
    const auto list_new_nodes = [&] {
      for (; listed < graph_.nodes.size(); ++listed) result.push_back(static_cast<NodeId>(listed));
    };
    // Nodes are classified first, while tensors still have the shapes that their users see.
    std::vector<AxisUse> uses;
    for (const NodeId id : order) uses.push_back(axis_use(graph_, graph_.nodes[id]));
    for (size_t i = 0; i < order.size(); ++i) {
      state_.begin_step(graph_.nodes[order[i]].name);
      visit(graph_.nodes[order[i]], uses[i]);
      list_new_nodes();
      if (uses[i] != AxisUse::kRearranges) result.push_back(order[i]);
    }
    for (TensorId& id : graph_.outputs) {
      if (!is_deferred(id)) continue;
      state_.begin_step(graph_.nodes[graph_.tensors[id].producer].name);
      const Value realized = deferred_[id].realize(builder_);
      state_.set_name(realized, graph_.tensors[id].name);
      id = realized.id;
    }
    list_new_nodes();
    return result;
  }

 private:
  bool is_deferred(TensorId id) const {
    return id != TENON_ABSENT && std::cmp_less(id, deferred_.size()) && deferred_[id].source;
  }

  Deferred view(TensorId id) const {
    return is_deferred(id) ? deferred_[id] : Deferred{{id}, {}, graph_.tensors[id].shape};
  }

  Shape& output_shape(const Node& node) { return graph_.tensors[node.outputs[0]].shape; }

  void visit(Node& node, AxisUse use) {
    const bool reads_deferred =
        std::ranges::any_of(node.inputs, [&](TensorId id) { return is_deferred(id); });
    switch (use) {
      case AxisUse::kRearranges: return defer(node);
      case AxisUse::kNone:
        if (reads_deferred) map_elements(node);
        break;
      case AxisUse::kBroadcasts:
      case AxisUse::kByAttribute:
        if (reads_deferred || !std::ranges::is_sorted(wanted_[node.outputs[0]])) reorder(node, use);
        break;
      case AxisUse::kRows:
        if (is_deferred(node.inputs[0])) map_rows(node);
        break;
      case AxisUse::kFixed:
        if (node.op == TENON_OP_MATMUL && is_deferred(node.inputs[1])) return multiply(node);
        return realize_inputs(node, 0);
    }
  }

  // Only once for each input: a realised one may be the source of its own deferred view.
  void realize_inputs(Node& node, size_t first) {
    for (TensorId& id : std::span(node.inputs).subspan(first)) {
      if (is_deferred(id)) id = deferred_[id].realize(builder_).id;
    }
  }

  void defer(const Node& node) {
    Deferred x = view(node.inputs[0]);
    if (node.op == TENON_OP_TRANSPOSE) {
      const int rank = static_cast<int>(x.shape.size());
      x = x.transposed(builder_, graph::order_of(node.as<TenonTranspose>(), rank));
    } else {
      x.shape = output_shape(node);
    }
    deferred_[node.outputs[0]] = std::move(x);
  }

  // The node now gives its result transposed by `order`, and then reshaped to `computed`.
  void defer_output(const Node& node, const Axes& order, Shape computed) {
    Shape seen = std::exchange(output_shape(node), std::move(computed));
    Permutation back = *Permutation().transposed(permuted(seen, order), inverse(order));
    if (back.is_identity() && seen == output_shape(node)) return;
    deferred_[node.outputs[0]] = {output(node), std::move(back), std::move(seen)};
  }

  void map_elements(Node& node) {
    const Deferred& x = deferred_[node.inputs[0]];
    Shape seen = std::exchange(output_shape(node), builder_.shape(x.source));
    deferred_[node.outputs[0]] = {output(node), x.permutation, std::move(seen)};
    node.inputs[0] = x.source.id;
  }

  // The order that moves the fewest elements, now and for the result's first user.
  Axes best_order(const Node& node, std::span<const Deferred> operands) {
    const Axes& wanted = wanted_[node.outputs[0]];
    const Shape& result = output_shape(node);
    Axes best;
    int64_t least = std::numeric_limits<int64_t>::max();
    const auto consider = [&](Axes order) {
      if (order == best && least < std::numeric_limits<int64_t>::max()) return;
      int64_t moved = 0;
      for (const Deferred& x : operands) {
        if (!builder_.is_constant(x.source) && !x.is_stored_in(order))
          moved += element_count(x.shape);
      }
      if (!wanted.empty() && order != wanted &&
          !graph::keeps_elements_in_place(permuted(result, order),
                                          permuted(inverse(order), wanted))) {
        moved += element_count(result);
      }
      if (moved >= least) return;
      least = moved;
      best = std::move(order);
    };
    // The largest operand comes first, and so wins ties.
    const auto size = [&](const Deferred& x) {
      return builder_.is_constant(x.source) ? 0 : element_count(x.shape);
    };
    consider(std::ranges::max_element(operands, {}, size)->source_order(builder_));
    for (const Deferred& x : operands.first(std::min(operands.size(), kCandidateOperands))) {
      if (least > 0 && size(x) > 0) consider(x.source_order(builder_));
    }
    if (least > 0 && !wanted.empty()) consider(wanted);
    return best;
  }

  void reorder(Node& node, AxisUse use) {
    std::vector<Deferred> operands;
    const size_t count = aligned_input_count(node);
    operands.reserve(count);
    for (size_t i = 0; i < count; ++i) operands.push_back(view(node.inputs[i]));
    const Axes order = best_order(node, operands);
    for (Deferred& x : operands) x = x.transposed(builder_, order);
    node.attributes = reordered_attributes(node, order);
    Shape computed = permuted(output_shape(node), order);
    if (use == AxisUse::kBroadcasts) broadcast_in_source_shape(operands, computed);
    if (node.op == TENON_OP_REDUCE) reduce_in_source_shape(node, operands[0], computed);
    for (size_t i = 0; i < count; ++i) node.inputs[i] = operands[i].realize(builder_).id;
    realize_inputs(node, count);
    defer_output(node, order, std::move(computed));
  }

  // Works in the shape of the newest whole operand, so that no reshape parts it from its producer.
  // Without one, it keeps the highest rank.
  void broadcast_in_source_shape(std::span<Deferred> operands, Shape& computed) {
    Value anchor;
    size_t rank = computed.size();
    for (const Deferred& x : operands) {
      if (!x.permutation.is_identity() || builder_.is_constant(x.source)) continue;
      if (x.shape == computed && x.source.id > anchor.id) anchor = x.source;
      rank = std::max(rank, builder_.shape(x.source).size());
    }
    const Shape source = anchor ? builder_.shape(anchor) : graph::with_rank(computed, rank);
    if (source == computed) return;
    std::vector<Shape> shapes;
    for (const Deferred& x : operands) {
      std::optional<Shape> shape = reshape_broadcast(x.shape, computed, source);
      if (!shape) return;
      shapes.push_back(std::move(*shape));
    }
    for (size_t i = 0; i < operands.size(); ++i) operands[i].shape = std::move(shapes[i]);
    computed = source;
  }

  void reduce_in_source_shape(Node& node, Deferred& x, Shape& computed) {
    const Shape& source = builder_.shape(x.source);
    if (!x.permutation.is_identity() || source == x.shape) return;
    const std::optional<Shape> kept = reshape_broadcast(computed, x.shape, source);
    if (!kept) return;
    TenonReduce reduce{node.as<TenonReduce>().kind, 0};
    for (size_t i = 0; i < source.size(); ++i) reduce.axes |= source[i] != (*kept)[i] ? 1U << i : 0;
    node.attributes = graph::Attributes(reduce);
    x.shape = source;
    computed = *kept;
  }

  void map_rows(Node& node) {
    Deferred x = deferred_[node.inputs[0]];
    if (node.op == TENON_OP_MATMUL) reorder_weights(node, x);
    Axes order = x.source_order(builder_);
    if (order.back() != std::ssize(order) - 1 || !x.is_stored_in(order)) {
      if (node.op == TENON_OP_SOFTMAX && builder_.rank(x.source) > 0 &&
          builder_.dim(x.source, -1) == x.shape.back() &&
          x.permutation.keeps_rows(x.shape.back())) {
        return map_elements(node);
      }
      order = identity_order(order.size());
    }
    x = x.transposed(builder_, order);
    const Shape& source = builder_.shape(x.source);
    if (x.permutation.is_identity() && source.size() >= 2 && source.back() == x.shape.back()) {
      x.shape = source;
    }
    node.inputs[0] = x.realize(builder_).id;
    realize_inputs(node, 1);
    x.shape.back() = output_shape(node).back();
    defer_output(node, order, std::move(x.shape));
  }

  // A fully connected layer reads a flattened map in any order, if its weights have the same.
  void reorder_weights(Node& node, Deferred& x) {
    const Value weights = input(node, 1);
    const Encoding& encoding = builder_.encoding(weights);
    const int outputs_axis = node.as<TenonMatmul>().b_transposed != 0 ? 0 : 1;
    if (graph::is_per_axis(encoding) &&
        (encoding.quantization->block_size != 0 || encoding.quantization->axis != outputs_axis)) {
      return;
    }
    std::optional<Permutation::Steps> steps = x.permutation.row_undoing(x.shape.back());
    if (!steps || steps->shape.size() >= TENON_MAX_RANK) return;
    auto& [shape, order] = *steps;
    const Shape& matrix = builder_.shape(weights);
    if (outputs_axis == 0) {
      for (int64_t& axis : order) ++axis;
      order.insert(order.begin(), 0);
      shape.insert(shape.begin(), matrix[0]);
    } else {
      order.push_back(std::ssize(shape));
      shape.push_back(matrix[1]);
    }
    node.inputs[1] =
        builder_.reshape(builder_.transpose(builder_.reshape(weights, shape), order), matrix).id;
    x.permutation = {};
  }

  // A product reads its second operand either way round, so takes the way that keeps rows whole.
  void multiply(Node& node) {
    const Deferred& b = deferred_[node.inputs[1]];
    const Axes order = b.source_order(builder_);
    if (b.permutation.is_identity() || order.back() != std::ssize(order) - 2)
      return realize_inputs(node, 0);
    node.inputs[0] = view(node.inputs[0]).realize(builder_).id;
    realize_inputs(node, 2);
    node.inputs[1] = b.transposed(builder_, last_two_swapped(order.size())).realize(builder_).id;
    node.attributes = graph::Attributes(TenonMatmul{1 - node.as<TenonMatmul>().b_transposed});

    // W x' = (x W')', which has the weights where plugins pack them.
    const Value a = input(node, 0);
    if (builder_.is_constant(a) && builder_.rank(a) == 2 && is_float(builder_.type(a)) &&
        builder_.type(a) == builder_.type(input(node, 1)) &&
        node.as<TenonMatmul>().b_transposed != 0 && !input(node, 2)) {
      std::swap(node.inputs[0], node.inputs[1]);
      const Axes swapped = last_two_swapped(order.size());
      defer_output(node, swapped, permuted(output_shape(node), swapped));
    }
  }

  // Keeps the choice of an order linear in a concatenation's inputs.
  static constexpr size_t kCandidateOperands = 4;

  Builder::State& state_;
  graph::Graph& graph_;
  Builder builder_;
  std::vector<Axes> wanted_;
  std::vector<Deferred> deferred_;  // without a source, for a tensor that is as its users see it
};

}  // namespace

Order propagate_layouts(Builder::State& state, const Order& order) {
  return Propagation(state, order).run(order);
}

}  // namespace tenon::passes
