#include "core/runtime/loop_frame.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fmt/core.h>
#include <utility>

namespace tenon {
namespace {

// A tensor of no rows of the given shape, in which a free dimension counts as 0.
Datum empty_stack_of(const Encoding& encoding, std::span<const int64_t> row) {
  if (row.size() >= TENON_MAX_RANK) {
    throw Error(
        fmt::format("a loop cannot stack values of shape {}: too many axes", to_string(row)));
  }
  Datum rows = Datum::tensor(encoding, row);
  ++rows.rank;
  rows.dims[0] = 0;
  for (size_t axis = 0; axis < row.size(); ++axis) {
    rows.dims[axis + 1] = std::max<int64_t>(row[axis], 0);
  }
  return rows;
}

}  // namespace

LoopFrame::LoopFrame(const Instruction& instruction, std::vector<Datum>& stack,
                     std::pmr::memory_resource& memory)
    : instruction_(&instruction),
      loop_(&std::get<Loop>(instruction.step->action)),
      stack_(&stack),
      memory_(&memory),
      base_(stack.size() - instruction.step->inputs.size()),
      scans_(stack.size()) {
  if (const Datum& limit = stack[base_]; limit.kind != Datum::Kind::kAbsent) {
    limit_ = limit.encoding.type == TENON_INT32 ? scalar<int32_t>(limit, "trip limit")
                                                : scalar<int64_t>(limit, "trip limit");
  }
  if (const Datum& condition = stack[base_ + 1]; condition.kind != Datum::Kind::kAbsent) {
    goes_on_ = scalar<bool>(condition, "condition");
  }
  for (const TensorInfo& scanned : loop_->scanned) {
    stack.push_back(empty_stack_of(scanned.encoding, scanned.shape));
  }
}

void LoopFrame::fail(std::string_view fault) const {
  throw Error(fmt::format("{}: {}", instruction_->description(), fault));
}

template <class T>
T LoopFrame::scalar(const Datum& value, std::string_view role) const {
  if (!value.is_tensor() || value.encoding.type != kTypeOf<T> || value.bytes() != sizeof(T)) {
    fail(fmt::format("the {} must be one {}, but is {}", role, type_name(kTypeOf<T>),
                     value.description()));
  }
  // A bool from a file may be any byte.
  using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  return static_cast<T>(*static_cast<const Stored*>(value.data.get()));
}

template <class T>
void LoopFrame::push_scalar(T value) {
  Datum& pushed = stack_->emplace_back(Datum::tensor(kTypeOf<T>, {}));
  pushed.data = borrow(&value);
  copy_elements(pushed, *memory_);
}

bool LoopFrame::begin_trip() {
  if (!goes_on_ || trip_ >= limit_) return false;
  std::vector<Datum>& stack = *stack_;
  push_scalar(trip_);
  push_scalar(true);
  const Function& body = *loop_->body;
  for (size_t input = kLoopControls; input < body.inputs.size(); ++input) {
    stack.push_back(stack[base_ + input]);
    // A constant that changes, such as a counter, would need a new plan for every trip.
    const size_t carried = input - kLoopControls;
    if (std::cmp_less(carried, loop_->carried_count) &&
        body.outputs[kLoopBodyConditions + carried] != body.inputs[input]) {
      stack.back().constant = nullptr;
    }
  }
  return true;
}

void LoopFrame::end_trip() {
  std::vector<Datum>& stack = *stack_;
  auto output = stack.begin() + static_cast<ptrdiff_t>(body_base());
  goes_on_ = scalar<bool>(*output++, "body's condition");
  for (int32_t i = 0; i < loop_->carried_count; ++i) {
    stack[base_ + kLoopControls + i] = std::move(*output++);
  }
  for (size_t i = 0; i < loop_->scanned.size(); ++i) append_row(stack[scans_ + i], *output++);
  stack.resize(body_base());
  ++trip_;
}

void LoopFrame::append_row(Datum& rows, const Datum& row) const {
  if (!row.is_tensor()) fail("a scanned value must be a tensor, but is " + row.description());
  if (trip_ == 0) rows = empty_stack_of(row.encoding, row.shape());
  if (!(row.encoding == rows.encoding) ||
      !std::ranges::equal(row.shape(), rows.shape().subspan(1))) {
    fail(fmt::format("a scanned value must keep its type and shape, but trip {} adds {} to {}",
                     trip_, row.description(), rows.description()));
  }
  const size_t row_bytes = row.bytes();
  const auto count = static_cast<size_t>(trip_);
  rows.dims[0] = trip_ + 1;
  if (row_bytes == 0) return;
  // There is room for a power of two of rows.
  if (count == 0 || std::has_single_bit(count)) {
    auto larger = allocate_elements(std::bit_ceil(count + 1) * row_bytes, *memory_);
    if (count != 0) std::memcpy(larger.get(), rows.data.get(), count * row_bytes);
    rows.data = std::move(larger);
  }
  auto* elements = static_cast<std::byte*>(const_cast<void*>(rows.data.get()));
  std::memcpy(elements + count * row_bytes, row.data.get(), row_bytes);
}

void LoopFrame::finish() {
  std::vector<Datum>& stack = *stack_;
  const size_t carried_count = loop_->carried_count;
  size_t top = base_;
  for (size_t i = 0; i < instruction_->outputs.size(); ++i) {
    if (instruction_->outputs[i] == TENON_ABSENT) continue;
    const size_t source =
        i < carried_count ? base_ + kLoopControls + i : scans_ + i - carried_count;
    stack[top++] = std::move(stack[source]);
  }
  stack.resize(top);
}

}  // namespace tenon
