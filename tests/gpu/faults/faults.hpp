// Copies of the GPU plugins whose drivers misbehave while TENON_TEST_FAULT says so:
//
//   memory    every allocation fails
//   lost      the device is lost
//   driver    the driver has another version
//   discrete  the host cannot reach the device's memory
#pragma once

#include <cstdlib>
#include <string_view>

namespace tenon::test {

inline bool has_fault(std::string_view name) {
  const char* fault = std::getenv("TENON_TEST_FAULT");
  return fault != nullptr && fault == name;
}

}  // namespace tenon::test
