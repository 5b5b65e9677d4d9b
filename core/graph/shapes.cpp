#include "core/graph/shapes.hpp"

#include <algorithm>

namespace tenon::graph {

Shape with_rank(const Shape& shape, size_t rank) {
  Shape result(rank, 1);
  std::ranges::copy_backward(shape, result.end());
  return result;
}

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = with_rank(a, std::max(a.size(), b.size()));
  auto size = result.end() - std::ssize(b);
  for (const int64_t other : b) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) return std::nullopt;
    ++size;
  }
  return result;
}

Axes identity_order(size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Axes last_two_swapped(size_t rank) {
  Axes order = identity_order(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

Axes inverse(const Axes& order) {
  Axes result(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

Shape permuted(const Shape& values, const Axes& order) {
  Shape result(order.size());
  for (size_t i = 0; i < order.size(); ++i) result[i] = values[order[i]];
  return result;
}

bool keeps_elements_in_place(const Shape& shape, const Axes& order) {
  int64_t previous = -1;
  for (const int64_t axis : order) {
    if (shape[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

Axes order_of(const TenonTranspose& transpose, int rank) {
  return {transpose.order, transpose.order + rank};
}

}  // namespace tenon::graph
