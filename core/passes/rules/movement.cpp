#include <algorithm>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// Looking through a longer concatenation for each of its slices would take quadratic time.
constexpr size_t kMaxPartsSearched = 64;
constexpr int kMaxReshapesSearched = 8;

Value slice_with(Rewriter& r, Value x, const TenonSlice& slice, const Shape& size) {
  return r.slice(x, {slice.begin, slice.begin + size.size()}, size,
                 {slice.step, slice.step + size.size()});
}

Value slice_of_slice(Rewriter& r, const Node& node, const Node& inner) {
  TenonSlice both = inner.as<TenonSlice>();
  for (int i = 0; i < r.rank(output(node)); ++i) {
    both.begin[i] += node.as<TenonSlice>().begin[i] * both.step[i];
    both.step[i] *= node.as<TenonSlice>().step[i];
  }
  return slice_with(r, input(inner), both, r.shape(output(node)));
}

Value slice_within_one_part(Rewriter& r, const Node& node, const Node& concat) {
  if (concat.inputs.size() > kMaxPartsSearched) return {};
  const int axis = concat.as<TenonAxis>().axis;
  const Shape& size = r.shape(output(node));
  TenonSlice slice = node.as<TenonSlice>();
  for (const Value part : inputs(concat)) {
    const int64_t first = slice.begin[axis];
    const int64_t last = first + (size[axis] - 1) * slice.step[axis];
    if (std::min(first, last) >= 0 && std::max(first, last) < r.dim(part, axis)) {
      return slice_with(r, part, slice, size);
    }
    slice.begin[axis] -= r.dim(part, axis);
  }
  return {};
}

// A convolution computes only the positions that a crop of the ends of its map keeps.
Value cropped_convolution(Rewriter& r, const Node& node, const Node& conv) {
  const Shape& full = r.shape(input(node));
  const Shape& size = r.shape(output(node));
  if (size.front() != full.front() || size.back() != full.back()) return {};
  const TenonSlice& slice = node.as<TenonSlice>();
  if (std::any_of(slice.step, slice.step + size.size(), [](int64_t step) { return step != 1; })) {
    return {};
  }
  TenonConv attributes = conv.as<TenonConv>();
  TenonWindow& window = attributes.window;
  for (size_t i = 0; i + 2 < size.size(); ++i) {
    const int64_t before = slice.begin[i + 1] * window.stride[i];
    const int64_t after = (full[i + 1] - size[i + 1]) * window.stride[i] - before;
    if (before > window.pad_begin[i] || after > window.pad_end[i]) return {};
    window.pad_begin[i] -= static_cast<int32_t>(before);
    window.pad_end[i] -= static_cast<int32_t>(after);
  }
  return r.remake(conv, graph::operation(TENON_OP_CONV, attributes, conv.clamp), inputs(conv),
                  r.tensor(output(node)));
}

Value merge_slice(Rewriter& r, const Node& node) {
  const Node* inner = r.producer(input(node));
  if (inner == nullptr) return {};
  if (inner->op == TENON_OP_SLICE) return slice_of_slice(r, node, *inner);
  if (inner->op == TENON_OP_CONCAT) return slice_within_one_part(r, node, *inner);
  const Node* conv = r.sole_producer(input(node), TENON_OP_CONV);
  return conv != nullptr ? cropped_convolution(r, node, *conv) : Value{};
}

Value flatten_concat(Rewriter& r, const Node& node) {
  Values parts;
  for (const Value part : inputs(node)) {
    const Node* inner = r.sole_producer(part, TENON_OP_CONCAT);
    if (inner != nullptr && inner->attributes == node.attributes &&
        inner->inputs.size() <= kMaxPartsSearched) {
      std::ranges::copy(inputs(*inner), std::back_inserter(parts));
    } else {
      parts.push_back(part);
    }
  }
  if (parts.size() == node.inputs.size()) return {};
  return r.remake(node, node, parts, r.tensor(output(node)));
}

Value before_broadcast(Rewriter& r, Value x) {
  if (const Node* broadcast = r.producer(x, TENON_OP_BROADCAST)) return input(*broadcast);
  const graph::Derivation* origin = r.is_constant(x) ? r.tensor(x).constant->derivation() : nullptr;
  if (origin == nullptr || origin->operation.op != TENON_OP_BROADCAST) return {};
  return r.state().add_constant(origin->inputs[0]);
}

Value drop_implied_broadcast(Rewriter& r, const Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value small = before_broadcast(r, input(node, i));
    if (!small) continue;
    Values operands = inputs(node);
    operands[i] = small;
    Shape shape;
    for (const Value x : operands) shape = *graph::broadcast_shape(shape, r.shape(x));
    const GraphTensor& out = r.tensor(output(node));
    return r.broadcast(r.remake(node, node, operands, {out.encoding, shape}), out.shape);
  }
  return {};
}

}  // namespace

Value merge_reshapes(Rewriter& r, const Node& node) {
  if (node.op != TENON_OP_RESHAPE) return {};
  const Node* inner = r.producer(input(node), TENON_OP_RESHAPE);
  if (inner == nullptr) return {};
  return graph::view(r.state(), input(*inner), r.tensor(output(node)));
}

Value cancel_reinterpretations(Rewriter& r, const Node& node) {
  const auto width = [&](Value x) { return bit_width(r.type(x)); };
  if (node.op != TENON_OP_RESHAPE || width(input(node)) == width(output(node))) return {};
  Value x = input(node);
  for (int step = 0; step < kMaxReshapesSearched; ++step) {
    const Node* reshape = r.producer(x, TENON_OP_RESHAPE);
    if (reshape == nullptr) break;
    x = input(*reshape);
    if (width(x) == width(output(node))) return graph::view(r.state(), x, r.tensor(output(node)));
  }
  return {};
}

Value merge_movement(Rewriter& r, const Node& node) {
  switch (node.op) {
    case TENON_OP_RESHAPE: return merge_reshapes(r, node);
    case TENON_OP_SLICE: return merge_slice(r, node);
    case TENON_OP_CONCAT: return flatten_concat(r, node);
    case TENON_OP_UNARY:
    case TENON_OP_BINARY:
    case TENON_OP_SELECT: return drop_implied_broadcast(r, node);
    default: return {};
  }
}

}  // namespace tenon::passes
