// What the files of entry points share. The API's opaque handles are this front end's own classes,
// and its enumerations are plain integers.
#pragma once

#include "frontends/nnapi/status.hpp"

#define TENON_NNAPI extern "C" TENON_API

namespace tenon::nnapi {

// Feature level 8, as the API numbers it.
inline constexpr int64_t kFeatureLevel = 1000008;

// Stores a new T that `make` gives by value, or null if it fails.
template <class T, class Make>
int create(T** handle, const Make& make) {
  return result_of([&] {
    not_null(handle) = nullptr;
    *handle = new T(make());
  });
}

}  // namespace tenon::nnapi
