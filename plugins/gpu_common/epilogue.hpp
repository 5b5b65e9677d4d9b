// What a kernel does to each quad of its result before storing it: the node's own clamp or
// rounding, and then the elementwise nodes that follow. It is written as lines of kernel code.
#pragma once

#include <string>
#include <vector>

#include "plugins/gpu_common/lowering.hpp"

namespace tenon::gpu {

class Epilogue {
 public:
  // For a kernel that computes a node's first output as reals, or as centred codes yet to be
  // rounded. Absorbs what it can of the nodes that follow, and places the last one's result.
  static Epilogue of(Lowering& lowering, const Node& node);
  // The same for a kernel that gives exact sums, as the bits of int32s. Each column's bias is
  // added, and its multiplier applied.
  static Epilogue of_exact_sums(Lowering& lowering, const Node& node, const View& bias,
                                const View& multipliers);

  // Defines finish(BIND v, row, column) and p.columns. A column is a coordinate along the output's
  // last axis, and a row counts along all the others.
  void attach(Launch& launch) const;
  // Defines feed(BIND v, row, column), which returns what finish() would store. A launch may have
  // one of each.
  void attach_as_feed(Launch& launch) const;
  // The tensor that it computes.
  const Tensor& tensor() const { return tensor_; }

  // Each adds a step that is nothing but an epilogue.
  static void add_elementwise(Lowering& lowering, const Node& node);
  static void add_copy(Lowering& lowering, const View& from, const View& to,
                       const std::optional<View>& factors = {});

 private:
  explicit Epilogue(Dims dims) : dims_(std::move(dims)) {}

  // Each returns the code of a value.
  std::string number(float value);
  std::string operand(const View& view);
  std::string operand(Lowering& lowering, const Tensor& tensor);
  std::string kind(int value, bool is_common);
  std::string unary(Lowering& lowering, const Node& node, const std::string& x);
  std::string binary(const Node& node, const std::string& a, const std::string& b);
  std::string converted(const Node& node, const std::string& x);
  std::string quantized(const Node& node, const std::string& real);

  void assign(const std::string& value);
  // `current` is the input that `v` holds, if any.
  void apply(Lowering& lowering, const Node& node, const Tensor& current);
  void bound(const Node& node);
  void absorb_followers(Lowering& lowering, const Tensor& first, bool as_rows);
  void follow_kernel(Lowering& lowering, const Node& node);
  static void include_functions(Launch& launch);
  void launch_alone(Lowering& lowering);
  void attach(Launch& launch, const Dims& dims) const;
  // Binds all but the result, under names that start with `prefix`, and returns the code.
  std::string bind(Launch& launch, const Dims& dims, const std::string& prefix) const;

  Dims dims_;
  std::string code_;  // with {0} where a name's prefix goes
  std::vector<float> numbers_;
  std::vector<int> kinds_;
  std::vector<View> operands_;  // each of dims_
  std::vector<View> tables_;
  Tensor tensor_;
  View result_;
  bool calls_functions_ = false;
};

// Adds a step that copies between views of equal dims, unless they are the same.
inline void copy(Lowering& lowering, const View& from, const View& to) {
  if (!from.has_same_elements(to)) Epilogue::add_copy(lowering, from, to);
}

}  // namespace tenon::gpu
