// The parts of tenon._native, and what they share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <tenon/tenon.hpp>

#include "frontends/python/arrays.hpp"
#include "frontends/python/callback.hpp"

namespace tenon::python {

void bind_builder(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_session(nb::module_& module);

// From a tenon.Encoding, or anything that numpy takes for a dtype.
Encoding to_encoding(nb::handle value);
// From a pair of an encoding and a shape.
TensorInfo to_tensor_info(std::string name, nb::handle form);
// The arguments of _records.tensor_info().
nb::tuple describe(const TensorInfo& info);
// Calls body(builder, *inputs), which gives a value or a sequence of them.
Lowering to_lowering(nb::handle body);

// An array is not one.
inline bool is_sequence(nb::handle value) {
  return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
}

template <class Items, class Convert>
nb::list list_of(Items&& items, const Convert& convert) {
  nb::list list;
  for (auto& item : items) list.append(convert(item));
  return list;
}

inline nb::list list_of(const std::vector<std::string>& texts) {
  return list_of(texts, [](const std::string& text) { return to_str(text); });
}

inline nb::dict dict_of(const std::map<std::string, std::string>& texts) {
  nb::dict dict;
  for (const auto& [key, value] : texts) dict[to_str(key)] = to_str(value);
  return dict;
}

}  // namespace tenon::python
