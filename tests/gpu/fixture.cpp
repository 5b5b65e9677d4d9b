#include "tests/gpu/fixture.hpp"

#include <cmath>
#include <cstdlib>
#include <gmock/gmock.h>

#include "frontends/conformance/deviation.hpp"

namespace tenon::test {
namespace {

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

class Devices : public testing::Environment {
 public:
  void SetUp() override {
    try {
      gpu_runtime();
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::ContainsRegex("is not available|there is no backend"));
      GTEST_SKIP() << "Skipping every test: " << error.what();
    }
  }
  // Before the drivers' own exit handlers.
  void TearDown() override { runtimes.clear(); }

  std::map<Options, Runtime> runtimes;
};

auto* const kDevices = static_cast<Devices*>(testing::AddGlobalTestEnvironment(new Devices));

}  // namespace

const std::string& gpu_backend() {
  static const std::string name = variable("TENON_TEST_GPU", "vulkan");
  return name;
}

bool is_simulated() {
  return variable("OCL_ICD_VENDORS", "").find("oclgrind") != std::string::npos;
}

Config gpu_config(Options options) {
  options.try_emplace("tuning", "off");
  return {.backends = {gpu_backend()},
          .threads = is_simulated() ? 1 : 0,
          .options = {{gpu_backend(), options}}};
}

const Runtime& gpu_runtime(const Options& options) {
  return kDevices->runtimes.try_emplace(options, gpu_config(options)).first->second;
}

void expect_matches_reference(const Session& session, const conformance::Drawn& drawn,
                              const Trials& trials) {
  static const Runtime reference({{"reference"}, 1});
  const std::vector<TensorView> inputs(drawn.inputs.begin(), drawn.inputs.end());
  const std::vector<Tensor> expected = Session(reference, drawn.model).run(inputs);
  const std::vector<Tensor> got = session.run(inputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    const conformance::Deviation deviation(got[i], expected[i]);
    EXPECT_LE(deviation.error, is_float(got[i].type()) ? trials.tolerance : trials.steps)
        << "in output " << i << ", " << deviation.text << "\n"
        << conformance::describe(session.prepare(drawn.shapes()));
  }
}

void expect_matches_reference(const Drawing& drawing, const Trials& trials) {
  const double count = std::ceil(trials.count * std::stod(variable("TENON_TEST_EFFORT", "1")));
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto drawn = conformance::draw(drawing, seed, trials.types[seed % trials.types.size()]);
    expect_matches_reference(Session(gpu_runtime(trials.options), drawn.model), drawn, trials);
  }
}

conformance::Drawn small_network(uint64_t seed) {
  const auto drawing = [](Sketch& sketch) {
    const Value x = sketch.input({1, 6, 6, 4});
    const Value weights = sketch.constant({8, 3, 3, 4}, TENON_FLOAT32);
    return Values{sketch.builder.conv(x, weights, {}, {.size = {3, 3}})};
  };
  return conformance::draw(drawing, seed, TENON_FLOAT32);
}

}  // namespace tenon::test
