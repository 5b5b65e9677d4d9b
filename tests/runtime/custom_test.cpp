// Custom operators, from the host and from a plugin of the frozen ABI.
#include <algorithm>

#include <tenon/custom_options.hpp>

#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

// x [n], bias? -> x repeated `times` times, and n
CustomOperator repeat() {
  const auto shapes = [](std::span<const TensorInfo> inputs, std::string_view options) {
    if (inputs.size() != 2 || inputs[1].has_rank) throw std::invalid_argument("it takes no bias");
    const int64_t size = inputs[0].shape.at(0) * number_option(options, "times", 2);
    return std::vector<TensorInfo>{floats("", {size}), {"", TENON_INT64}};
  };
  const auto run = [](std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                      std::string_view) {
    const Floats x = values_of(Tensor::copy_of(inputs[0]));
    if (x[0] < 0) throw std::runtime_error("a negative start");
    std::ranges::generate(outputs[0].values<float>(),
                          [&, i = size_t{0}]() mutable { return x[i++ % x.size()]; });
    outputs[1].values<int64_t>()[0] = std::ssize(x);
  };
  return {"Repeat", shapes, run};
}

Model repeating(const std::string& options) {
  return Model::build({floats("x", {kFree})}, {"y", "n"}, [=](Builder& b, const Values& in) {
    const Values results = b.custom("Repeat", {b.unary(TENON_UNARY_NEG, in[0]), {}}, options);
    return Values{b.unary(TENON_UNARY_NEG, results[0]), results[1]};
  });
}

// x [2] -> 2 * (x + [1, 2]) + 2 * [1, 2]
Model doubling() {
  return Model::build({floats("x", {2})}, {"y"}, [](Builder& b, const Values& in) {
    const Value step = b.constant(Floats{1, 2}, {2});
    const Value twice = b.custom("frozen.Twice", {b.binary(TENON_BINARY_ADD, in[0], step)})[0];
    return Values{b.binary(TENON_BINARY_ADD, twice, b.custom("frozen.Twice", {step})[0])};
  });
}

TEST(CustomOperators, TheHostsRunAtAnyShape) {
  const Session session(Runtime({.custom_operators = {repeat()}}), repeating("time=9\ntimes=3\n"));
  EXPECT_EQ(session.outputs()[1].encoding.type, TENON_INT64);
  EXPECT_THAT(run_floats(session, {-1}), ElementsAre(-1, -1, -1));
  const auto outputs = session.run({tensor_of(Floats{-1, -2})});
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(-1, -2, -1, -2, -1, -2));
  EXPECT_THAT(values_of<int64_t>(outputs[1]), ElementsAre(2));
  const PlannedNode node = session.prepare({{1}}).nodes.at(1);
  EXPECT_EQ(node.op, "custom.Repeat");
  EXPECT_EQ(node.backend, "host");
}

TEST(CustomOperators, EveryFaultNamesItsCause) {
  const auto run = [](const std::vector<CustomOperator>& operators, const std::string& options,
                      float x) {
    return [=] {
      run_floats(Session(Runtime({.custom_operators = operators}), repeating(options)), {x});
    };
  };
  EXPECT_THAT(run({}, "", -1), fails_with("custom operators", "Repeat"));
  EXPECT_THAT(run({repeat(), repeat()}, "", -1), fails_with("registered twice"));
  EXPECT_THAT(run({{"Repeat"}}, "", -1), fails_with("no shape rule"));
  EXPECT_THAT(run({{"Repeat", repeat().shapes}}, "", -1),
              fails_with("no chosen backend", "custom.Repeat"));
  EXPECT_THAT(run({repeat()}, "times=x", -1), fails_with("times must be a number"));
  EXPECT_THAT(run({repeat()}, "times=-1", -1), fails_with("negative"));
  EXPECT_THAT(run({repeat()}, "", 1), fails_with("custom.Repeat", "a negative start"));
}

TEST(FrozenAbi, APluginInCRunsAndBringsAnOperator) {
  std::vector<std::string> log;
  const Runtime runtime(
      {.backends = {"frozen"},
       .plugins = {FROZEN_PLUGIN},
       .log = [&](TenonLogLevel, std::string_view text) { log.emplace_back(text); }});
  EXPECT_THAT(log, ElementsAre("frozen: opened"));
  EXPECT_EQ(runtime.chosen().at(0).device, "ice");
  const Session session(runtime, doubling());
  EXPECT_THAT(run_floats(session, {10, 20}), ElementsAre(24, 48));
  const Plan plan = session.prepare({{2}});
  EXPECT_EQ(plan.nodes.at(0).estimated_seconds, 0.25);
  EXPECT_THAT(plan.transfer_seconds, ElementsAre(0.5, 0.5, 0.5, 0.5));
}

TEST(FrozenAbi, SlotsPastATablesSizeAreIgnored) {
  const TenonPluginEntry shortened = [](uint32_t version) {
    static TenonPlugin table = table_in(FROZEN_PLUGIN, version);
    table.size = offsetof(TenonPlugin, describe);
    return static_cast<const TenonPlugin*>(&table);
  };
  const Runtime runtime({.backends = {"frozen"}, .static_plugins = {shortened}});
  EXPECT_EQ(runtime.chosen().at(0).device, "");
  EXPECT_THAT([&] { Session(runtime, doubling()); }, fails_with("frozen.Twice"));
  const Model sum = Model::build({floats("x", {1})}, {"y"}, [](Builder& b, const Values& in) {
    return Values{b.binary(TENON_BINARY_ADD, in[0], b.constant(Floats{4}, {1}))};
  });
  EXPECT_THAT(run_floats(Session(runtime, sum), {3}), ElementsAre(7));
}

}  // namespace
}  // namespace tenon::test
