// Arithmetic on checked shapes, and on orders of axes. As in TenonTranspose, axis i of the result
// is axis order[i] of the source.
#pragma once

#include <functional>
#include <numeric>

#include "core/graph/graph.hpp"

namespace tenon::graph {

inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

// The product of axes [first, last).
inline int64_t extent(const Shape& shape, int first, int last) {
  return std::accumulate(shape.begin() + first, shape.begin() + last, int64_t{1},
                         std::multiplies{});
}

// With leading axes of size 1.
Shape with_rank(const Shape& shape, size_t rank);
// By numpy's rules, if they allow it.
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);

Axes identity_order(size_t rank);
Axes last_two_swapped(size_t rank);
Axes inverse(const Axes& order);
// Also composes orders: transposing by `a` and then `b` is transposing by permuted(a, b).
Shape permuted(const Shape& values, const Axes& order);
// Whether the order moves only axes of size 1, and so no element.
bool keeps_elements_in_place(const Shape& shape, const Axes& order);
Axes order_of(const TenonTranspose& transpose, int rank);

}  // namespace tenon::graph
