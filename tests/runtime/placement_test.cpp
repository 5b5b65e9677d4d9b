// Which backend gets each node: orders, overrides, costs, and the ways to see the outcome.
#include <algorithm>

#include "core/planner/cheapest.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/plugins/accelerator.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {
namespace {

using Names = std::vector<std::string>;

// x [1000], through a chain in which 's' is a sine and 'm' a product with x
Model chain(const std::string& links) {
  return Model::build({floats("x", {1000})}, {"y"}, [=](Builder& b, const Values& in) {
    Value x = b.unary(TENON_UNARY_COS, in[0]);
    for (const char link : links)
      x = link == 's' ? b.unary(TENON_UNARY_SIN, x) : b.binary(TENON_BINARY_MUL, x, in[0]);
    return Values{x};
  });
}

class Placement : public testing::Test {
 protected:
  Plan plan_of(const std::string& links) const {
    return Session(Runtime(config), chain(links)).prepare({{1000}});
  }

  // The first letter of the backend of each link.
  std::string placed(const std::string& links) const {
    std::string letters;
    for (const PlannedNode& node : plan_of(links).nodes) letters += node.backend[0];
    return letters.substr(1);
  }

  Config config{.backends = {"accelerator", "reference"},
                .threads = 1,
                .cache_dir = "",
                .static_plugins = {accelerator_plugin}};
};

// The reference estimates each product at 12 us.
TEST_F(Placement, AnOrderIsObeyedWhateverItCostsUnlessTheCheapestPlanIsAskedFor) {
  config.options["accelerator"]["partition_seconds"] = "30e-6";
  EXPECT_EQ(placed("msmmmsm"), "araaara");
  config.cheapest = true;
  EXPECT_EQ(placed("msmmmsm"), "rraaarr");
  const Plan plan = plan_of("msmmmsm");
  EXPECT_THAT(plan.nodes[1].refusals.at("accelerator"), HasSubstr("estimated to be slower"));
  EXPECT_DOUBLE_EQ(plan.nodes[1].estimated_seconds, 12e-6);
  EXPECT_THAT(plan.transfer_seconds, ElementsAre(0, 30e-6, 0));
}

TEST_F(Placement, AnIslandPaysForTheBytesThatCrossItsEdge) {
  config.backends = {"reference", "accelerator"};
  config.cheapest = true;
  // Three tensors of 4,000 bytes cross, however long the island is.
  config.options["accelerator"]["byte_seconds"] = "2.5e-9";
  EXPECT_EQ(placed("mmsmmm"), "rrraaa");
  config.options["accelerator"]["byte_seconds"] = "1";
  EXPECT_EQ(placed("mmsmmm"), "rrrrrr");
  config.node_backends["binary_1"] = {"accelerator"};
  EXPECT_EQ(placed("msm"), "arr");
}

TEST(Cheapest, ASmallHostIslandGoesToTheDeviceAroundItAndALargeOneStays) {
  graph::Graph graph;
  for (int32_t i = 0; i < 5; ++i) {
    graph.tensors.push_back({}).producer = i;
    graph.nodes.push_back({{}, "", {i - 1}, {i}});
  }
  const planner::Offers heavy{{0, 100}, {1, 1}};
  const std::vector<planner::Offers> offers{
      heavy, {{0, 1}, {1, 2}}, heavy, {{0, 1}, {1, 50}}, heavy};
  const std::vector<planner::TransferCost> costs{{}, {.partition_seconds = 10}};
  EXPECT_THAT(planner::cheapest(graph, offers, costs), ElementsAre(1, 1, 1, 0, 1));
}

TEST_F(Placement, ABackendWithoutEstimatesKeepsItsPlaceInTheOrder) {
  config.plugins = {MOCK_PLUGIN};
  config.cheapest = true;
  config.backends = {"mock", "accelerator"};
  EXPECT_EQ(placed("mm"), "mm");
  config.backends = {"reference", "mock"};
  EXPECT_EQ(placed("mm"), "rr");
}

TEST_F(Placement, ANodeBeatsAKindWhichBeatsAnOperator) {
  config.plugins = {MOCK_PLUGIN};
  config.backends = {"reference"};
  config.operator_backends = {
      {"unary", {"accelerator", "mock"}}, {"binary", {"mock"}}, {"binary.mul", {"accelerator"}}};
  config.node_backends = {{"binary_3", {"reference"}}};
  EXPECT_EQ(placed("msm"), "amr");
}

TEST_F(Placement, AnOverrideNeverFallsBack) {
  config.operator_backends = {{"unary.sin", {"accelerator"}}};
  EXPECT_THAT([&] { placed("s"); },
              fails_with("unary.sin in 'unary_1'", "accelerator: it takes only binary"));
}

TEST_F(Placement, AnUnknownNameIsAnErrorWithItsOriginAndTheNearestName) {
  config.origins = {
      {"refrence", "a.toml:1"}, {"binary.mull", "a.toml:2"}, {"binery_1", "a.toml:3"}};
  config.node_backends = {{"binary_1", {"refrence"}}};
  EXPECT_THAT([&] { placed("m"); }, fails_with("a.toml:1: ", "did you mean 'reference'"));
  config.node_backends = {{"binery_1", {"reference"}}};
  EXPECT_THAT([&] { placed("m"); }, fails_with("a.toml:3: ", "did you mean 'binary_1'"));
  config.allow_unknown_nodes = true;
  EXPECT_EQ(placed("m"), "a");
  config.operator_backends = {{"binary.mull", {"reference"}}};
  EXPECT_THAT([&] { placed("m"); }, fails_with("a.toml:2: ", "did you mean 'binary.mul'"));
}

TEST_F(Placement, AnOverrideOfAFusedNodeIsAWarning) {
  Names log;
  config.log = [&](TenonLogLevel, std::string_view text) { log.emplace_back(text); };
  config.node_backends = {{"relu", {"reference"}}};
  const Session session(
      Runtime(config), Model::build({floats("x", {2})}, {"y"}, [](Builder& b, const Values& in) {
        const Value sum = b.binary(TENON_BINARY_ADD, in[0], b.unary(TENON_UNARY_SIN, in[0]));
        b.name_nodes("relu");
        return Values{b.clamp(sum, {.min = 0})};
      }));
  EXPECT_THAT(log, ElementsAre(HasSubstr("'relu' was fused")));
}

TEST_F(Placement, ASurveyCompilesNothingAndShowsNodesWithoutABackend) {
  config.backends = {"accelerator"};
  accelerator_counts.compilations = 0;
  const Plan plan = Runtime(config).survey(chain("m"), {{1000}});
  ASSERT_EQ(plan.nodes.size(), 2);
  EXPECT_EQ(plan.nodes[0].backend, "");
  EXPECT_THAT(plan.nodes[0].refusals.at("accelerator"), HasSubstr("only binary"));
  EXPECT_EQ(plan.nodes[1].backend, "accelerator");
  EXPECT_EQ(plan.nodes[1].inputs.at(0).id, plan.nodes[0].outputs.at(0).id);
  EXPECT_EQ(Runtime(config).survey(accumulator(), {{1}}).inputs.size(), 2);
  EXPECT_EQ(accelerator_counts.compilations, 0);
}

TEST_F(Placement, ATraceShowsEachNodesResultInEveryStage) {
  std::vector<Floats> results;
  Names backends;
  const auto note = [&](const TracedNode& traced) {
    results.push_back(values_of(traced.outputs.at(0)));
    backends.push_back(traced.node.backend);
  };
  Session(Runtime(config), doubling_loop())
      .trace({tensor_of(Floats{3}), scalar_of<int64_t>(2)}, note);
  EXPECT_THAT(results, ElementsAre(Floats{6}, Floats{12}));
  EXPECT_THAT(backends, testing::Each("accelerator"));
}

// Maps of one shape, each made from any two before it. Nodes are named "n0", "n1" and so on.
Model random_network(uint64_t seed, int size) {
  return Model::build({floats("x", {1, 6, 6, 5})}, {"y", "z"}, [=](Builder& b, Values maps) {
    Random random(seed);
    const auto any = [&] { return maps[random.integer(0, std::ssize(maps) - 1)]; };
    const Window same{.size = {3, 3}, .padding = Padding::kSameUpper};
    const auto layer = [&](Value x) {
      switch (random.integer(0, 5)) {
        case 0: return b.conv(x, b.constant(random.reals({5, 3, 3, 5}, -0.2F, 0.2F)), {}, same);
        case 1: return b.pool(TENON_POOL_MAX, x, same);
        case 2: return b.unary(TENON_UNARY_TANH, x);
        case 3: return b.transpose(b.softmax(x), {0, 2, 1, 3});
        default:
          return b.binary(random.pick({TENON_BINARY_ADD, TENON_BINARY_MUL}), x, any(),
                          {{}, {-2, 2}});
      }
    };
    for (int i = 0; i < size; ++i) {
      b.name_nodes("n" + std::to_string(i));
      maps.push_back(layer(random.chance(0.8F) ? maps.back() : any()));
    }
    return Values{maps.back(), any()};
  });
}

TEST_F(Placement, RandomGraphsSplitAtRandomMatchTheUnsplitResult) {
  constexpr int kSize = 30;
  const std::string cpu = Runtime().chosen().at(0).name;
  config.allow_unknown_nodes = true;
  int partitions = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    for (int i = 0; i < kSize; ++i) {
      config.node_backends["n" + std::to_string(i)] = {
          random.pick<std::string>({"accelerator", cpu}),
          random.pick<std::string>({cpu, "reference"}), "reference"};
    }
    config.cheapest = random.chance(0.3F);
    const Model model = random_network(seed, kSize);
    const Tensor x = random.reals({1, 6, 6, 5});
    const Session split(Runtime(config), model);
    partitions += split.prepare({x.shape()}).nodes.back().partition;
    const auto expected = Session(reference_runtime(), model).run({x});
    const auto actual = split.run({x});
    for (size_t i = 0; i < 2; ++i) {
      ASSERT_THAT(values_of(actual[i]),
                  testing::Pointwise(testing::FloatNear(1e-5F), values_of(expected[i])))
          << seed;
    }
  }
  EXPECT_GT(partitions, 300);
}

}  // namespace
}  // namespace tenon::test
