// Reading and writing rectangular parts of a tensor. Where only the position of a part depends on
// a run's data, it stays data, so that one plan serves every position.
#include <algorithm>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

// start, start + 1... as int64.
Value positions_from(Builder& b, Value start, int64_t count) {
  return compose::add(b, b.convert(start, TENON_INT64), compose::iota(b, count));
}

// Python's indexing of one axis, with TFLite's masks applied.
compose::Range range_at(const Options& options, int position, int64_t begin, int64_t end,
                        int64_t step, int64_t size) {
  const auto masked = [position](int32_t mask) { return ((mask >> position) & 1) != 0; };
  if (masked(options.shrink_axis_mask)) {
    if (masked(options.begin_mask)) begin = 0;
    require(begin >= -size && begin < size, "a single index is outside its axis");
    begin += begin < 0 ? size : 0;
    return {begin, begin + 1};
  }
  compose::Range range{begin, end, step};
  if (options.end_is_offset) {
    require(begin >= 0 && begin <= size && end >= -size && end <= size,
            "a begin or an offset is outside its axis");
    range.end = begin + end < 0 ? -size - 1 : begin + end;  // a negative end counts from the back
  }
  if (masked(options.begin_mask)) range.begin.reset();
  if (masked(options.end_mask)) range.end.reset();
  return range;
}

}  // namespace

Values slice(Builder& b, Call& op) {
  Value x = op.input(0);
  const Value starts = op.input_of_rank(1, 1);
  Shape sizes = op.integers(2);
  require(b.dim(starts, 0) == b.rank(x) && std::ssize(sizes) == b.rank(x),
          "it needs a begin and a size for each axis");

  if (!b.is_constant(starts) && std::ranges::count(sizes, -1) == 0) {
    for (int axis = 0; axis < std::ssize(sizes); ++axis) {
      require(sizes[axis] >= 0 && sizes[axis] <= b.dim(x, axis), "a size is outside its axis");
      if (sizes[axis] == b.dim(x, axis)) continue;
      x = b.gather(x, positions_from(b, compose::pick(b, starts, 0, axis), sizes[axis]), axis);
    }
    return {x};
  }
  const Shape begin = op.integers(1);
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == -1) sizes[axis] = b.dim(x, axis) - begin[axis];
  }
  return {b.slice(x, begin, sizes)};
}

Values strided_slice(Builder& b, Call& op) {
  const Options& options = op.options();
  const Value x = op.input(0);
  const Shape begin = b.read_integers(op.input(1));
  const Shape end = b.read_integers(op.input(2));
  const Shape step = op.integers(3);
  const int count = static_cast<int>(begin.size());
  require(begin.size() < 32 && end.size() == begin.size() && step.size() == begin.size(),
          "begins, ends and strides must be equally many, and fewer than 32");

  const auto is_ellipsis = [&](int i) { return ((options.ellipsis_mask >> i) & 1) != 0; };
  const auto is_new_axis = [&](int i) { return ((options.new_axis_mask >> i) & 1) != 0; };
  int unnamed_axes = b.rank(x);
  for (int i = 0; i < count; ++i) unnamed_axes -= is_ellipsis(i) || is_new_axis(i) ? 0 : 1;
  require(unnamed_axes >= 0, "there are more indices than axes");

  constexpr int kNewAxis = -1;
  std::vector<compose::Range> ranges;
  std::vector<int> result_axes;
  const auto keep_unnamed_axes = [&] {
    for (; unnamed_axes > 0; --unnamed_axes) {
      result_axes.push_back(static_cast<int>(ranges.size()));
      ranges.emplace_back();
    }
  };
  for (int i = 0; i < count; ++i) {
    const int axis = static_cast<int>(ranges.size());
    if (is_ellipsis(i)) {
      keep_unnamed_axes();
    } else if (is_new_axis(i)) {
      result_axes.push_back(kNewAxis);
    } else {
      ranges.push_back(range_at(options, i, begin[i], end[i], step[i], b.dim(x, axis)));
      if (((options.shrink_axis_mask >> i) & 1) == 0) result_axes.push_back(axis);
    }
  }
  keep_unnamed_axes();

  const Value part = compose::strided_slice(b, x, ranges);
  Shape shape;
  for (const int axis : result_axes) shape.push_back(axis == kNewAxis ? 1 : b.dim(part, axis));
  return {b.reshape(part, shape)};
}

// Starts are clamped so that the update fits. Trailing axes that it spans need no index.
Values dynamic_update_slice(Builder& b, Call& op) {
  const Value x = op.as_output(0);
  const Value update = conform(b, op.input_of_rank(1, b.rank(x)), op.output());
  const Value starts = op.input_of_rank(2, 1);
  int depth = b.rank(x);
  while (depth > 0 && b.dim(update, depth - 1) == b.dim(x, depth - 1)) --depth;
  if (depth == 0) return {update};

  const Shape grid(b.shape(update).begin(), b.shape(update).begin() + depth);
  Values coordinates;
  for (int axis = 0; axis < depth; ++axis) {
    const int64_t last_start = b.dim(x, axis) - grid[axis];
    require(last_start >= 0, "the update must not be larger than the tensor");
    const Value start = compose::min(b, compose::max(b, compose::pick(b, starts, 0, axis), 0.0),
                                     static_cast<double>(last_start));
    Shape along_axis(depth, 1);
    along_axis[axis] = grid[axis];
    coordinates.push_back(
        b.broadcast(b.reshape(positions_from(b, start, grid[axis]), along_axis), grid));
  }
  return {b.scatter_nd(x, compose::stack(b, coordinates, -1), update)};
}

}  // namespace tenon::tflite::lowerings
