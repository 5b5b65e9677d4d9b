// Sequences, which are the Builder's lists, and optional values, which are present or absent.
#include <algorithm>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

// Reads a position in the sequence that is input 0. Only an insertion may be at its end.
int64_t position(Builder& b, const Call& c, size_t input, bool inserting) {
  const int64_t size = std::ssize(b.items(c[0]));
  const int64_t last = inserting ? size : size - 1;
  const int64_t given = c.read_integer(input, last);
  require(given >= -size && given <= last, "position {} is outside a sequence of {}", given, size);
  return given < 0 ? given + size : given;
}

Values empty(Builder& b, const Call& /*c*/) { return {b.list({})}; }

Values construct(Builder& b, const Call& c) { return {b.list(c.inputs())}; }

Values length(Builder& b, const Call& c) {
  return {b.constant(Shape{std::ssize(b.items(c[0]))}, {})};
}

Values at(Builder& b, const Call& c) { return {b.items(c[0])[position(b, c, 1, false)]}; }

Values insert(Builder& b, const Call& c) {
  Values items = b.items(c[0]);
  items.insert(items.begin() + position(b, c, 2, true), c[1]);
  return {b.list(std::move(items))};
}

Values erase(Builder& b, const Call& c) {
  Values items = b.items(c[0]);
  items.erase(items.begin() + position(b, c, 1, false));
  return {b.list(std::move(items))};
}

Values from_split(Builder& b, const Call& c) {
  const int64_t axis = c->integer("axis", 0);
  if (!c.optional(1) && !c->flag("keepdims", true)) return {b.list(unstack(b, c[0], axis))};
  if (c.optional(1) && b.rank(c[1]) > 0)
    return {b.list(split(b, c[0], axis, b.read_integers(c[1])))};
  const int64_t piece = c.read_integer(1, 1);
  const int64_t size = b.dim(c[0], axis);
  require(piece > 0 && size / piece < kMaxPieces, "cannot split {} into pieces of {}", size, piece);
  Shape sizes(size / piece, piece);
  if (size % piece != 0) sizes.push_back(size % piece);
  return {b.list(split(b, c[0], axis, sizes))};
}

Values concatenate(Builder& b, const Call& c) {
  const Values& items = b.items(c[0]);
  const int64_t axis = c->integer("axis");
  return {c->flag("new_axis") ? stack(b, items, axis) : b.concat(items, axis)};
}

Values unchanged(Builder& /*b*/, const Call& c) {
  require(static_cast<bool>(c.optional(0)), "an empty optional value is not supported");
  return {c[0]};
}

Values is_present(Builder& b, const Call& c) {
  return {b.scalar(c.optional(0) ? 1 : 0, TENON_BOOL)};
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", 11, 1, concatenate, "axis new_axis"},
    {"Optional", 15, 1, unchanged, "type"},
    {"OptionalGetElement", 15, 1, unchanged},
    {"OptionalHasElement", 15, 1, is_present},
    {"SequenceAt", 11, 2, at},
    {"SequenceConstruct", 11, kVariadic, construct},
    {"SequenceEmpty", 11, 0, empty, "dtype"},
    {"SequenceErase", 11, 2, erase},
    {"SequenceInsert", 11, 3, insert},
    {"SequenceLength", 11, 1, length},
    {"SplitToSequence", 11, 2, from_split, "axis keepdims"},
};

}  // namespace

Family sequence_operators() { return kOperators; }

}  // namespace tenon::onnx
