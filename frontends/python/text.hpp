// A model's names and metadata need not be UTF-8. As with file names, stray bytes become lone
// surrogates in Python, and come back unchanged.
#pragma once

#include <nanobind/nanobind.h>
#include <string>
#include <string_view>

namespace tenon::python {

namespace nb = nanobind;

// Takes over a new reference from the C API, where null means that an exception is set.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

inline nb::object to_str(std::string_view text, const char* errors = "surrogateescape") {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors));
}

inline std::string from_str(nb::handle text) {
  const nb::bytes bytes(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace tenon::python
