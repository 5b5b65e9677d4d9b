// RESHAPE, TRANSPOSE, SLICE, CONCAT, PAD and BROADCAST.
#include <algorithm>

#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

// Kernels move only what is plain or has one scale, so codes with more move as plain ones.
Value move_codes(State& state, const Operation& move, Value x, const Form& output) {
  const GraphTensor& in = state.tensor(x);
  if (!is_per_axis(in.encoding)) return emit(state, move, {x}, output);
  const Value plain = view(state, x, {in.type(), in.shape});
  return view(state, emit(state, move, {plain}, {in.type(), output.shape}), output);
}

void require_entries(const Shape& values, const GraphTensor& x, std::string_view role) {
  require(values.size() == x.shape.size(), "{} {} must have one entry for each axis of {}", role,
          values, x);
}

bool is_zero_constant(Builder& builder, Value x) {
  return builder.is_constant(x) && builder.read_reals(x)[0] == 0;
}

}  // namespace

Value Builder::reshape(Value x, Shape shape) {
  const GraphTensor& in = state_->tensor(x);
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    require(std::ranges::count(shape, -1) == 1, "shape {} has more than one free size", shape);
    *free = 1;
    const int64_t known = element_count(shape);
    *free = known > 0 && in.count() % known == 0 ? in.count() / known : -1;
    require(*free >= 0, "cannot reshape {} to {}", in, shape);
  }
  check_shape(shape);
  require(element_count(shape) == in.count(), "cannot reshape {} to {}", in, shape);
  std::optional<Encoding> kept = reshaped_encoding(in, shape);
  if (!kept) return reshape(real(*state_, x), std::move(shape));
  return view(*state_, x, {std::move(*kept), std::move(shape)});
}

Value Builder::reinterpret(Value x, const Encoding& encoding) {
  const GraphTensor& in = state_->tensor(x);
  require(encoding.type != TENON_BOOL || in.type() == TENON_BOOL, "cannot read {} as bool", in);
  Shape shape = in.shape;
  if (bit_width(encoding.type) != bit_width(in.type())) {
    if (shape.empty()) shape.push_back(1);
    const int64_t bits = shape.back() * bit_width(in.type());
    require(bits % bit_width(encoding.type) == 0, "the rows of {} are no whole number of {}", in,
            encoding);
    shape.back() = bits / bit_width(encoding.type);
  }
  return view(*state_, x, {encoding, std::move(shape)});
}

Value Builder::transpose(Value x, const Axes& order) {
  const GraphTensor& in = state_->tensor(x);
  require_entries(order, in, "the order");
  TenonTranspose attributes{};
  uint32_t seen = 0;
  for (int i = 0; i < in.rank(); ++i) {
    attributes.order[i] = checked_axis(order[i], in.rank());
    seen |= 1U << attributes.order[i];
  }
  require(seen + 1 == 1U << in.rank(), "the order {} repeats an axis", order);
  const Axes axes = order_of(attributes, in.rank());
  if (keeps_elements_in_place(in.shape, axes)) return reshape(x, permuted(in.shape, axes));

  const Derivation* origin = in.constant ? in.constant->derivation() : nullptr;
  if (origin != nullptr && origin->operation.op == TENON_OP_TRANSPOSE) {
    const Axes first = order_of(origin->operation.as<TenonTranspose>(), in.rank());
    return transpose(state_->add_constant(origin->inputs[0]), permuted(first, axes));
  }
  return move_codes(*state_, operation(TENON_OP_TRANSPOSE, attributes), x,
                    {transposed_encoding(in, axes), permuted(in.shape, axes)});
}

Value Builder::slice(Value x, const Shape& begin, const Shape& size, const Shape& step) {
  const GraphTensor& in = state_->tensor(x);
  require_entries(begin, in, "the slice's start");
  require_entries(size, in, "the slice's size");
  if (!step.empty()) require_entries(step, in, "the slice's step");
  check_shape(size);
  TenonSlice attributes{};
  bool is_whole = size == in.shape;
  for (int i = 0; i < in.rank(); ++i) {
    require(step.empty() || step[i] != 0, "a slice's step is 0");
    const int64_t first = size[i] == 0 ? 0 : begin[i];
    const int64_t stride = step.empty() || size[i] <= 1 ? 1 : step[i];
    const auto within = [&](int64_t position) { return position >= 0 && position < in.shape[i]; };
    require(size[i] == 0 || (within(first) && stride >= -kMaxDimension && stride <= kMaxDimension &&
                             within(first + (size[i] - 1) * stride)),
            "a slice of {} from {} in steps of {} leaves axis {} of {}", size[i], first, stride, i,
            in);
    attributes.begin[i] = first;
    attributes.step[i] = stride;
    is_whole = is_whole && stride == 1;
  }
  if (is_whole) return x;
  const std::optional<Encoding> kept = sliced_encoding(in, attributes, size);
  if (!kept) return slice(real(*state_, x), begin, size, step);
  return move_codes(*state_, operation(TENON_OP_SLICE, attributes), x, {*kept, size});
}

