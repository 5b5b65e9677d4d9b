// Runs a model on zeros with the example plugin and the built-in ones, all linked statically.
// Prints each node's backend to standard error, and the result to standard output.
#include <algorithm>
#include <cstdio>

#include <tenon/tenon.hpp>

extern "C" const TenonPlugin* example_plugin(uint32_t host_abi_version);

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape): the test shows it
  const tenon::Runtime runtime(
      {.operator_backends = {{"softmax", {"example"}}}, .static_plugins = {example_plugin}});
  const tenon::Session session(runtime, tenon::Model::load(argv[1]));
  const tenon::Tensor input(TENON_FLOAT32, session.inputs()[0].shape);
  std::ranges::fill(input.values<float>(), 0);
  for (const tenon::PlannedNode& node : session.prepare({input.shape()}).nodes) {
    static_cast<void>(std::fprintf(stderr, "%s\n", node.backend.c_str()));
  }
  const tenon::Tensor output = session.run({input})[0];
  for (const float value : output.values<float>()) std::printf("%g\n", value);
}
