// The GPU backend under test, and its results held against the reference's.
//
// TENON_TEST_GPU names the backend. If this machine cannot open it, every test is skipped.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/conformance/layers.hpp"

namespace tenon::test {

using conformance::Drawing;
using conformance::Sketch;
using Options = std::map<std::string, std::string>;

const std::string& gpu_backend();
// Whether the device is Oclgrind. It finds races, but serves one thread at a time, and does under a
// million operations a second.
bool is_simulated();

// The backend alone. Unless the options say otherwise, it does not tune.
Config gpu_config(Options options = {});
// One for each set of options, so that tests share compiled kernels.
const Runtime& gpu_runtime(const Options& options = {});

struct Trials {
  int count = 6;  // times TENON_TEST_EFFORT, which may be a fraction
  std::vector<conformance::Activations> types{TENON_FLOAT32, TENON_INT8, TENON_FLOAT32,
                                              TENON_UINT8};
  Options options = {};
  double tolerance = 1e-5;  // for floats, as a share of the largest result
  int steps = 0;            // for integers
};

// The backend alone must run each drawn graph.
void expect_matches_reference(const Drawing& drawing, const Trials& trials = {});
void expect_matches_reference(const Session& session, const conformance::Drawn& drawn,
                              const Trials& trials = {});

// A convolution of a fixed shape, whose weights and input depend on the seed.
conformance::Drawn small_network(uint64_t seed = 0);

}  // namespace tenon::test
