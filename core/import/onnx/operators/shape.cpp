// Operators that ask for shapes, make tensors from them, or move elements in a fixed pattern.
#include <algorithm>
#include <numeric>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

Shape required(const Call& c, size_t input, std::string_view attribute) {
  std::optional<Shape> given = c.read_integers(input, attribute);
  require(given.has_value(), "'{}' is missing", attribute);
  return *std::move(given);
}

// The axes that `count` arguments apply to, in range and distinct. By default, the first ones.
Axes axes_for(size_t count, const std::optional<Axes>& given, int rank) {
  Axes axes = given.value_or(Axes(count));
  if (!given) std::iota(axes.begin(), axes.end(), 0);
  require(axes.size() == count, "it has {} axes, but arguments for {}", axes.size(), count);
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = Builder::checked_axis(axis, rank);
    require(!seen[axis], "axis {} is repeated", axis);
    seen[axis] = true;
  }
  return axes;
}

Values identity(Builder& /*b*/, const Call& c) { return {c[0]}; }

Values shape_of(Builder& b, const Call& c) {
  const Shape& shape = b.shape(c[0]);
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t begin = bound(c->integer("start", 0));
  const int64_t end = std::max(begin, bound(c->integer("end", rank)));
  return {integers(b, {shape.begin() + begin, shape.begin() + end})};
}

Values size_of(Builder& b, const Call& c) {
  return {b.constant(Shape{element_count(b.shape(c[0]))}, {})};
}

Values constant_of_shape(Builder& b, const Call& c) {
  const Shape shape = b.read_integers(c[0]);
  if (!c->has("value")) return {fill(b, shape, 0, TENON_FLOAT32)};
  const std::unique_ptr<Constant>& value = c->attribute("value").tensor;
  require(value != nullptr, "attribute 'value' must be a tensor");
  return {b.broadcast(b.reshape(value->build(b), Shape(shape.size(), 1)), shape)};
}

Values range_of(Builder& b, const Call& c) { return {range(b, c[0], c[1], c[2])}; }

// For each element of x's last two axes, its column less its row.
Value diagonal_numbers(Builder& b, Value x) {
  return sub(b, iota(b, b.dim(x, -1), 1, 2), iota(b, b.dim(x, -2), 0, 2));
}

Values eye_like(Builder& b, const Call& c) {
  require_rank(b.shape(c[0]), 2, "the input");
  const Value on = equal(b, diagonal_numbers(b, c[0]), integers(b, {c->integer("k", 0)}));
  return {b.convert(on, c->type("dtype", b.type(c[0])))};
}

Values triangle(Builder& b, const Call& c) {
  const Value diagonals = diagonal_numbers(b, c[0]);
  const Value k = c.optional(1) ? b.reshape(c[1], {}) : b.scalar(0, TENON_INT64);
  const Value dropped = c->flag("upper", true) ? less(b, diagonals, k) : less(b, k, diagonals);
  return {select(b, dropped, 0, c[0])};
}

Values reshape(Builder& b, const Call& c) {
  Shape shape = b.read_integers(c[1]);
  if (!c->flag("allowzero")) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 0) shape[axis] = b.dim(c[0], axis);
    }
  }
  return {b.reshape(c[0], shape)};
}

Values flatten_op(Builder& b, const Call& c) { return {flatten(b, c[0], c->integer("axis", 1))}; }

Values squeeze_op(Builder& b, const Call& c) {
  const Axes axes = c.read_integers(1, "axes").value_or(Axes{});
  return {axes.empty() ? squeeze(b, c[0]) : squeeze(b, c[0], axes)};
}

Values unsqueeze_op(Builder& b, const Call& c) {
  return {unsqueeze(b, c[0], required(c, 1, "axes"))};
}

Values transpose(Builder& b, const Call& c) {
  Axes reversed(b.rank(c[0]));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return {b.transpose(c[0], c->integers("perm", reversed))};
}

Values expand(Builder& b, const Call& c) {
  const Shape shape = broadcast_shape(b.shape(c[0]), b.read_integers(c[1]));
  const Shape raised = broadcast_shape(b.shape(c[0]), Shape(shape.size(), 1));
  return {b.broadcast(b.reshape(c[0], raised), shape)};
}

Values tile_op(Builder& b, const Call& c) { return {tile(b, c[0], b.read_integers(c[1]))}; }

Values concat(Builder& b, const Call& c) {
  for (const Value x : c.inputs()) {
    require(b.type(x) == b.type(c[0]), "it joins {} and {}", type_name(b.type(c[0])),
            type_name(b.type(x)));
  }
  return {b.concat(c.inputs(), c->integer("axis"))};
}

