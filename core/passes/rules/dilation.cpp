#include <algorithm>

#include "core/graph/operators/window.hpp"
#include "core/passes/rules/rules.hpp"

namespace tenon::passes {
namespace {

// A reshape to six axes, a transpose and a reshape, between feature maps.
struct BlockMove {
  Value source;
  const Shape* blocks;
};

std::optional<BlockMove> block_move(const Rewriter& r, const Node* last,
                                    const TenonTranspose& order) {
  const auto is_reshape = [&](const Node* node) {
    return node != nullptr && node->op == TENON_OP_RESHAPE &&
           r.encoding(input(*node)) == r.encoding(output(*node));
  };
  if (!is_reshape(last) || r.rank(output(*last)) != 4) return std::nullopt;
  const Node* transpose = r.sole_producer(input(*last), TENON_OP_TRANSPOSE);
  if (transpose == nullptr || transpose->attributes != graph::Attributes(order))
    return std::nullopt;
  const Node* first = r.sole_producer(input(*transpose));
  if (!is_reshape(first) || r.rank(input(*first)) != 4) return std::nullopt;
  return BlockMove{input(*first), &r.shape(output(*first))};
}

// [N, H, rows, W, columns, C] -> [rows, columns, N, H, W, C], and back.
constexpr TenonTranspose kSpaceToBatch{{2, 4, 0, 1, 3, 5}};
constexpr TenonTranspose kBatchToSpace{{2, 3, 0, 4, 1, 5}};

}  // namespace

Value recover_dilation(Rewriter& r, const Node& node) {
  const std::optional<BlockMove> gathered = block_move(r, &node, kBatchToSpace);
  const Node* conv = gathered ? r.sole_producer(gathered->source, TENON_OP_CONV) : nullptr;
  if (conv == nullptr) return {};
  const std::optional<BlockMove> spread = block_move(r, r.producer(input(*conv)), kSpaceToBatch);
  if (!spread) return {};

  const Shape& blocks = *spread->blocks;
  const auto [batch, height, rows, width, columns, channels] =
      std::array{blocks[0], blocks[1], blocks[2], blocks[3], blocks[4], blocks[5]};
  const Shape& small = r.shape(gathered->source);
  if (r.shape(spread->source) != Shape{batch, height * rows, width * columns, channels} ||
      r.shape(input(*conv)) != Shape{rows * columns * batch, height, width, channels} ||
      *gathered->blocks != Shape{rows, columns, batch, small[1], small[2], small[3]} ||
      r.shape(output(node)) != Shape{batch, small[1] * rows, small[2] * columns, small[3]}) {
    return {};
  }

  TenonConv attributes = conv->as<TenonConv>();
  const Window window = graph::explicit_window(attributes.window, 2);
  const Shape ones{1, 1};
  const Shape zeros{0, 0};
  if (window.stride != ones || window.dilation != ones || window.pad_begin != zeros ||
      window.pad_end != zeros) {
    return {};
  }
  attributes.window.dilation[0] = window.size[0] == 1 ? 1 : static_cast<int32_t>(rows);
  attributes.window.dilation[1] = window.size[1] == 1 ? 1 : static_cast<int32_t>(columns);
  return r.remake(*conv, {TENON_OP_CONV, graph::Attributes(attributes), conv->clamp},
                  {spread->source, input(*conv, 1), input(*conv, 2)}, r.tensor(output(node)));
}

}  // namespace tenon::passes
