// The net effect on a tensor's elements of any chain of reshapes and transposes.
#pragma once

#include <optional>
#include <vector>

#include <tenon/builder.hpp>

namespace tenon::passes {

// Nested loops that visit a source's elements in the order of the result's. Loops that continue one
// another are merged, so a chain that puts every element back leaves none.
class Permutation {
 public:
  // One reshape and one transpose that have the effect.
  struct Steps {
    Shape shape;
    Axes order;
  };

  bool is_identity() const { return loops_.empty(); }
  // Whether each run of `length` elements of the source stays whole.
  bool keeps_rows(int64_t length) const {
    return is_identity() || (loops_.back().stride == 1 && loops_.back().size % length == 0);
  }

  // After the result, taken as `shape`, is transposed. Nothing if one transpose cannot do both.
  std::optional<Permutation> transposed(const Shape& shape, const Axes& order) const;

  // The axes of the result, taken as `shape`, as the source has them from outermost to innermost.
  Axes source_order(const Shape& shape, const Shape& source) const;

  // Keeps the source's own axes where it can, and gives `result` directly if it can.
  Steps steps(const Shape& source, const Shape& result) const;

  // If elements move only within rows of `length`, alike in each: the steps that put one row of the
  // result back in the source's order.
  std::optional<Steps> row_undoing(int64_t length) const;

 private:
  struct Loop {
    int64_t size;
    int64_t stride;
    int axis = 0;  // after split(): which axis it is part of
  };
  using Loops = std::vector<Loop>;

  static std::optional<Loops> split(const Loops& loops, const Shape& shape);

  Loops loops_;
};

// The shape under which `part`, which broadcasts to `whole`, broadcasts alike to `whole` reshaped.
std::optional<Shape> reshape_broadcast(const Shape& part, const Shape& whole,
                                       const Shape& reshaped);

}  // namespace tenon::passes
