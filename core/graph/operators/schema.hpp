// What the operators' schemas share. A schema is a Builder method: it checks its operands, brings
// them to the types that operators.h allows, works out the result's form and adds the node. It adds
// none that would change nothing, and none that reads an empty tensor.
#pragma once

#include <initializer_list>

#include "core/graph/builder_state.hpp"
#include "core/graph/encodings.hpp"
#include "core/graph/require.hpp"
#include "core/graph/shapes.hpp"

namespace tenon::graph {

using State = Builder::State;

template <class Struct>
Operation operation(TenonOp op, const Struct& attributes, Clamp clamp = {}) {
  return {op, Attributes(attributes), clamp};
}

inline Value emit(State& state, const Operation& operation, std::initializer_list<Value> inputs,
                  Form output) {
  return state.add_node(operation, inputs, {&output, 1});
}

template <size_t N>
std::array<Value, N> emit_all(State& state, const Operation& operation,
                              std::initializer_list<Value> inputs, std::array<Form, N> outputs) {
  std::array<Value, N> values{state.add_node(operation, inputs, outputs)};
  for (size_t i = 1; i < N; ++i) values[i].id = values[i - 1].id + 1;
  return values;
}

// The result's encoding, which by default is x's, and its clamp, with bounds in order.
struct Storage {
  Storage(const Result& result, const GraphTensor& x);

  Encoding encoding;
  Clamp clamp;
};

// As float32 if quantised.
Value real(State& state, Value x);
// As float32 if quantised per axis.
Value movable(State& state, Value x);
// As real(), and refuses plain integers. `role` names the operand.
Value floats(State& state, Value x, std::string_view role);
// Clamped and converted, with one rounding.
Value store(State& state, Value x, const Encoding& encoding, Clamp clamp = {});
// The same bytes under a form of the same size.
Value view(State& state, Value x, const Form& form);
// A constant of one value.
Value filled(State& state, double value, const Form& form);
// An optional operand with a value for each channel, or one for all, as [channels].
Value per_channel(State& state, Value x, int64_t channels, std::string_view role);

}  // namespace tenon::graph
