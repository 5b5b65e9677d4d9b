// Assigning, partitioning and laying out memory.
#include <algorithm>

#include "core/planner/arena.hpp"
#include "core/planner/partitions.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {
namespace {

using Planner = Mocked;

// softmax(sin(x)) + sin(x), all of it then negated
Model mixed() {
  return Model::build({floats("x", {4})}, {"y"}, [](Builder& b, const Values& in) {
    const Value sine = b.unary(TENON_UNARY_SIN, in[0]);
    return Values{b.unary(TENON_UNARY_NEG, b.binary(TENON_BINARY_ADD, b.softmax(sine), sine))};
  });
}

Model random_model(Random& random) {
  FunctionWriter f;
  Slots slots{f.input("x")};
  const auto any = [&] { return slots[random.integer(0, std::ssize(slots) - 1)]; };
  for (int i = 0; i < 40; ++i) {
    const Slot other = any();
    slots.push_back(random.chance() ? f.unary(TENON_UNARY_SIN, other)
                                    : f.binary(TENON_BINARY_SUB, slots.back(), other));
  }
  return model_of({floats("x", {33})}, f.finish({slots.back(), any(), any()}));
}

std::vector<std::string> backends_of(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.nodes.size());
  for (const PlannedNode& node : plan.nodes) names.push_back(node.backend);
  return names;
}

TEST_F(Planner, ExplainsEachNode) {
  take_only(TENON_OP_UNARY);
  const Plan plan = Session(runtime(), mixed()).prepare({{4}});
  EXPECT_THAT(backends_of(plan), ElementsAre("mock", "reference", "reference", "mock"));
  EXPECT_EQ(plan.nodes[2].op, "binary.add");
  EXPECT_EQ(plan.nodes[2].partition, 1);
  EXPECT_THAT(plan.nodes[2].output_shapes, ElementsAre(Shape{4}));
  EXPECT_THAT(plan.nodes[2].refusals, ElementsAre(testing::Pair("mock", "not mine")));
  EXPECT_TRUE(plan.nodes[3].refusals.empty());
}

TEST_F(Planner, OneErrorListsAllThatNoBackendTakes) {
  take_only(TENON_OP_UNARY);
  EXPECT_THAT([&] { Session(Runtime(config({"mock"})), mixed()); },
              fails_with("softmax in 'softmax_1'", "binary.add in 'binary_2'", "mock: not mine"));
}

TEST_F(Planner, PlansAgainWhenCreateRefuses) {
  take_only(TENON_OP_UNARY);
  hooks.create = [](const plugin::Graph& graph) {
    plugin::require(graph.node(0).attributes<TenonUnary>().kind != TENON_UNARY_NEG, "too large");
  };
  const Session session(runtime(), mixed());
  const Plan plan = session.prepare({{4}});
  EXPECT_THAT(backends_of(plan), ElementsAre("mock", "reference", "reference", "reference"));
  EXPECT_EQ(plan.nodes[3].partition, 1);
  EXPECT_THAT(plan.nodes[3].refusals.at("mock"),
              HasSubstr("could not create its partition: too large"));
  EXPECT_EQ(hooks.programs_alive, 1);
  EXPECT_THAT(run_floats(session, {0, 0, 0, 0}), testing::Each(-0.25F));
  EXPECT_THAT([&] { Session(Runtime(config({"mock"})), negation({1})); }, fails_with("too large"));
}

TEST_F(Planner, ARefusedPartitionLosesOnlyTheNodesAtFault) {
  hooks.create = [](const plugin::Graph& graph) {
    for (int32_t i = 0; i < graph.node_count(); ++i)
      plugin::require(graph.node(i).op() != TENON_OP_SOFTMAX, "no");
  };
  const Plan plan = Session(runtime(), mixed()).prepare({{4}});
  EXPECT_THAT(backends_of(plan), ElementsAre("mock", "reference", "mock", "mock"));
  EXPECT_EQ(plan.nodes[3].partition, 2);
  // The second attempt takes over both of the first one's programs.
  EXPECT_EQ(hooks.programs_created, 2);
}

