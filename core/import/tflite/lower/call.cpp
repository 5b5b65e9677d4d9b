#include "core/import/tflite/lower/call.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace tenon::tflite {
namespace {

bool is_wide(Type type) { return bit_width(type) >= 32; }

void expect_one_element(const Shape& shape, size_t index) {
  if (element_count(shape) != 1) {
    throw Error(fmt::format("input {} must have one element, but its shape is {}", index,
                            to_string(shape)));
  }
}

}  // namespace

Clamp clamp_of(Activation activation) {
  switch (activation) {
    case Activation::kNone: return {};
    case Activation::kRelu: return {.min = 0};
    case Activation::kReluN1To1: return {-1, 1};
    case Activation::kRelu6: return {0, 6};
    default:
      throw Error(fmt::format("the fused activation {} is not supported here",
                              static_cast<int>(activation)));
  }
}

Value codes(Builder& b, Value x) {
  return b.encoding(x).quantization ? b.reinterpret(x, b.type(x)) : x;
}

Value conform(Builder& b, Value x, const Encoding& encoding) {
  const Encoding& given = b.encoding(x);
  if (given == encoding) return x;
  const bool same_codes =
      given.type == encoding.type && (!given.quantization || !encoding.quantization);
  return same_codes ? b.reinterpret(x, encoding) : b.convert(x, encoding);
}

Value Call::declared_input(size_t index) const {
  if (!has(index)) throw Error(fmt::format("input {} is missing", index));
  return inputs_[index];
}

Value Call::input(size_t index) const {
  const Value x = declared_input(index);
  return is_wide(b_.type(x)) ? codes(b_, x) : x;
}

Value Call::input_of_rank(size_t index, int rank) const {
  const Value x = input(index);
  if (b_.rank(x) != rank) {
    throw Error(fmt::format("input {} must have rank {}, but its shape is {}", index, rank,
                            to_string(b_.shape(x))));
  }
  return x;
}

Values Call::inputs() const {
  Values all{input(0)};
  for (size_t i = 1; i < inputs_.size(); ++i) all.push_back(input(i));
  return all;
}

Value Call::real(size_t index) const { return b_.convert(declared_input(index), TENON_FLOAT32); }

Value Call::as_output(size_t index) const { return conform(b_, input(index), output()); }

Value Call::weights(size_t index, Value x) const {
  const Value weights = input(index);
  const Encoding& stored = b_.encoding(weights);
  if (!is_float(b_.type(x))) return weights;
  if (is_float(stored.type)) return b_.convert(weights, b_.type(x));
  // Early converters stored the symmetric int8 weights of float layers under the type uint8.
  const auto is_zero = [](int32_t zero_point) { return zero_point == 0; };
  if (stored.type == TENON_UINT8 && stored.quantization &&
      std::ranges::all_of(stored.quantization->zero_points, is_zero)) {
    return b_.reinterpret(weights, {TENON_INT8, *stored.quantization});
  }
  return weights;
}

Value Call::bias(size_t index) const {
  return has(index) ? b_.reshape(input(index), {-1}) : Value{};
}

Shape Call::integers(size_t index) const {
  Shape values = b_.read_integers(input(index));
  for (const int64_t value : values) {
    if (!std::in_range<int32_t>(value)) {
      throw Error(fmt::format("input {} holds {}, which is out of range", index, value));
    }
  }
  return values;
}

int64_t Call::integer(size_t index) const {
  expect_one_element(b_.shape(declared_input(index)), index);
  return integers(index)[0];
}

std::array<Shape, 2> Call::margins(size_t index) const {
  const Shape amounts = integers(index);
  require(amounts.size() % 2 == 0, "pads and crops must come in pairs");
  std::array<Shape, 2> sides;
  for (size_t i = 0; i < amounts.size(); ++i) {
    require(amounts[i] >= 0, "pads and crops must not be negative");
    sides[i % 2].push_back(amounts[i]);
  }
  return sides;
}

float Call::number(size_t index) const {
  expect_one_element(b_.shape(declared_input(index)), index);
  return static_cast<float>(b_.read_reals(input(index))[0]);
}

const Encoding& Call::declared_output(size_t index) const {
  if (index >= output_count()) throw Error(fmt::format("output {} is missing", index));
  return op_.outputs[index];
}

Encoding Call::output() const {
  const Encoding& declared = declared_output();
  return is_wide(declared.type) ? Encoding(declared.type) : declared;
}

Result Call::result() const { return {output(), clamp_of(options().activation)}; }

void Call::update_state(size_t index, Value next) {
  const Value state = declared_input(index);
  inputs_[index] = b_.convert(b_.reshape(next, b_.shape(state)), b_.encoding(state));
}

Values lower(Builder& b, const Operator& op, Values& inputs) {
  Call call(b, op, inputs);
  Values results = op.kind->lowering(b, call);
  const bool has_extra = op.kind->role == Role::kPadded || op.kind->role == Role::kArgMaxPool;
  const size_t output_count = results.size() - (has_extra ? 1 : 0);
  if (output_count != op.outputs.size()) {
    throw Error(fmt::format("the operator gives {} outputs, but {} are declared", output_count,
                            op.outputs.size()));
  }
  for (size_t i = 0; i < output_count; ++i) results[i] = conform(b, results[i], op.outputs[i]);
  return results;
}

}  // namespace tenon::tflite
