#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/graph/hash.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// One constant may be several tensors.
int64_t identity(const Rewriter& r, TensorId id) {
  if (id == TENON_ABSENT || !r.tensor({id}).constant) return id;
  return TENON_ABSENT - static_cast<int64_t>(r.tensor({id}).constant->id());
}

}  // namespace

Rule common_subexpressions() {
  return
      [seen = std::unordered_map<uint64_t, const Node*>()](Rewriter& r, const Node& node) mutable {
        const auto identify = [&](TensorId id) { return identity(r, id); };
        const Form& form = r.tensor(output(node));
        uint64_t hash = graph::hash_with(graph::hash_of(node), graph::hash_of(form));
        for (const TensorId id : node.inputs) hash = graph::hash_with(hash, identify(id));
        // One node is kept for each hash, so that no search is long.
        const Node*& earlier = seen[hash];
        if (earlier != nullptr && r.is_live(*earlier) &&
            static_cast<const Operation&>(*earlier) == node && form == r.tensor(output(*earlier)) &&
            std::ranges::equal(earlier->inputs, node.inputs, {}, identify, identify)) {
          return output(*earlier);
        }
        earlier = &node;
        return Value{};
      };
}

Rule common_prefixes() {
  return [by_first_input = std::unordered_map<TensorId, const Node*>()](Rewriter& r,
                                                                        const Node& node) mutable {
    if (node.op != TENON_OP_CONCAT) return Value{};
    const Node* earlier = std::exchange(by_first_input[node.inputs[0]], &node);
    if (earlier == nullptr || earlier->attributes != node.attributes) return Value{};
    const auto [unshared, rest] = std::ranges::mismatch(earlier->inputs, node.inputs);
    const Value prefix = r.current(output(*earlier));
    if (unshared != earlier->inputs.end() || rest == node.inputs.end() ||
        !r.is_live(*r.producer(prefix))) {
      return Value{};
    }
    Values parts{prefix};
    for (auto id = rest; id != node.inputs.end(); ++id) parts.push_back({*id});
    return r.remake(node, node, parts, r.tensor(output(node)));
  };
}

}  // namespace tenon::passes