TEST_F(Planner, AFaultInCreateIsAWarningAndLosesTheWholePartition) {
  hooks.create = [](const plugin::Graph&) { throw std::runtime_error("device lost"); };
  std::vector<std::string> warnings;
  Config logged = config();
  logged.log = [&](TenonLogLevel level, std::string_view text) {
    if (level == TENON_LOG_WARNING) warnings.emplace_back(text);
  };
  const Plan plan = Session(Runtime(logged), mixed()).prepare({{4}});
  EXPECT_THAT(backends_of(plan), testing::Each("reference"));
  EXPECT_THAT(plan.nodes[0].refusals.at("mock"), HasSubstr("device lost"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'mock' failed to create 4 nodes")));
}

TEST_F(Planner, AConstantThatCannotBeComputedIsTheModelsFault) {
  const Model model = Model::build({floats("x", {2})}, {"y"}, [](Builder& b, const Values& in) {
    const Value indices = b.constant(std::vector<int32_t>{0, 9}, {2});
    const Value picked = b.gather(b.constant(Floats{1, 2}, {2}), indices, 0);
    return Values{b.binary(TENON_BINARY_ADD, in[0], picked)};
  });
  EXPECT_THAT([&] { Session(runtime(), model); }, fails_with("9"));
}

TEST_F(Planner, RandomSplitsMatchTheUnsplitResult) {
  Random random(1);
  hooks.supports = [&](const plugin::Node&) { plugin::require(random.chance(), "by chance"); };
  hooks.create = [&](const plugin::Graph&) { plugin::require(random.chance(0.9F), "by chance"); };
  const Runtime split = runtime();
  const Runtime whole = reference_runtime();
  for (int trial = 0; trial < 50; ++trial) {
    const Model model = random_model(random);
    const Tensor x = random.reals({33});
    const auto expected = Session(whole, model).run({x});
    const auto actual = Session(split, model).run({x});
    for (size_t i = 0; i < 3; ++i) ASSERT_EQ(values_of(actual[i]), values_of(expected[i])) << trial;
  }
  EXPECT_GT(hooks.programs_created, 100);
}

TEST_F(Planner, ASplitChainReusesItsMemory) {
  constexpr int64_t kSize = 1024;
  take_only(TENON_OP_UNARY);
  const Model chain = Model::build({floats("x", {kSize})}, {"y"}, [](Builder& b, const Values& in) {
    Value x = in[0];
    for (int i = 0; i < 20; ++i) x = b.softmax(b.unary(TENON_UNARY_SIN, x));
    return Values{x};
  });
  const Plan whole = Session(reference_runtime(), chain).prepare({{kSize}});
  const Plan split = Session(runtime(), chain).prepare({{kSize}});
  EXPECT_EQ(split.nodes.back().partition, 39);
  EXPECT_LE(split.arena_bytes, whole.arena_bytes + kSize * sizeof(float));
}

// Node i makes tensor i, from the tensors listed.
graph::Graph graph_of(const std::vector<std::vector<int32_t>>& inputs) {
  graph::Graph graph;
  for (int32_t i = 0; i < std::ssize(inputs); ++i) {
    graph.tensors.push_back({}).producer = i;
    graph.nodes.push_back({}).inputs = inputs[i];
  }
  return graph;
}

TEST(Partitions, IndependentBranchesShareThem) {
  // In the graph's order these would be six runs. Starting with backend 0 gives four, and 1 three.
  const auto partitions =
      planner::partition(graph_of({{}, {0}, {}, {2}, {3}, {}}), std::vector{0, 1, 1, 0, 1, 0});
  ASSERT_EQ(partitions.size(), 3);
  EXPECT_THAT(partitions[0].nodes, ElementsAre(2));
  EXPECT_THAT(partitions[1].nodes, ElementsAre(0, 3, 5));
  EXPECT_THAT(partitions[2].nodes, ElementsAre(1, 4));
}

TEST(Partitions, HoldEveryNodeOnceAndInOrder) {
  constexpr int kNodes = 60;
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::vector<int32_t>> inputs;
    std::vector<int> backends;
    for (int i = 0; i < kNodes; ++i) {
      const auto earlier = [&] {
        return static_cast<int32_t>(random.integer(TENON_ABSENT, i - 1));
      };
      inputs.push_back({earlier(), earlier()});
      backends.push_back(random.pick({0, 1, 3}));
    }
    std::vector<int> runs(kNodes);
    for (const planner::Partition& partition : planner::partition(graph_of(inputs), backends)) {
      ASSERT_TRUE(std::ranges::is_sorted(partition.nodes));
      for (const int32_t node : partition.nodes) {
        ASSERT_EQ(backends[node], partition.backend);
        for (const int32_t input : inputs[node]) ASSERT_TRUE(input < 0 || runs[input] == 1);
        ++runs[node];
      }
    }
    ASSERT_THAT(runs, testing::Each(1));
  }
}

TEST(Arena, BlocksInUseAtOnceNeverOverlap) {
  Random random(3);
  const auto below = [&](int64_t limit) { return static_cast<size_t>(random.integer(0, limit)); };
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<planner::Block> blocks(40);
    for (planner::Block& block : blocks) {
      block = {below(1000) + 1, below(20)};
      block.last = block.first + below(4);
    }
    const planner::Arena arena = planner::plan_arena(blocks);
    const auto end_of = [&](size_t i) { return arena.offsets[i] + blocks[i].bytes; };
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(arena.offsets[i] % TENON_ALIGNMENT, 0);
      ASSERT_LE(end_of(i), arena.bytes);
      for (size_t j = 0; j < i; ++j) {
        ASSERT_TRUE(blocks[i].last < blocks[j].first || blocks[j].last < blocks[i].first ||
                    end_of(i) <= arena.offsets[j] || end_of(j) <= arena.offsets[i]);
      }
    }
  }
}

TEST(Arena, JoinsNeighbouringGapsAndRefusesOverflow) {
  using Blocks = std::vector<planner::Block>;
  EXPECT_EQ(planner::plan_arena(Blocks{{64, 0, 1}, {64, 0, 1}, {64, 1, 3}, {128, 2, 2}}).bytes,
            192);
  EXPECT_THROW(planner::plan_arena(Blocks{{SIZE_MAX, 0, 0}}), Error);
  EXPECT_THROW(planner::plan_arena(Blocks(9, {SIZE_MAX / 8, 0, 0})), Error);
}

}  // namespace
}  // namespace tenon::test
