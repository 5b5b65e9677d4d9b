// The memory of many sessions, and of a plan that is split, on this machine's CPU plugin.
#include <fstream>
#include <unistd.h>

#include "tests/runtime/fixtures.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {
namespace {

int64_t resident_bytes() {
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(Footprint, EightSessionsAddOnlyTheirActivations) {
  constexpr int64_t kWidth = 2048;
  const Tensor weights = Random(1).reals({kWidth, kWidth});
  const Model model =
      Model::build({floats("x", {1, kWidth})}, {"y"}, [&](Builder& b, const Values& in) {
        return Values{b.softmax(b.matmul(in[0], b.constant(weights)))};
      });
  const Tensor x = Random(2).reals({1, kWidth});
  const Runtime runtime({.threads = 1});
  std::vector<Session> sessions;
  sessions.emplace_back(runtime, model).run({x});
  const int64_t with_one = resident_bytes();
  for (int i = 1; i < 8; ++i) sessions.emplace_back(runtime, model).run({x});
  EXPECT_LT(resident_bytes() - with_one, weights.bytes() / 16);
}

// Its layers are named "layer0", "layer1" and so on.
Model u_net(const Shape& shape, int& layer_count) {
  return Model::build({floats("x", shape)}, {"y"}, [&](Builder& b, const Values& in) {
    layer_count = 0;
    const auto convolve = [&](Value x, int64_t channels) {
      b.name_nodes("layer" + std::to_string(layer_count++));
      const Value weights = b.constant(Random(1).reals({channels, 3, 3, b.dim(x, 3)}));
      return b.conv(x, weights, {}, {.padding = Padding::kSameUpper}, 1, {{}, {.min = 0}});
    };
    Value x = in[0];
    Values skips;
    for (const int64_t channels : {8, 16, 32}) {
      skips.push_back(convolve(convolve(x, channels), channels));
      x = b.pool(TENON_POOL_MAX, skips.back(), {.size = {2, 2}, .stride = {2, 2}});
    }
    for (; !skips.empty(); skips.pop_back()) {
      const int64_t channels = b.dim(skips.back(), 3);
      const Value weights = b.constant(Random(2).reals({channels, 2, 2, b.dim(x, 3)}));
      x = b.concat({b.conv_transpose(x, weights, {}, {.stride = {2, 2}}), skips.back()}, 3);
      x = convolve(convolve(x, channels), channels);
    }
    return Values{convolve(x, 1)};
  });
}

TEST(Footprint, AUNetSplitAcrossTwoCpuPluginsStaysNearTheUnsplitPlan) {
  const TenonPluginEntry second_cpu = [](uint32_t version) {
    static TenonPlugin table = table_in(Runtime().chosen().at(0).path, version);
    table.name = "second_cpu";
    return static_cast<const TenonPlugin*>(&table);
  };
  const Shape shape{1, 256, 256, 3};
  int layer_count = 0;
  const Model model = u_net(shape, layer_count);
  Config config{.threads = 1, .static_plugins = {second_cpu}};
  const Plan whole = Session(Runtime(config), model).prepare({shape});
  // Every other level of the U changes sides, so each skip connection crosses many partitions.
  for (int layer = 0; layer < layer_count; ++layer) {
    if (layer / 2 % 2 == 1) config.node_backends["layer" + std::to_string(layer)] = {"second_cpu"};
  }
  const Plan split = Session(Runtime(config), model).prepare({shape});
  EXPECT_EQ(whole.nodes.back().partition, 0);
  EXPECT_EQ(split.nodes.back().partition, 6);
  EXPECT_LE(split.arena_bytes, whole.arena_bytes * 3 / 2);
}

}  // namespace
}  // namespace tenon::test
