// Indices that a run's data gives.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tenon::cpu {

// In [0, size), or fails the run.
inline int64_t checked_index(const std::string& node, int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    throw std::out_of_range("node '" + node + "': index " + std::to_string(index) +
                            " is out of range for an axis of size " + std::to_string(size));
  }
  return index < 0 ? index + size : index;
}

}  // namespace tenon::cpu
