// Tensors from lists of values, and back. Each one made here ends at a guard page.
#pragma once

#include <algorithm>
#include <vector>

#include <tenon/tensor.hpp>

#include "tests/support/guarded.hpp"

namespace tenon::test {

template <class T>
Tensor tensor_of(const std::vector<T>& values, const Shape& shape) {
  if (std::ssize(values) != element_count(shape)) throw Error("the values do not fill the shape");
  Tensor tensor = guarded_tensor(kTypeOf<T>, shape);
  std::copy(values.begin(), values.end(), static_cast<T*>(tensor.data()));
  return tensor;
}

// Of rank 1.
template <class T>
Tensor tensor_of(const std::vector<T>& values) {
  return tensor_of(values, {std::ssize(values)});
}

template <class T>
Tensor scalar_of(T value) {
  return tensor_of<T>({value}, {});
}

template <class T = float>
std::vector<T> values_of(const Tensor& tensor) {
  const auto values = tensor.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace tenon::test
