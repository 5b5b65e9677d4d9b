// Keeps the SDK's promise that every failure is a tenon::Error.
#pragma once

#include <exception>
#include <new>

#include <tenon/tensor.hpp>

namespace tenon {

inline const char* cause_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

template <class Body>
auto as_error(const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    throw Error(cause_of(error));
  }
}

}  // namespace tenon
