// The backend under test, on a driver that has one of the faults of faults/faults.hpp.
#pragma once

#include <cstdlib>

#include "tests/gpu/fixture.hpp"

namespace tenon::test {

inline Config faulty_config(Options options = {}) {
  Config config = gpu_config(std::move(options));
  config.plugins = {TEST_PLUGINS "/libtenon_faulty_" + gpu_backend() + ".so"};
  return config;
}

// It lasts as long as this object.
struct Fault {
  explicit Fault(const char* name) { setenv("TENON_TEST_FAULT", name, 1); }
  ~Fault() { unsetenv("TENON_TEST_FAULT"); }
};

}  // namespace tenon::test
