// Reshaping tensors, and cutting and joining them.
#include <algorithm>
#include <numeric>

#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

std::vector<bool> chosen_axes(const Axes& axes, int rank) {
  std::vector<bool> chosen(rank);
  for (const int64_t axis : axes) chosen[Builder::checked_axis(axis, rank)] = true;
  return chosen;
}

struct Extent {
  int64_t begin;
  int64_t count;
  int64_t step;
};

Extent resolve(const Range& range, int64_t size) {
  require(range.step != 0, "a slice's step must not be zero");
  const bool forward = range.step > 0;
  const int64_t lowest = forward ? 0 : -1;
  const int64_t highest = forward ? size : size - 1;
  const auto bound = [&](const std::optional<int64_t>& given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
  };
  const int64_t begin = bound(range.begin, forward ? lowest : highest);
  const int64_t end = bound(range.end, forward ? highest : lowest);
  const int64_t distance = forward ? end - begin : begin - end;
  if (distance <= 0) return {0, 0, 1};
  const int64_t count = ceil_div(distance, std::abs(std::clamp(range.step, -size, size)));
  return {begin, count, count == 1 ? 1 : range.step};
}

}  // namespace

Value squeeze(Builder& b, Value x, const std::optional<Axes>& axes) {
  const std::vector<bool> chosen = chosen_axes(axes.value_or(Axes{}), b.rank(x));
  Shape shape;
  for (int axis = 0; axis < b.rank(x); ++axis) {
    const int64_t size = b.dim(x, axis);
    require(!chosen[axis] || size == 1, "cannot squeeze axis {}, whose size is {}", axis, size);
    if (axes ? !chosen[axis] : size != 1) shape.push_back(size);
  }
  return b.reshape(x, shape);
}

Value unsqueeze(Builder& b, Value x, const Axes& axes) {
  require(axes.size() <= TENON_MAX_RANK, "cannot add {} axes", axes.size());
  const std::vector<bool> added = chosen_axes(axes, b.rank(x) + static_cast<int>(axes.size()));
  require(std::ranges::count(added, true) == std::ssize(axes), "an axis to add is repeated");
  Shape shape;
  auto next = b.shape(x).begin();
  for (const bool is_added : added) shape.push_back(is_added ? 1 : *next++);
  return b.reshape(x, shape);
}

Value flatten(Builder& b, Value x, int64_t axis) {
  const Shape& shape = b.shape(x);
  const size_t cut = axis == b.rank(x) ? axis : Builder::checked_axis(axis, b.rank(x));
  return b.reshape(x, {size_between(shape, 0, cut), size_between(shape, cut, shape.size())});
}

Value move_axis(Builder& b, Value x, int64_t from, int64_t to) {
  const int rank = b.rank(x);
  const int moved = Builder::checked_axis(from, rank);
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + moved);
  order.insert(order.begin() + Builder::checked_axis(to, rank), moved);
  return b.transpose(x, order);
}

Shape broadcast_shape(const Shape& first, const Shape& second) {
  if (first.size() < second.size()) return broadcast_shape(second, first);
  Shape shape = first;
  auto size = shape.end() - std::ssize(second);
  for (const int64_t other : second) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      fail("shapes {} and {} do not broadcast", to_string(first), to_string(second));
    }
    ++size;
  }
  return shape;
}

Value strided_slice(Builder& b, Value x, std::span<const Range> ranges) {
  const size_t rank = b.rank(x);
  require(ranges.size() <= rank, "cannot slice {} axes of a tensor of rank {}", ranges.size(),
          rank);
  Shape begin(rank, 0);
  Shape size = b.shape(x);
  Shape step(rank, 1);
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    const Extent extent = resolve(ranges[axis], size[axis]);
    begin[axis] = extent.begin;
    size[axis] = extent.count;
    step[axis] = extent.step;
  }
  return b.slice(x, begin, size, step);
}

Value slice_axis(Builder& b, Value x, int64_t axis, int64_t begin, int64_t size) {
  const int cut = Builder::checked_axis(axis, b.rank(x));
  Shape begins(b.rank(x), 0);
  Shape sizes = b.shape(x);
  begins[cut] = begin;
  sizes[cut] = size;
  return b.slice(x, begins, sizes);
}

Value pick(Builder& b, Value x, int64_t axis, int64_t position) {
  return squeeze(b, slice_axis(b, x, axis, position, 1), Axes{axis});
}

Value reverse(Builder& b, Value x, const Axes& axes) {
  std::vector<Range> ranges(b.rank(x));
  for (const int64_t axis : axes) ranges[Builder::checked_axis(axis, b.rank(x))].step = -1;
  return strided_slice(b, x, ranges);
}

Values split(Builder& b, Value x, int64_t axis, const Shape& sizes) {
  require(std::ssize(sizes) <= kMaxPieces, "cannot split into more than {} pieces", kMaxPieces);
  const int64_t total = b.dim(x, axis);
  Values pieces;
  int64_t begin = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > total - begin) break;
    pieces.push_back(slice_axis(b, x, axis, begin, size));
    begin += size;
  }
  if (pieces.size() != sizes.size() || begin != total) {
    fail("pieces of sizes {} do not make up an axis of {}", to_string(sizes), total);
  }
  return pieces;
}

Values unstack(Builder& b, Value x, int64_t axis) {
  require(b.dim(x, axis) <= kMaxPieces, "cannot unstack more than {} pieces", kMaxPieces);
  Values pieces;
  for (int64_t i = 0; i < b.dim(x, axis); ++i) pieces.push_back(pick(b, x, axis, i));
  return pieces;
}

Value stack(Builder& b, const Values& inputs, int64_t axis,
            const std::optional<Encoding>& encoding) {
  Values raised;
  for (const Value x : inputs) raised.push_back(unsqueeze(b, x, {axis}));
  return b.concat(raised, axis, encoding);
}

Value tile(Builder& b, Value x, const Shape& repeats) {
  Shape shape = b.shape(x);
  require(repeats.size() == shape.size(), "tiling a tensor of rank {} takes as many counts, not {}",
          shape.size(), repeats.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] == 1) continue;
    const int64_t outer = size_between(shape, 0, axis);
    const int64_t inner = size_between(shape, axis, shape.size());
    shape[axis] = size_product(shape[axis], repeats[axis]);
    x = b.reshape(b.broadcast(b.reshape(x, {outer, 1, inner}), {outer, repeats[axis], inner}),
                  shape);
  }
  return x;
}

}  // namespace tenon::compose
