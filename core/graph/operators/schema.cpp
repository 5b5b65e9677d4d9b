#include "core/graph/operators/schema.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::graph {

Storage::Storage(const Result& result, const GraphTensor& x)
    : encoding(result.encoding.value_or(x.encoding)),
      clamp{std::min(result.clamp.min, result.clamp.max), result.clamp.max} {
  require(!std::isnan(result.clamp.min) && !std::isnan(result.clamp.max), "a clamp's bound is NaN");
}

Value real(State& state, Value x) {
  return is_plain(state.tensor(x).encoding) ? x : store(state, x, TENON_FLOAT32);
}

Value movable(State& state, Value x) {
  return is_per_axis(state.tensor(x).encoding) ? real(state, x) : x;
}

Value floats(State& state, Value x, std::string_view role) {
  x = real(state, x);
  require(is_float(state.tensor(x).type()), "{} must be float or quantised, but is {}", role,
          state.tensor(x));
  return x;
}

Value store(State& state, Value x, const Encoding& encoding, Clamp clamp) {
  const GraphTensor& in = state.tensor(x);
  if (in.encoding != encoding) {
    return emit(state, {TENON_OP_CONVERT, {}, clamp}, {x}, {encoding, in.shape});
  }
  return clamp == Clamp{} ? x : Builder(state).clamp(x, clamp);
}

Value view(State& state, Value x, const Form& form) {
  const GraphTensor& in = state.tensor(x);
  if (static_cast<const Form&>(in) == form) return x;
  const Derivation* origin = in.constant ? in.constant->derivation() : nullptr;
  if (origin != nullptr && origin->operation.op == TENON_OP_RESHAPE) {
    return view(state, state.add_constant(origin->inputs[0]), form);
  }
  return emit(state, {TENON_OP_RESHAPE}, {x}, form);
}

Value filled(State& state, double value, const Form& form) {
  Builder builder(state);
  if (is_per_axis(form.encoding)) {
    return builder.convert(filled(state, value, {TENON_FLOAT32, form.shape}), form.encoding);
  }
  return builder.broadcast(builder.scalar(value, form.encoding), form.shape);
}

Value per_channel(State& state, Value x, int64_t channels, std::string_view role) {
  if (!x) return x;
  const GraphTensor& in = state.tensor(x);
  if (in.rank() == 1 && in.shape[0] == channels) return x;
  require(in.count() == channels || in.count() == 1, "{} {} must have {} elements", role, in,
          channels);
  Builder builder(state);
  return builder.broadcast(builder.reshape(x, {in.count()}), {channels});
}

}  // namespace tenon::graph
