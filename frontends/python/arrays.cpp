#include "frontends/python/arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <optional>

namespace tenon::python {
namespace {

struct NumpyType {
  Type type;
  int number;
};

constexpr std::array<NumpyType, 12> kNumpyTypes{{{TENON_FLOAT32, NPY_FLOAT32},
                                                 {TENON_INT8, NPY_INT8},
                                                 {TENON_UINT8, NPY_UINT8},
                                                 {TENON_INT64, NPY_INT64},
                                                 {TENON_INT32, NPY_INT32},
                                                 {TENON_FLOAT16, NPY_FLOAT16},
                                                 {TENON_FLOAT64, NPY_FLOAT64},
                                                 {TENON_INT16, NPY_INT16},
                                                 {TENON_UINT16, NPY_UINT16},
                                                 {TENON_UINT32, NPY_UINT32},
                                                 {TENON_UINT64, NPY_UINT64},
                                                 {TENON_BOOL, NPY_BOOL}}};

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

Shape shape_of(PyArrayObject* array) {
  return {PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)};
}

// numpy's functions take over the reference.
PyArray_Descr* new_descriptor(Type type) {
  return reinterpret_cast<PyArray_Descr*>(dtype_of(type).release().ptr());
}

std::string dtype_name(nb::handle array) { return from_str(array.attr("dtype").attr("name")); }

std::optional<Type> type_of(nb::handle array) {
  for (const auto& [type, number] : kNumpyTypes) {
    if (PyArray_TYPE(as_array(array)) == number) return type;
  }
  // bfloat16 has no fixed number, and a 64-bit integer has two.
  const std::string name = dtype_name(array);
  for (const Type type : {TENON_BFLOAT16, TENON_INT64, TENON_UINT64}) {
    if (name == type_name(type)) return type;
  }
  return std::nullopt;
}

nb::object dense_array(nb::handle value, PyArray_Descr* descriptor = nullptr) {
  return checked(PyArray_CheckFromAny(value.ptr(), descriptor, 0, 0,
                                      NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED, nullptr));
}

nb::object convert(nb::handle value, Type declared) {
  PyObject* raw = value.ptr();
  if (PyArray_Check(raw) && PyArray_ISCARRAY_RO(as_array(value))) return nb::borrow(value);
  nb::object array = dense_array(value);
  const bool is_untyped =
      PyList_Check(raw) || PyTuple_Check(raw) || PyLong_Check(raw) || PyFloat_CheckExact(raw);
  const PyArrayObject* found = as_array(array);
  const bool fits = PyArray_ISINTEGER(found) || PyArray_ISBOOL(found) ||
                    (PyArray_ISFLOAT(found) && is_float(declared)) ||
                    PyArray_SIZE(as_array(array)) == 0;
  return is_untyped && fits ? dense_array(value, new_descriptor(declared)) : array;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object dtype_of(Type type) {
  for (const NumpyType& known : kNumpyTypes) {
    if (known.type == type) {
      return checked(reinterpret_cast<PyObject*>(PyArray_DescrFromType(known.number)));
    }
  }
  const std::string name(type_name(type));
  try {
    return nb::module_::import_("numpy").attr("dtype")(
        nb::module_::import_("ml_dtypes").attr(name.c_str()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    throw Error("numpy needs the ml_dtypes package to hold " + name + " elements");
  }
}

Type type_named_by(nb::handle dtype) {
  const nb::object empty = nb::module_::import_("numpy").attr("empty")(0, dtype);
  const std::optional<Type> type = type_of(empty);
  if (!type) throw Error("Tenon has no type " + dtype_name(empty));
  return *type;
}

nb::object to_array(Tensor tensor) {
  if (bit_width(tensor.type()) < 8) throw Error("an output of 4-bit elements has no numpy form");
  auto kept = std::make_unique<Tensor>(std::move(tensor));
  const Shape& shape = kept->shape();
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(kept->type()), static_cast<int>(shape.size()), shape.data(),
      nullptr, kept->data(), NPY_ARRAY_CARRAY, nullptr));
  // An empty tensor may have no memory, and then the array has made its own.
  if (kept->data() == nullptr) return array;
  nb::capsule owner(kept.release(), [](void* raw) noexcept { delete static_cast<Tensor*>(raw); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

Tensor borrow_output(nb::handle value, const std::string& name) {
  PyArrayObject* array = as_array(value);
  const bool is_fit = PyArray_Check(value.ptr()) && PyArray_ISCARRAY(array);
  if (!is_fit) {
    throw Error("output '" + name +
                "' must be a numpy array that is writable, C-contiguous, aligned and in the "
                "machine's byte order");
  }
  const std::optional<Type> type = type_of(value);
  if (!type)
    throw Error("output '" + name + "' has type " + dtype_name(value) + ", which no model gives");
  return {*type, shape_of(array), {std::shared_ptr<void>(), PyArray_DATA(array)}};
}

Input::Input(nb::handle value, const TensorInfo& declared, const char* role) {
  const auto subject = [&] {
    return role + (declared.name.empty() ? "" : " '" + declared.name + "'");
  };
  try {
    array_ = convert(value, declared.encoding.type);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(subject() + " is not an array: " + from_str(nb::str(error.value())));
  }
  const std::optional<Type> type = type_of(array_);
  if (!type) {
    throw Error(subject() + " has type " + dtype_name(array_) + ", but the model takes " +
                std::string(type_name(declared.encoding.type)));
  }
  PyArrayObject* array = as_array(array_);
  type_ = *type;
  shape_ = shape_of(array);
  data_ = PyArray_DATA(array);
}

}  // namespace tenon::python
