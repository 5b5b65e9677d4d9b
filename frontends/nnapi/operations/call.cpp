#include "frontends/nnapi/operations/call.hpp"

#include <algorithm>
#include <fmt/core.h>

#include <tenon/compose.hpp>

namespace tenon::nnapi {
namespace {

void expect_shape(const Shape& given, const Shape& wanted, size_t index) {
  const auto fits = [](int64_t size, int64_t rule) {
    return rule == kFreeDimension || rule == size;
  };
  if (!std::ranges::equal(given, wanted, fits)) {
    throw Error(fmt::format("input {} must have shape {}, not {}", index, to_string(wanted),
                            to_string(given)));
  }
}

}  // namespace

bool Call::has(size_t index) const {
  return index < inputs_.size() && inputs_[index] && element_count(b_.shape(inputs_[index])) != 0;
}

Value Call::input(size_t index) const {
  if (index >= inputs_.size() || !inputs_[index]) {
    throw Error(fmt::format("input {} is omitted", index));
  }
  return inputs_[index];
}

Values Call::inputs(size_t first, size_t count) const {
  Values values;
  for (size_t i = first; i < first + count; ++i) values.push_back(input(i));
  return values;
}

Values Call::optional_inputs(size_t first, size_t count) const {
  Values values;
  for (size_t i = first; i < first + count; ++i) values.push_back(has(i) ? inputs_[i] : Value{});
  return values;
}

Value Call::real(size_t index, const Shape& shape) const {
  expect_shape(b_.shape(input(index)), shape, index);
  return b_.convert(input(index), TENON_FLOAT32);
}

int32_t Call::integer(size_t index) const {
  expect_shape(b_.shape(input(index)), {}, index);
  return static_cast<int32_t>(b_.read_reals(input(index))[0]);
}

float Call::number(size_t index) const {
  expect_shape(b_.shape(input(index)), {}, index);
  return static_cast<float>(b_.read_reals(input(index))[0]);
}

bool Call::flag(size_t index) const { return index < inputs_.size() && integer(index) != 0; }

tflite::Activation Call::activation(size_t index) const {
  const int32_t code = integer(index);
  if (code < 0 || code > 6 || code == 5) throw Error("there is no such activation");
  return static_cast<tflite::Activation>(code);
}

Value Call::image(size_t index, size_t layout) const {
  expect_shape(b_.shape(input(index)), Shape(4, kFreeDimension), index);
  return flag(layout) ? compose::channels_last(b_, input(index)) : input(index);
}

Value Call::in_layout(Value image, size_t layout) const {
  return flag(layout) ? compose::channels_first(b_, image) : image;
}

const OperandType& Call::output(size_t index) const {
  return graph_.operands[operation_.outputs[index]].type;
}

Values Call::builtin(Values inputs, const tflite::Options& options) const {
  tflite::Operator op{&tflite::operator_kind(operation_.kind->builtin), options};
  for (size_t i = 0; i < output_count(); ++i) op.outputs.push_back(output(i).encoding);
  return tflite::lower(b_, op, inputs);
}

Values Call::recurrent_builtin(Values& inputs, const tflite::Options& options, size_t count) const {
  return tflite::lower(b_,
                       {&tflite::operator_kind(operation_.kind->builtin), options,
                        std::vector(count, output().encoding)},
                       inputs);
}

Values lower(Builder& b, const Graph& graph, const Operation& operation, const Values& inputs) {
  if (operation.kind->lowering == nullptr) throw Error("Tenon does not support this operation");
  Call call(b, graph, operation, inputs);
  return operation.kind->lowering(b, call);
}

}  // namespace tenon::nnapi
