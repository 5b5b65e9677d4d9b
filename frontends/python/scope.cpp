#include "frontends/python/scope.hpp"

#include "frontends/python/bindings.hpp"

namespace tenon::python {

Builder& Scope::operator*() const {
  if (*builder_ == nullptr) throw Error("a builder and its values last for one call of the body");
  return **builder_;
}

Value Scope::operand_of_type(nb::handle given, Type type) const {
  if (given.is_none()) return {};
  if (!nb::isinstance<ScopedValue>(given)) {
    return (*this)->constant(Input(given, {"", type}, "an operand").view());
  }
  const auto& [scope, value] = nb::cast<const ScopedValue&>(given);
  if (scope != *this) throw Error("a value belongs to another call of a body");
  return value;
}

Value Scope::operand(nb::handle given, Value beside) const {
  const bool is_plain = beside && !(*this)->encoding(beside).quantization;
  return operand_of_type(given, is_plain ? (*this)->type(beside) : TENON_FLOAT32);
}

std::array<Value, 2> Scope::operands(nb::handle first, nb::handle second) const {
  const bool leads = nb::isinstance<ScopedValue>(first);
  const Value leader = operand(leads ? first : second);
  const Value follower = operand(leads ? second : first, leader);
  return {leads ? leader : follower, leads ? follower : leader};
}

nb::object Scope::wrap(Value value) const { return nb::cast(ScopedValue{*this, value}); }

nb::object Scope::wrap(std::span<const Value> values) const {
  return nb::tuple(list_of(values, [this](Value value) { return wrap(value); }));
}

Lowering to_lowering(nb::handle body) {
  return [callback = Callback(body)](Builder& builder, const Values& inputs) {
    return callback.with_function([&](nb::handle function) {
      const Scope scope(builder);
      const std::unique_ptr<const Scope, void (*)(const Scope*)> ending(
          &scope, [](const Scope* ended) { ended->end(); });
      const nb::object results =
          function(nb::cast(scope, nb::rv_policy::copy), *scope.wrap(inputs));
      Values outputs;
      for (const nb::handle result : is_sequence(results) ? results : nb::make_tuple(results)) {
        if (result.is_none()) throw Error("the body must give a value for each output, not None");
        outputs.push_back(scope.operand(result));
      }
      return outputs;
    });
  };
}

}  // namespace tenon::python
