#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/codes.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

Value absorb_padding(Rewriter& r, const Node& conv) {
  const Node* pad = r.producer(input(conv), TENON_OP_PAD);
  if (pad == nullptr || !fills_with_zeros(*pad)) return {};
  const Shape& bare = r.shape(input(*pad));
  const Shape& padded = r.shape(input(conv));
  if (bare.front() != padded.front() || bare.back() != padded.back()) return {};
  TenonConv attributes = conv.as<TenonConv>();
  for (size_t i = 0; i + 2 < bare.size(); ++i) {
    attributes.window.pad_begin[i] += pad->as<TenonPad>().begin[i + 1];
    attributes.window.pad_end[i] += pad->as<TenonPad>().end[i + 1];
  }
  return r.remake(conv, graph::operation(TENON_OP_CONV, attributes, conv.clamp),
                  {input(*pad), input(conv, 1), input(conv, 2)}, r.tensor(output(conv)));
}

Value whole_map_mean(Rewriter& r, const Node& pool) {
  const auto& [window, kind] = pool.as<TenonPool>();
  if (kind != TENON_POOL_AVERAGE) return {};
  const Shape& map = r.shape(input(pool));
  Axes axes;
  for (int i = 0; i + 2 < std::ssize(map); ++i) {
    const bool covers =
        window.dilation[i] == 1 && window.size[i] - window.pad_begin[i] >= map[i + 1];
    if (!covers || r.dim(output(pool), i + 1) != 1) return {};
    axes.push_back(i + 1);
  }
  return r.reduce(TENON_REDUCE_MEAN, input(pool), axes, true, result_of(r, pool));
}

}  // namespace

Value simplify_windows(Rewriter& r, const Node& node) {
  if (node.op == TENON_OP_CONV) return absorb_padding(r, node);
  return node.op == TENON_OP_POOL ? whole_map_mean(r, node) : Value{};
}

}  // namespace tenon::passes
