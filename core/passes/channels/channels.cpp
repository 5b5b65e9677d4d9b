#include "core/passes/channels/channels.hpp"

#include <algorithm>
#include <numeric>

#include "core/graph/encodings.hpp"
#include "core/graph/operators/schema.hpp"
#include "core/passes/channels/reading.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

// Kernels work on vectors of channels, so part of one is not worth dropping.
constexpr int64_t kChannelMultiple = 8;

enum class Role : uint8_t {
  kFixed,        // needs all its inputs' channels, and gives all its outputs'
  kMixes,        // a product: constant weights stand between its input's channels and its output's
  kChannelWise,  // each channel of its output comes from the same channel of its inputs
};

// A family is the tensors that channel-wise nodes connect. They all keep the same channels.
class Pruning {
 public:
  Pruning(Builder::State& state, const Order& order)
      : state_(state),
        graph_(state.graph),
        builder_(state),
        order_(order),
        leaders_(graph_.tensors.size()),
        is_fixed_(leaders_.size()),
        kept_(leaders_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  void run() {
    for (const TensorId id : graph_.inputs) fix(id);
    for (const TensorId id : graph_.outputs) fix(id);
    std::vector<Role> roles;
    roles.reserve(order_.size());
    for (const NodeId id : order_) connect(graph_.nodes[id], roles.emplace_back(role_of(id)));
    for (size_t i = 0; i < order_.size(); ++i) {
      if (roles[i] == Role::kMixes) note_reads(graph_.nodes[order_[i]]);
    }
    for (size_t i = 0; i < order_.size(); ++i) {
      if (roles[i] != Role::kFixed) narrow(graph_.nodes[order_[i]], roles[i]);
    }
  }

 private:
  int64_t channels(Value x) const { return builder_.rank(x) > 0 ? builder_.shape(x).back() : 1; }

  bool has_pickable_parameters(const Node& product) const {
    const Value bias = input(product, 2);
    return is_pickable(builder_, input(product, 1)) && (!bias || is_pickable(builder_, bias));
  }

  bool is_channel_wise(const Node& node) const {
    switch (node.op) {
      case TENON_OP_UNARY:
      case TENON_OP_CONVERT:
      case TENON_OP_POOL:
      case TENON_OP_RESIZE:
      case TENON_OP_REDUCE: return true;
      case TENON_OP_RESHAPE: return builder_.type(input(node)) == builder_.type(output(node));
      case TENON_OP_PAD: return !input(node, 1);
      case TENON_OP_CONV:
        return node.as<TenonConv>().groups == channels(input(node)) &&
               has_pickable_parameters(node);
      default: return false;
    }
  }

  Role role_of(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const auto has_scales = [&](Value x) { return graph::is_per_axis(builder_.encoding(x)); };
    if (!input(node) || has_scales(input(node)) || has_scales(output(node))) return Role::kFixed;
    if (node.op == TENON_OP_BINARY) return Role::kChannelWise;
    const bool is_dense = node.op == TENON_OP_MATMUL ||
                          ((node.op == TENON_OP_CONV || node.op == TENON_OP_CONV_TRANSPOSE) &&
                           node.as<TenonConv>().groups == 1);
    if (is_dense) return has_pickable_parameters(node) ? Role::kMixes : Role::kFixed;
    const bool keeps_count = channels(input(node)) == channels(output(node));
    return keeps_count && channels(output(node)) > 1 && is_channel_wise(node) ? Role::kChannelWise
                                                                              : Role::kFixed;
  }

  TensorId family(TensorId id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  void fix(TensorId id) {
    if (id != TENON_ABSENT) is_fixed_[family(id)] = true;
  }

  void connect(const Node& node, Role role) {
    if (role == Role::kFixed) {
      for (const TensorId id : node.inputs) fix(id);
      for (const TensorId id : node.outputs) fix(id);
    } else if (role == Role::kChannelWise) {
      for (const TensorId id : node.inputs) {
        if (id == TENON_ABSENT || builder_.is_constant({id})) continue;
        if (channels({id}) != channels(output(node))) continue;  // it is broadcast
        const TensorId from = family(id);
        const TensorId to = family(node.outputs[0]);
        leaders_[to] = from;
        if (is_fixed_[to]) fix(from);
      }
    }
  }

  void note_reads(const Node& product) {
    const TensorId id = family(product.inputs[0]);
    if (is_fixed_[id]) return;
    const graph::Constant& weights = *state_.tensor(input(product, 1)).constant;
    const int64_t count = channels(input(product));
    if (count <= kChannelMultiple || !can_tell_read_positions(weights)) return fix(id);
    std::vector<int32_t> both;
    std::ranges::set_union(
        kept_[id],
        read_positions(*state_.constants, weights, input_channel_axis(builder_, product)),
        std::back_inserter(both));
    kept_[id] = std::move(both);
    if (padded_count(kept_[id]) >= count) fix(id);
  }

  static int64_t padded_count(const std::vector<int32_t>& kept) {
    return std::max<int64_t>(graph::divide_up(std::ssize(kept), kChannelMultiple), 1) *
           kChannelMultiple;
  }

  // The channels that x keeps, or null for all.
  const std::vector<int32_t>* kept(Value x) {
    const TensorId id = family(x.id);
    if (is_fixed_[id] || channels(x) <= 1) return nullptr;
    std::vector<int32_t>& list = kept_[id];
    for (int32_t i = 0; std::ssize(list) < padded_count(list); ++i) {
      if (list.size() <= static_cast<size_t>(i) || list[i] != i) list.insert(list.begin() + i, i);
    }
    return &list;
  }

  void pick(TensorId& constant, int axis, const std::vector<int32_t>& positions) {
    if (constant != TENON_ABSENT) constant = picked(builder_, {constant}, axis, positions).id;
  }

  void narrow(Node& node, Role role) {
    if (const auto* read = role == Role::kMixes ? kept(input(node)) : nullptr) {
      pick(node.inputs[1], input_channel_axis(builder_, node), *read);
    }
    const std::vector<int32_t>* written = kept(output(node));
    if (written == nullptr) return;
    if (node.op == TENON_OP_BINARY) {
      for (TensorId& id : node.inputs) {
        if (builder_.is_constant({id}) && channels({id}) > 1) {
          pick(id, builder_.rank({id}) - 1, *written);
        }
      }
    } else if (role == Role::kMixes || node.op == TENON_OP_CONV) {
      pick(node.inputs[1], output_channel_axis(builder_, node), *written);
      pick(node.inputs[2], 0, *written);
    }
    if (role == Role::kChannelWise && node.op == TENON_OP_CONV) {
      const TenonConv depthwise{node.as<TenonConv>().window, static_cast<int32_t>(written->size())};
      node.attributes = graph::Attributes(depthwise);
    }
    graph_.tensors[node.outputs[0]].shape.back() = std::ssize(*written);
  }

  Builder::State& state_;
  graph::Graph& graph_;
  Builder builder_;
  const Order& order_;
  // By tensor. A family is known by its leader.
  std::vector<TensorId> leaders_;
  std::vector<bool> is_fixed_;
  std::vector<std::vector<int32_t>> kept_;
};

}  // namespace

void drop_unread_channels(Builder::State& state, const Order& order) {
  Pruning(state, order).run();
}

}  // namespace tenon::passes
