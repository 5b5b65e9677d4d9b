#pragma once

#include <array>

#include <tenon/tflite.hpp>

namespace tenon::tflite {

// One operator applied to its inputs, as its lowering sees it. Asking for an input or output that
// is not there throws.
//
// Only QUANTIZE and the recurrent layers heed the scale of a 32-bit or 64-bit integer, so such
// tensors appear as plain here, except through declared_input(), declared_output() and real().
class Call {
 public:
  Call(Builder& b, const Operator& op, Values& inputs) : b_(b), op_(op), inputs_(inputs) {}

  const Options& options() const { return op_.options; }
  size_t output_count() const { return op_.outputs.size(); }

  bool has(size_t index) const { return index < inputs_.size() && inputs_[index]; }
  Value declared_input(size_t index) const;
  Value input(size_t index) const;
  Value input_of_rank(size_t index, int rank) const;
  Values inputs() const;
  // As float32.
  Value real(size_t index) const;
  // In the first output's encoding.
  Value as_output(size_t index) const;
  // Weights to multiply `x` by.
  Value weights(size_t index, Value x) const;
  // Of rank 1, or absent.
  Value bias(size_t index) const;

  // An input's elements, which must be within the range of int32.
  Shape integers(size_t index) const;
  int64_t integer(size_t index) const;
  // From [axes, 2]: the amounts before each axis, and those after.
  std::array<Shape, 2> margins(size_t index) const;
  float number(size_t index) const;

  const Encoding& declared_output(size_t index = 0) const;
  Encoding output() const;
  // The first output's encoding, and the fused activation.
  Result result() const;

  void update_state(size_t index, Value next);

 private:
  Builder& b_;
  const Operator& op_;
  Values& inputs_;
};

// Throws `rule` as an Error unless it holds.
inline void require(bool holds, const char* rule) {
  if (!holds) throw Error(rule);
}

// x's codes as plain integers.
Value codes(Builder& b, Value x);

}  // namespace tenon::tflite