Values split_op(Builder& b, const Call& c) {
  const int64_t axis = c->integer("axis", 0);
  Shape sizes = c.read_integers(1, "split").value_or(Shape{});
  if (sizes.empty()) {
    const auto count = static_cast<int64_t>(c.output_count());
    require(count > 0 && c->integer("num_outputs", count) == count,
            "'num_outputs' must be its number of outputs");
    int64_t left = b.dim(c[0], axis);
    const int64_t piece = c.opset() < 18 ? exact_quotient(left, count) : ceil_div(left, count);
    for (int64_t i = 0; i < count; ++i) left -= sizes.emplace_back(std::min(piece, left));
  }
  return split(b, c[0], axis, sizes);
}

Values slice(Builder& b, const Call& c) {
  const Shape begins = required(c, 1, "starts");
  const Shape ends = required(c, 2, "ends");
  const Axes axes = axes_for(begins.size(), c.read_integers(3, "axes"), b.rank(c[0]));
  const Shape steps = c.read_integers(4).value_or(Shape(axes.size(), 1));
  require(ends.size() == axes.size() && steps.size() == axes.size(),
          "its starts, ends and steps differ in number");
  std::vector<Range> ranges(b.rank(c[0]));
  for (size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python's, a backward slice that starts before the first element still takes it.
    ranges[axes[i]] = {std::max(begins[i], -b.dim(c[0], axes[i])), ends[i], steps[i]};
  }
  return {strided_slice(b, c[0], ranges)};
}

Values pad(Builder& b, const Call& c) {
  const int rank = b.rank(c[0]);
  const Shape amounts = required(c, 1, "pads");
  const std::optional<Axes> given = c.read_integers(3);
  const Axes axes = axes_for(given ? given->size() : rank, given, rank);
  require(amounts.size() == 2 * axes.size(), "it takes {} pads, not {}", 2 * axes.size(),
          amounts.size());
  Shape begin(rank, 0);
  Shape end(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    begin[axes[i]] = amounts[i];
    end[axes[i]] = amounts[axes.size() + i];
  }
  const auto mode = c->choice<TenonPadMode>("mode", {{"constant", TENON_PAD_CONSTANT},
                                                     {"edge", TENON_PAD_EDGE},
                                                     {"reflect", TENON_PAD_REFLECT},
                                                     {"symmetric", TENON_PAD_SYMMETRIC},
                                                     {"wrap", TENON_PAD_WRAP}});
  Value value = c->has("value") ? b.scalar(c->real("value"), b.type(c[0])) : c.optional(2);
  if (mode != TENON_PAD_CONSTANT) value = {};
  return {b.pad(c[0], begin, end, mode, value)};
}

Values center_crop_pad(Builder& b, const Call& c) {
  const int rank = b.rank(c[0]);
  const Shape sizes = b.read_integers(c[1]);
  const Axes axes = axes_for(sizes.size(), c.read_integers(2, "axes"), rank);
  Shape begin(rank, 0);
  Shape end(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] >= 0, "cannot crop to a size of {}", sizes[i]);
    const int64_t growth = sizes[i] - b.dim(c[0], axes[i]);
    begin[axes[i]] = growth / 2;
    end[axes[i]] = growth - growth / 2;
  }
  return {b.pad(c[0], begin, end)};
}

template <Value (*kMove)(Builder&, Value, int64_t, BlockOrder)>
Values block_op(Builder& b, const Call& c) {
  const auto order = c->choice<BlockOrder>(
      "mode", {{"DCR", BlockOrder::kBlockMajor}, {"CRD", BlockOrder::kChannelMajor}});
  return {channels_first(b, kMove(b, channels_last(b, c[0]), c->integer("blocksize"), order))};
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", 18, 2, center_crop_pad, "axes"},
    {"Concat", 4, kVariadic, concat, "axis"},
    {"ConstantOfShape", 9, 1, constant_of_shape, "value"},
    {"DepthToSpace", 1, 1, block_op<depth_to_space>, "blocksize mode"},
    {"Expand", 8, 2, expand},
    {"EyeLike", 9, 1, eye_like, "dtype k"},
    {"Flatten", 1, 1, flatten_op, "axis"},
    {"Identity", 1, 1, identity},
    {"Pad", 2, 4, pad, "mode pads value"},
    {"Range", 11, 3, range_of, "stash_type"},
    {"Reshape", 5, 2, reshape, "allowzero"},
    {"Shape", 1, 1, shape_of, "start end"},
    {"Size", 1, 1, size_of},
    {"Slice", 1, 5, slice, "starts ends axes"},
    {"SpaceToDepth", 1, 1, block_op<space_to_depth>, "blocksize mode"},
    {"Split", 2, 2, split_op, "axis split num_outputs"},
    {"Squeeze", 1, 2, squeeze_op, "axes"},
    {"Tile", 6, 2, tile_op},
    {"Transpose", 1, 1, transpose, "perm"},
    {"Trilu", 14, 2, triangle, "upper"},
    {"Unsqueeze", 1, 2, unsqueeze_op, "axes"},
};

}  // namespace

Family shape_operators() { return kOperators; }

}  // namespace tenon::onnx
