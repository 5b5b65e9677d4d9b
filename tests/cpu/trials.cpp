#include "tests/cpu/trials.hpp"

#include <cstdio>
#include <cstdlib>
#include <gtest/gtest.h>
#include <map>
#include <tuple>

#include "frontends/conformance/deviation.hpp"

namespace tenon::test {
namespace {

const decltype(Config::plugins) kTwins{TWINS_PLUGIN};  // perhaps none

struct Target {
  std::string backend;
  std::string isa;
};

std::vector<Target> find_targets() {
  std::vector<Target> targets;
  for (const std::string& isa : kInstructionSets) {
    const Runtime runtime({{kCpuBackend}, 1, {}, {{kCpuBackend, {{"max_isa", isa}}}}});
    if (runtime.chosen().front().device.ends_with(isa)) {
      targets.push_back({kCpuBackend, isa});
      continue;
    }
    std::printf("This processor lacks %s: %s.\n", isa.c_str(),
                kTwins.empty() ? "skipping it" : "testing its plain-array twin");
    if (!kTwins.empty()) targets.push_back({"cpu_twins", isa});
  }
  return targets;
}

const Runtime& runtime_for(const Target& target, int threads, int strip_rows,
                           const Trials& trials) {
  static std::map<std::tuple<std::string, int, int, int, std::string>, Runtime> runtimes;
  const Config config{{target.backend},
                      threads,
                      kTwins,
                      {{target.backend,
                        {{"max_isa", target.isa},
                         {"strip_rows", std::to_string(strip_rows)},
                         {"winograd", std::to_string(trials.winograd)},
                         {"precision", trials.precision}}}}};
  return runtimes
      .try_emplace({target.isa, threads, strip_rows, trials.winograd, trials.precision}, config)
      .first->second;
}

testing::AssertionResult same_bytes(const Tensor& got, const Tensor& expected) {
  const auto* a = static_cast<const uint8_t*>(got.data());
  const auto* b = static_cast<const uint8_t*>(expected.data());
  const auto [at, wanted] = std::mismatch(a, a + got.bytes(), b);
  if (at == a + got.bytes()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "byte " << at - a << " of " << to_string(got.shape())
                                     << " is " << int{*at} << ", not " << int{*wanted};
}

testing::AssertionResult is_close(const Tensor& got, const Tensor& expected, double tolerance) {
  if (!is_float(expected.type())) return same_bytes(got, expected);
  const conformance::Deviation deviation(got, expected);
  if (deviation.error <= conformance::tolerance_in(expected.type(), tolerance))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << deviation.text;
}

void try_graph(const conformance::Drawn& drawn, const Trials& trials) {
  static const Runtime reference({{"reference"}, 1});
  static const std::vector<Target> targets = find_targets();
  const std::vector<TensorView> inputs(drawn.inputs.begin(), drawn.inputs.end());
  const Session oracle(reference, drawn.model);
  SCOPED_TRACE(conformance::describe(oracle.prepare(drawn.shapes())));
  const std::vector<Tensor> expected = oracle.run(inputs);
  const auto run = [&](const Runtime& runtime) {
    std::vector<Tensor> outputs;
    outputs.reserve(expected.size());
    for (const Tensor& tensor : expected)
      outputs.push_back(guarded_tensor(tensor.type(), tensor.shape()));
    Session(runtime, drawn.model).run(inputs, outputs);
    return outputs;
  };
  for (const Target& target : targets) {
    const std::vector<Tensor> first = run(runtime_for(target, 1, 0, trials));
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_TRUE(is_close(first[i], expected[i], trials.tolerance))
          << target.isa << ", output " << i;
    }
    for (const int strip_rows : trials.strip_rows) {
      const int threads = 3 - (strip_rows - 1) % 3;
      const std::vector<Tensor> again = run(runtime_for(target, threads, strip_rows, trials));
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(same_bytes(again[i], first[i]))
            << target.isa << ", " << threads << " threads, strips of " << strip_rows << ", output "
            << i;
      }
    }
  }
}

}  // namespace

void expect_matches_reference(const conformance::Drawing& drawing, const Trials& trials) {
  const char* factor = std::getenv("TENON_TEST_EFFORT");
  const int count = trials.count * (factor != nullptr ? std::stoi(factor) : 1);
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    const Type type = trials.types[seed % trials.types.size()];
    SCOPED_TRACE("seed " + std::to_string(seed) + ", " + std::string(type_name(type)));
    try {
      try_graph(conformance::draw(drawing, seed, type), trials);
    } catch (const Error& error) {
      FAIL() << error.what();
    }
  }
}

}  // namespace tenon::test
