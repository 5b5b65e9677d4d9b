#pragma once

#include <tenon/tflite.hpp>

#include "frontends/nnapi/graph.hpp"
#include "frontends/nnapi/operations/table.hpp"

namespace tenon::nnapi {

// One operation applied to its inputs, as its lowering sees it. Asking for an input that is omitted
// throws.
class Call {
 public:
  Call(Builder& b, const Graph& graph, const Operation& operation, const Values& inputs)
      : b_(b), graph_(graph), operation_(operation), inputs_(inputs) {}

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return operation_.outputs.size(); }
  Kind kind(size_t index) const { return graph_.operands[operation_.inputs[index]].type.kind; }

  // Whether an optional input is there. One that an execution omits arrives empty.
  bool has(size_t index) const;
  Value input(size_t index) const;
  Values inputs(size_t first, size_t count) const;
  // Those that are omitted are absent.
  Values optional_inputs(size_t first, size_t count) const;
  // As float32. Throws unless it has this shape, in which kFreeDimension stands for any size.
  Value real(size_t index, const Shape& shape) const;

  // A scalar's value. A flag past the last input is false.
  int32_t integer(size_t index) const;
  float number(size_t index) const;
  bool flag(size_t index) const;
  // A fused activation's code.
  tflite::Activation activation(size_t index) const;

  // An input of rank 4 with its channels last, and a result back in the input's layout. The flag at
  // `layout` says whether that has them first.
  Value image(size_t index, size_t layout) const;
  Value in_layout(Value image, size_t layout) const;

  const OperandType& output(size_t index = 0) const;
  // The first output's encoding.
  Result result() const { return {output().encoding}; }

  // The table's TFLite operator, with the operation's outputs.
  Values builtin(Values inputs, const tflite::Options& options = {}) const;
  // With `count` outputs like the first. It replaces the inputs that hold its state.
  Values recurrent_builtin(Values& inputs, const tflite::Options& options, size_t count = 1) const;

 private:
  Builder& b_;
  const Graph& graph_;
  const Operation& operation_;
  const Values& inputs_;
};

// Gives the outputs, then any extra value of the operation's role.
Values lower(Builder& b, const Graph& graph, const Operation& operation, const Values& inputs);

}  // namespace tenon::nnapi