Value Builder::concat(const Values& inputs, int64_t axis, const std::optional<Encoding>& encoding) {
  require(!inputs.empty(), "there is nothing to concatenate");
  const GraphTensor& first = state_->tensor(inputs[0]);
  const TenonAxis attributes{checked_axis(axis, first.rank())};
  Form output{encoding.value_or(first.encoding), first.shape};
  if (is_per_axis(output.encoding)) output.encoding = TENON_FLOAT32;

  int64_t total = 0;
  Values parts;
  for (const Value x : inputs) {
    const GraphTensor& in = state_->tensor(x);
    if (in.rank() == first.rank()) output.shape[attributes.axis] = in.shape[attributes.axis];
    require(in.shape == output.shape, "{} and {} may differ only along axis {}", first, in,
            attributes.axis);
    total += in.shape[attributes.axis];
    if (in.count() > 0) parts.push_back(convert(x, output.encoding));
  }
  output.shape[attributes.axis] = total;
  const Value y = parts.size() == 1 ? parts[0]
                                    : state_->add_node(operation(TENON_OP_CONCAT, attributes),
                                                       parts, {&output, 1});
  return encoding ? convert(y, *encoding) : y;
}

Value Builder::pad(Value x, const Shape& begin, const Shape& end, TenonPadMode mode, Value value) {
  x = movable(*state_, x);
  const GraphTensor& in = state_->tensor(x);
  require_entries(begin, in, "the leading padding");
  require_entries(end, in, "the trailing padding");
  TenonPad attributes{mode};
  Shape crop_begin(in.rank());
  Shape cropped = in.shape;
  Form output = in;
  for (int i = 0; i < in.rank(); ++i) {
    require(
        std::min(begin[i], end[i]) >= -kMaxDimension && std::max(begin[i], end[i]) <= kMaxDimension,
        "padding of {} and {} is beyond the limit of {}", begin[i], end[i], kMaxDimension);
    attributes.begin[i] = static_cast<int32_t>(std::max<int64_t>(begin[i], 0));
    attributes.end[i] = static_cast<int32_t>(std::max<int64_t>(end[i], 0));
    crop_begin[i] = attributes.begin[i] - begin[i];
    output.shape[i] += begin[i] + end[i];
    cropped[i] = std::max<int64_t>(output.shape[i] - attributes.begin[i] - attributes.end[i], 0);
    require(output.shape[i] >= 0, "padding of {} and {} crops more than axis {} of {} has",
            begin[i], end[i], i, in);
  }
  x = slice(x, crop_begin, cropped);
  if (cropped == output.shape) return x;

  if (mode != TENON_PAD_CONSTANT) value = {};
  if (value) {
    require(element_count(shape(value)) == 1, "the padding value {} must have one element",
            state_->tensor(value));
    value = convert(reshape(value, {}), in.encoding);
    if (is_zero_constant(*this, value)) value = {};
  }
  if (element_count(cropped) == 0) {
    require(mode == TENON_PAD_CONSTANT || output.count() == 0, "{} has no edge to pad with", in);
    return value ? broadcast(value, output.shape) : filled(*state_, 0, output);
  }
  return emit(*state_, operation(TENON_OP_PAD, attributes), {x, value}, std::move(output));
}

Value Builder::broadcast(Value x, const Shape& shape) {
  const GraphTensor& in = state_->tensor(x);
  check_shape(shape);
  require(broadcast_shape(in.shape, shape) == shape, "cannot broadcast {} to {}", in, shape);
  if (in.count() == element_count(shape)) return reshape(x, shape);
  x = reshape(movable(*state_, x), with_rank(in.shape, shape.size()));
  return emit(*state_, {TENON_OP_BROADCAST}, {x}, {encoding(x), shape});
}

}  // namespace tenon
