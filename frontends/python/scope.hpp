// One call of a graph's Python body. Python may keep its builder and values for longer than that,
// so they check that it has not ended.
#pragma once

#include <tenon/builder.hpp>

#include "frontends/python/text.hpp"

namespace tenon::python {

class Scope {
 public:
  explicit Scope(Builder& builder) : builder_(std::make_shared<Builder*>(&builder)) {}

  bool operator==(const Scope&) const = default;
  Builder& operator*() const;
  Builder* operator->() const { return &**this; }
  void end() const { *builder_ = nullptr; }

  // From a tenon.Value; from None, which is absent; or from an array, which becomes a constant.
  // Python's own numbers and lists take the type of `beside`, or float32 if that is quantised.
  Value operand(nb::handle given, Value beside = {}) const;
  // As operand(), with the type that numbers and lists take.
  Value operand_of_type(nb::handle given, Type type) const;
  Value indices(nb::handle given) const { return operand_of_type(given, TENON_INT64); }
  // Either may be the one that gives the other its type.
  std::array<Value, 2> operands(nb::handle first, nb::handle second) const;

  // To a tenon.Value, or a tuple of them.
  nb::object wrap(Value value) const;
  nb::object wrap(std::span<const Value> values) const;

 private:
  std::shared_ptr<Builder*> builder_;
};

// tenon.Value
struct ScopedValue {
  Scope scope;
  Value value;
};

}  // namespace tenon::python
