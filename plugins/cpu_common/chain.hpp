// A chain is the run of elementwise nodes that follows a stage's own arithmetic, as epilogue steps.
// Its outlet then tells the stage's kernel where each pixel and its operands are.
#pragma once

#include <vector>

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

// The steps that a kernel has; see StepKind.
enum class Repertoire : uint8_t { kFloat, kBroadcastFloat, kCodes, kAll };

// A map that is broadcast over the result.
struct Operand {
  Map map;
  // The result's rows are images of `image_rows`; the operand may vary along each of these.
  int64_t image_rows = 1;
  bool by_image = true;
  bool by_row = true;
  bool by_column = true;

  int64_t row(int64_t y) const {
    if (by_image && by_row) return y;
    return by_row ? y % image_rows : by_image ? y / image_rows : 0;
  }
  bool is_whole(const Extent& result) const { return static_cast<const Extent&>(map) == result; }
};

struct Link {
  Step step;
  std::vector<float> values;  // one per channel, or a lookup table
};

class Chain {
 public:
  // The lanes hold a tensor's stored values.
  explicit Chain(const Tensor& tensor);
  // The lanes hold a node's result, before its clamp and any rounding.
  explicit Chain(const Node& node);

  // Throws a Refusal unless append() can take the node.
  static void check(const Node& node);
  // A tensor's map as the lanes must load it: int32 stays bits.
  static Map as_lanes(Map map);
  // Applies an elementwise node that reads result(), which the lanes hold in the node's shape.
  void append(Lowering& lowering, const Node& node);
  // Absorbs the nodes that follow, as far as the kernel has their steps and nothing else reads
  // between them.
  void extend(Lowering& lowering, Repertoire repertoire);
  // These two go ahead of the node's own clamp.
  void scale_first(float factor);
  void multiply_first(const Operand& factors);

  // Makes the lanes whole codes, if the result is codes.
  void settle();

  // The tensor that the lanes hold at first.
  const Tensor& origin() const { return origin_; }
  const Tensor& result() const { return result_; }
  const std::vector<Link>& links() const { return links_; }
  const std::vector<Operand>& operands() const { return operands_; }
  // The codes that the result may take, if it is an integer.
  const numerics::Codes& codes() const { return codes_; }

 private:
  bool fits(const Lowering& lowering, const Node& node, Repertoire repertoire) const;
  Tensor other_input(const Node& node) const;
  void push(Step step, std::vector<float> values = {});
  void scale(float factor);
  void divide(float divisor);
  void conclude(const Node& node);
  void append_unary(const Node& node);
  void append_convert(const Node& node);
  void append_select(Lowering& lowering, const Node& node);
  void append_binary(Lowering& lowering, const Node& node);
  Link binary_link(Lowering& lowering, const Node& node, float factor);

  Tensor origin_;
  Tensor result_;
  numerics::Codes codes_;
  bool settled_ = true;  // the lanes are whole codes, or floats
  std::vector<Link> links_;
  std::vector<Operand> operands_;
};

}  // namespace tenon::cpu
