// Arithmetic on clamps.
#pragma once

#include <algorithm>

#include <tenon/builder.hpp>

namespace tenon::passes {

// The one clamp that does `first` and then `second`.
inline Clamp composed(Clamp first, Clamp second) {
  return {std::clamp(first.min, second.min, second.max),
          std::clamp(first.max, second.min, second.max)};
}

}  // namespace tenon::passes
