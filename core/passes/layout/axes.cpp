#include "core/passes/layout/axes.hpp"

#include <algorithm>
#include <ranges>

#include "core/graph/encodings.hpp"
#include "core/graph/shapes.hpp"

namespace tenon::passes {

using graph::Attributes;

namespace {

template <class T>
void reorder(T* entries, const Axes& order) {
  std::array<T, TENON_MAX_RANK> old{};
  std::copy_n(entries, order.size(), old.begin());
  for (size_t i = 0; i < order.size(); ++i) entries[i] = old[order[i]];
}

template <class Struct>
Attributes with_moved_axis(const Node& node, const Axes& order) {
  Struct attributes = node.as<Struct>();
  attributes.axis = static_cast<int32_t>(std::ranges::find(order, attributes.axis) - order.begin());
  return Attributes(attributes);
}

}  // namespace

AxisUse axis_use(const graph::Graph& graph, const Node& node) {
  const GraphTensor& in = graph.tensors[node.inputs[0]];
  const GraphTensor& out = graph.tensors[node.outputs[0]];
  if (graph::is_per_axis(in.encoding) || graph::is_per_axis(out.encoding)) return AxisUse::kFixed;
  const auto second_rank = [&] { return graph.tensors[node.inputs[1]].rank(); };
  switch (node.op) {
    case TENON_OP_RESHAPE:
      if (in.encoding == out.encoding) return AxisUse::kRearranges;
      return bit_width(in.type()) == bit_width(out.type()) ? AxisUse::kNone : AxisUse::kFixed;
    case TENON_OP_TRANSPOSE: return AxisUse::kRearranges;
    case TENON_OP_UNARY:
    case TENON_OP_CONVERT: return AxisUse::kNone;
    case TENON_OP_BINARY:
    case TENON_OP_SELECT: return AxisUse::kBroadcasts;
    case TENON_OP_GATHER:
      return node.as<TenonGather>().batch_rank == 0 && second_rank() == 1 ? AxisUse::kByAttribute
                                                                          : AxisUse::kFixed;
    case TENON_OP_REDUCE:
    case TENON_OP_ARG_REDUCE:
    case TENON_OP_CUMULATE:
    case TENON_OP_SLICE:
    case TENON_OP_CONCAT:
    case TENON_OP_PAD:
    case TENON_OP_BROADCAST: return AxisUse::kByAttribute;
    case TENON_OP_MATMUL:
      return graph.tensors[node.inputs[1]].constant && second_rank() == 2 ? AxisUse::kRows
                                                                          : AxisUse::kFixed;
    case TENON_OP_SOFTMAX:
    case TENON_OP_NORMALIZE: return AxisUse::kRows;
    default: return AxisUse::kFixed;
  }
}

size_t aligned_input_count(const Node& node) {
  const bool all =
      node.op == TENON_OP_BINARY || node.op == TENON_OP_SELECT || node.op == TENON_OP_CONCAT;
  return all ? node.inputs.size() : 1;
}

Attributes reordered_attributes(const Node& node, const Axes& order) {
  switch (node.op) {
    case TENON_OP_ARG_REDUCE: return with_moved_axis<TenonArgReduce>(node, order);
    case TENON_OP_CUMULATE: return with_moved_axis<TenonCumulate>(node, order);
    case TENON_OP_CONCAT: return with_moved_axis<TenonAxis>(node, order);
    case TENON_OP_GATHER: return with_moved_axis<TenonGather>(node, order);
    case TENON_OP_REDUCE: {
      TenonReduce reduce{node.as<TenonReduce>().kind, 0};
      for (size_t i = 0; i < order.size(); ++i) {
        reduce.axes |= (node.as<TenonReduce>().axes >> order[i] & 1) << i;
      }
      return Attributes(reduce);
    }
    case TENON_OP_SLICE: {
      TenonSlice slice = node.as<TenonSlice>();
      reorder(slice.begin, order);
      reorder(slice.step, order);
      return Attributes(slice);
    }
    case TENON_OP_PAD: {
      TenonPad pad = node.as<TenonPad>();
      reorder(pad.begin, order);
      reorder(pad.end, order);
      return Attributes(pad);
    }
    default: return node.attributes;
  }
}

std::vector<Axes> wanted_orders(const graph::Graph& graph, const Order& order) {
  std::vector<Axes> wanted(graph.tensors.size());
  std::vector<bool> is_output(graph.tensors.size());
  for (const TensorId id : graph.outputs) {
    wanted[id] = graph::identity_order(graph.tensors[id].rank());
    is_output[id] = true;
  }
  const auto want = [&](TensorId id, Axes axes) {
    if (!is_output[id] && graph.tensors[id].shape.size() == axes.size())
      wanted[id] = std::move(axes);
  };
  const auto as_it_is = [&](TensorId id) {
    if (id == TENON_ABSENT || graph.tensors[id].constant) return;
    want(id, graph::identity_order(graph.tensors[id].rank()));
  };
  for (const NodeId id : order | std::views::reverse) {
    const Node& node = graph.nodes[id];
    const Axes& later = wanted[node.outputs[0]];
    const AxisUse use = axis_use(graph, node);
    if (node.op == TENON_OP_TRANSPOSE) {
      const Axes own =
          graph::order_of(node.as<TenonTranspose>(), graph.tensors[node.inputs[0]].rank());
      want(node.inputs[0], later.empty() ? own : graph::permuted(own, later));
    } else if (use == AxisUse::kFixed || use == AxisUse::kRows) {
      std::ranges::for_each(node.inputs, as_it_is);
    } else if (use != AxisUse::kRearranges && !later.empty()) {
      for (size_t i = 0; i < aligned_input_count(node); ++i) want(node.inputs[i], later);
    }
  }
  return wanted;
}

}  // namespace tenon::passes
