#include "core/passes/layout/permutation.hpp"

#include <algorithm>

#include "core/graph/shapes.hpp"

namespace tenon::passes {
namespace {

// Completes an order of the axes longer than 1, so that it gives the shape `wanted` if it can, and
// otherwise leaves the axes of size 1 where they are.
Axes with_unit_axes(const Axes& long_axes, const Shape& shape, const Shape& wanted) {
  const auto arranged = [&](const Shape& pattern) {
    Axes order;
    order.reserve(shape.size());
    auto next_long = long_axes.begin();
    auto next_unit = shape.begin();
    for (const int64_t size : pattern) {
      if (size != 1) {
        order.push_back(*next_long++);
      } else {
        next_unit = std::find(next_unit, shape.end(), 1);
        order.push_back(next_unit++ - shape.begin());
      }
    }
    return order;
  };
  if (wanted.size() == shape.size() &&
      std::ranges::count(wanted, 1) == std::ranges::count(shape, 1)) {
    Axes order = arranged(wanted);
    if (graph::permuted(shape, order) == wanted) return order;
  }
  return arranged(shape);
}

}  // namespace

// Cuts the loops at the boundaries of the axes, which is possible if the sizes divide.
std::optional<Permutation::Loops> Permutation::split(const Loops& loops, const Shape& shape) {
  Loops pieces;
  pieces.reserve(shape.size() + loops.size());
  auto next = loops.begin();
  Loop current = loops.empty() ? Loop{element_count(shape), 1} : *next++;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    for (int64_t rest = shape[axis]; rest > 1;) {
      if (current.size == 1) current = *next++;
      const int64_t size = std::min(rest, current.size);
      if (std::max(rest, current.size) % size != 0) return std::nullopt;
      rest /= size;
      current.size /= size;
      pieces.push_back({size, current.stride * current.size, axis});
    }
  }
  return pieces;
}

std::optional<Permutation> Permutation::transposed(const Shape& shape, const Axes& order) const {
  if (graph::keeps_elements_in_place(shape, order)) return *this;
  const std::optional<Loops> pieces = split(loops_, shape);
  if (!pieces) return std::nullopt;
  Permutation result;
  Loops& loops = result.loops_;
  loops.reserve(pieces->size());
  for (const int64_t axis : order) {
    for (const Loop& piece : *pieces) {
      if (piece.axis != axis) continue;
      if (!loops.empty() && loops.back().stride == piece.size * piece.stride) {
        loops.back() = {loops.back().size * piece.size, piece.stride};
      } else {
        loops.push_back(piece);
      }
    }
  }
  if (loops.size() > TENON_MAX_RANK) return std::nullopt;
  if (loops.size() == 1) loops.clear();
  return result;
}

Axes Permutation::source_order(const Shape& shape, const Shape& source) const {
  std::optional<Loops> pieces = split(loops_, shape);
  if (!pieces) return graph::identity_order(shape.size());
  std::ranges::sort(*pieces, std::greater{}, &Loop::stride);
  Axes long_axes;
  long_axes.reserve(shape.size());
  for (const Loop& piece : *pieces) {
    if (std::ranges::count(long_axes, piece.axis) == 0) long_axes.push_back(piece.axis);
  }
  return with_unit_axes(long_axes, shape, source);
}

Permutation::Steps Permutation::steps(const Shape& source, const Shape& result) const {
  Loops in_source = loops_;
  std::ranges::sort(in_source, std::greater{}, &Loop::stride);

  // Those of the source's axes that loops end within are cut, and the rest stay whole.
  Loops axes = in_source;
  if (const std::optional<Loops> pieces = split(in_source, source)) {
    Loops finer = *pieces;
    for (int axis = 0; axis < std::ssize(source); ++axis) {
      if (source[axis] != 1) continue;
      finer.insert(std::ranges::lower_bound(finer, axis, {}, &Loop::axis), {1, 0, axis});
    }
    if (finer.size() <= TENON_MAX_RANK) axes = finer;
  }

  Shape shape;
  for (const Loop& axis : axes) shape.push_back(axis.size);
  Axes long_axes;
  for (const Loop& loop : loops_) {
    for (int64_t i = 0; i < std::ssize(axes); ++i) {
      if (axes[i].stride >= loop.stride && axes[i].stride < loop.stride * loop.size) {
        long_axes.push_back(i);
      }
    }
  }
  return {shape, with_unit_axes(long_axes, shape, result)};
}

std::optional<Permutation::Steps> Permutation::row_undoing(int64_t length) const {
  if (is_identity()) return std::nullopt;
  int64_t count = 1;
  for (const Loop& loop : loops_) count *= loop.size;
  std::optional<Loops> pieces = split(loops_, {count / length, length});
  if (!pieces) return std::nullopt;
  if (count > length) {
    if (pieces->front().size * length != count || pieces->front().stride != length) {
      return std::nullopt;
    }
    pieces->erase(pieces->begin());
  }
  Steps steps{{}, graph::identity_order(pieces->size())};
  for (const Loop& piece : *pieces) steps.shape.push_back(piece.size);
  std::ranges::sort(steps.order, std::greater{}, [&](int64_t i) { return (*pieces)[i].stride; });
  return steps;
}

std::optional<Shape> reshape_broadcast(const Shape& part, const Shape& whole,
                                       const Shape& reshaped) {
  Shape result = reshaped;
  size_t next = 0;
  // The rest of a run of axes along all of which `part` varies, or along none.
  int64_t run = 1;
  bool varies = false;
  for (int64_t& size : result) {
    if (size == 1) continue;
    for (; next < whole.size(); ++next) {
      if (whole[next] == 1) continue;
      if (run == 1) varies = part[next] != 1;
      if (varies != (part[next] != 1)) break;
      run *= whole[next];
    }
    if (run % size != 0) return std::nullopt;
    run /= size;
    if (!varies) size = 1;
  }
  return result;
}

}  // namespace tenon::passes
