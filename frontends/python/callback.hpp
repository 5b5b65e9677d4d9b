// Python's functions, called by the core on any thread.
//
// The core may hold a lock while it waits for the GIL. So the GIL is released for every call that
// can take one, destructors included.
#pragma once

#include <memory>

#include <tenon/tensor.hpp>

#include "frontends/python/text.hpp"

namespace tenon::python {

template <class Body>
auto without_gil(const Body& body) {
  const nb::gil_scoped_release released;
  return body();
}

// One of the SDK's shared handles, as a Python object holds it.
template <class Handle>
struct Held : Handle {
  explicit Held(Handle handle) : Handle(std::move(handle)) {}
  Held(Held&&) noexcept = default;
  ~Held() {
    const nb::gil_scoped_release released;
    const Handle last(std::move(*this));
  }
};

// As "KeyError: 'size' (host.py:12)". A whole traceback would not fit in a TenonReason.
inline std::string summary_of(const nb::python_error& error) {
  std::string text =
      from_str(nb::type_name(error.type())) + ": " + from_str(nb::str(error.value()));
  if (!error.traceback()) return text;
  const nb::object frame =
      nb::module_::import_("traceback").attr("extract_tb")(error.traceback())[nb::int_(-1)];
  return text + from_str(nb::str(" ({0.filename}:{0.lineno})").format(frame));
}

// The reference is weak, because Python cannot collect a cycle that passes through the core. The
// package's Python half keeps the function alive.
class Callback {
 public:
  explicit Callback(nb::handle function)
      : reference_(new nb::weakref(function), [](const nb::weakref* reference) {
          const nb::gil_scoped_acquire acquired;
          delete reference;
        }) {}

  // Gives use(function), under the GIL. A Python exception becomes an Error.
  template <class Use>
  auto with_function(const Use& use) const {
    const nb::gil_scoped_acquire acquired;
    try {
      return use((*reference_)());
    } catch (const nb::python_error& error) {
      throw Error(summary_of(error));
    }
  }

 private:
  std::shared_ptr<const nb::weakref> reference_;
};

}  // namespace tenon::python
