// Between numpy's arrays and Tenon's tensors, without copying where the memory allows.
#pragma once

#include <tenon/tensor.hpp>

#include "frontends/python/text.hpp"

namespace tenon::python {

void import_numpy();

nb::object dtype_of(Type type);

// An array that shares the tensor's memory.
nb::object to_array(Tensor tensor);

// A dense, aligned array in the machine's byte order.
class Input {
 public:
  // An array keeps its type, right or wrong. Python's own numbers and lists have none, and take the
  // declared one unless that would drop their fractions.
  Input(nb::handle value, const TensorInfo& declared);

  TensorView view() const { return {type_, shape_, data_}; }

 private:
  nb::object array_;
  Type type_;
  Shape shape_;
  const void* data_;
};

}  // namespace tenon::python
