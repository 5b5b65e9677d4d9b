// Between numpy's arrays and Tenon's tensors, without copying where the memory allows.
#pragma once

#include <tenon/tensor.hpp>

#include "frontends/python/text.hpp"

namespace tenon::python {

void import_numpy();

nb::object dtype_of(Type type);
// From anything that numpy takes for a dtype.
Type type_named_by(nb::handle dtype);

// An array that shares the tensor's memory.
nb::object to_array(Tensor tensor);

// A tensor on the array's own memory, which must be fit to write in place.
Tensor borrow_output(nb::handle value, const std::string& name);

// A dense, aligned array in the machine's byte order.
class Input {
 public:
  // An array keeps its type, right or wrong. Python's own numbers and lists have none, and take the
  // declared one unless that would drop their fractions.
  // `role` is what a message calls it.
  Input(nb::handle value, const TensorInfo& declared, const char* role = "input");

  TensorView view() const { return {type_, shape_, data_}; }

 private:
  nb::object array_;
  Type type_;
  Shape shape_;
  const void* data_;
};

}  // namespace tenon::python
