// Inputs, outputs, signatures and profiles.
#include <algorithm>
#include <bit>

#include "tests/runtime/fixtures.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {
namespace {

using Sessions = Mocked;

TEST_F(Sessions, OutputsMayBeInputsConstantsOrRepeats) {
  const Model model =
      Model::build({floats("x", {2})}, {"a", "b", "c", "d"}, [](Builder& b, const Values& in) {
        const Value negated = b.unary(TENON_UNARY_NEG, in[0]);
        return Values{negated, in[0], b.unary(TENON_UNARY_NEG, b.scalar(7)), negated};
      });
  const Tensor x = tensor_of<float>({1, 2});
  const std::vector<Tensor> y = Session(runtime(), model).run({x});
  EXPECT_THAT(values_of(y[0]), ElementsAre(-1, -2));
  EXPECT_THAT(values_of(y[1]), ElementsAre(1, 2));
  EXPECT_THAT(values_of(y[2]), ElementsAre(-7));
  EXPECT_THAT(values_of(y[3]), ElementsAre(-1, -2));
  EXPECT_NE(y[1].data(), x.data());
  EXPECT_NE(y[3].data(), y[0].data());
}

TEST_F(Sessions, CallersBuffersAreUsedInPlace) {
  std::vector<void*> seen;
  hooks.run = [&](const TenonRun& run) {
    seen = {plugin::host_bytes(run.inputs[0]), plugin::host_bytes(run.outputs[0])};
  };
  const Tensor x = tensor_of<float>({1, 2, 3});
  const Tensor y = guarded_tensor(TENON_FLOAT32, {3});
  std::vector<Tensor> outputs{y};
  Session(runtime(), negation()).run(std::vector<TensorView>{x}, outputs);
  EXPECT_THAT(seen, ElementsAre(x.data(), y.data()));
  EXPECT_THAT(values_of(y), ElementsAre(-1, -2, -3));
}

TEST_F(Sessions, OutputsThatDoNotFitAreReplaced) {
  const Session session(runtime(), negation({}));
  for (const Tensor& unfit : {Tensor(), Tensor(TENON_INT32, {}), Tensor(TENON_FLOAT32, {1})}) {
    std::vector<Tensor> outputs{unfit, unfit};
    session.run(std::vector<TensorView>{scalar_of(4.F)}, outputs);
    ASSERT_EQ(outputs.size(), 1);
    EXPECT_EQ(outputs[0].shape(), Shape{});
    EXPECT_THAT(values_of(outputs[0]), ElementsAre(-4));
  }
}

TEST_F(Sessions, AnOutputMayBeFedBackAsTheNextInput) {
  const auto after_two_runs = [&](const Lowering& body) {
    const Session session(runtime(), Model::build({floats("x", {kFree})}, {"y"}, body));
    std::vector<Tensor> outputs{tensor_of<float>({1, 2, 3})};
    for (int i = 0; i < 2; ++i) session.run(std::vector<TensorView>{outputs[0]}, outputs);
    return values_of(outputs[0]);
  };
  const Lowering reverse = [](Builder& b, const Values& in) {
    return Values{b.slice(in[0], {2}, {3}, {-1})};
  };
  const Lowering grow = [](Builder& b, const Values& in) {
    return Values{b.concat({b.slice(in[0], {1}, {1}), in[0]}, 0)};
  };
  EXPECT_THAT(after_two_runs(reverse), ElementsAre(1, 2, 3));
  EXPECT_THAT(after_two_runs(grow), ElementsAre(1, 2, 1, 2, 3));
}

TEST_F(Sessions, EmptyTensorsRun) {
  const Shape no_rows{0, 2};
  const auto y = Session(runtime(), projection()).run({{TENON_FLOAT32, no_rows, nullptr}});
  EXPECT_EQ(y[0].shape(), no_rows);
}

TEST_F(Sessions, AWrongInputShowsWhatWasGivenAndWhatTheModelTakes) {
  const Session session(runtime(), negation({1, 3, 8, 8}));
  const auto giving = [&](Type type, const Shape& shape) {
    return [=] { session.run({guarded_tensor(type, shape)}); };
  };
  const std::string taken = "the model takes float32 [1, 3, 8, 8]";
  EXPECT_THAT(giving(TENON_UINT8, {1, 3, 8, 8}), fails_with("'x'", "uint8 [1, 3, 8, 8]", taken));
  EXPECT_THAT(giving(TENON_FLOAT32, {3, 8, 8}), fails_with("float32 [3, 8, 8]", taken));
  EXPECT_THAT(giving(TENON_FLOAT32, {1, 8, 8, 3}), fails_with("[1, 8, 8, 3]", taken, "channels"));
  EXPECT_THAT([&] { session.run({}); }, fails_with("0 inputs", "takes 1", "'x' float32"));
  EXPECT_THAT([&] { session.prepare({{kFree, 3, 8, 8}}); }, fails_with("'x'", "[?, 3, 8, 8]"));
  const Shape shape{1, 3, 8, 8};
  EXPECT_THAT([&] { session.run({{TENON_FLOAT32, shape, nullptr}}); }, fails_with("no data"));
}

TEST_F(Sessions, ADeclaredSizeMayBeOverriddenWhereTheGraphAllows) {
  EXPECT_THAT(run_floats(Session(runtime(), negation({1})), {1, 2}), ElementsAre(-1, -2));
  const Session session(runtime(), projection());
  EXPECT_THAT([&] { session.run({Random(1).reals({1, 5})}); },
              fails_with("given float32 [1, 5]", "takes float32 [?, 2]", "node 'body'"));
}

TEST_F(Sessions, AnyNamedTensorCanBeAnOutput) {
  FunctionWriter f;
  const Slot negated = f.unary(TENON_UNARY_NEG, f.input("x"), "negated");
  const Slot unneeded =
      f.step([](Builder&, const Values&) -> Values { throw Error("no"); }, {negated});
  const Model model = model_of({floats("x", {2})}, f.finish({unneeded}));

  const Session session(runtime(), model, {.outputs = {"negated", "x"}});
  EXPECT_EQ(session.outputs().at(0).name, "negated");
  EXPECT_EQ(session.outputs().at(0).shape, Shape{2});
  const auto y = session.run({tensor_of<float>({1, 2})});
  EXPECT_THAT(values_of(y.at(0)), ElementsAre(-1, -2));
  EXPECT_THAT(values_of(y.at(1)), ElementsAre(1, 2));
  EXPECT_THAT([&] { Session(runtime(), model, {.outputs = {"nope"}}); }, fails_with("'nope'"));
}

TEST_F(Sessions, AFailedRunLeavesTheSessionUsable) {
  const Session session(runtime(), negation());
  hooks.setup = [] { throw Error("no memory on the device"); };
  EXPECT_THAT([&] { run_floats(session, {1}); },
              fails_with("'mock' failed to set up", "no memory"));
  hooks.setup = nullptr;
  hooks.run = [](const TenonRun&) { throw Error("device lost"); };
  EXPECT_THAT([&] { run_floats(session, {1}); },
              fails_with("'unary_0' (unary.neg)", "device lost"));
  hooks.run = nullptr;
  EXPECT_THAT(run_floats(session, {1}), ElementsAre(-1));
}

TEST_F(Sessions, DenormalsAreFlushedDuringARunAndOnlyThen) {
  const auto denormals_survive = [] {
    const volatile float tiny = 1e-40F;
    return std::bit_cast<uint32_t>(tiny * 2) != 0;
  };
  bool survived_in_run = true;
  hooks.run = [&](const TenonRun&) {
    survived_in_run = denormals_survive();
    throw Error("failed");
  };
  EXPECT_THROW(run_floats(Session(runtime(), negation()), {1}), Error);
  EXPECT_FALSE(survived_in_run);
  EXPECT_TRUE(denormals_survive());
}

TEST_F(Sessions, AProfileHasThePluginsSpansOrOneForEachPartition) {
  FunctionWriter f;
  const Slot y = f.unary(TENON_UNARY_COS, f.unary(TENON_UNARY_SIN, f.input("x")));
  const Session session(runtime(), model_of({floats("x", {4})}, f.finish({y})));
  const Tensor x = Random(1).reals({4});

  const std::vector<Span> nodes = session.profile({x});
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[1].name, "Op_1");
  EXPECT_EQ(nodes[1].backend, "mock");
  EXPECT_TRUE(std::ranges::is_sorted(
      std::vector<int64_t>{0, nodes[0].begin_ns, nodes[0].end_ns, nodes[1].begin_ns}));

  hooks.records_spans = false;
  const std::vector<Span> partitions = session.profile({x});
  ASSERT_EQ(partitions.size(), 1);
  EXPECT_EQ(partitions[0].name, "2 nodes from 'Op_0' to 'Op_1'");
}

using State = Mocked;

TEST_F(State, BelongsToOneSessionAndCanBeReset) {
  const Model model = accumulator();
  const Runtime shared = runtime();
  const Session a(shared, model);
  const Session b(shared, model);
  run_floats(a, {1, 2});
  EXPECT_THAT(run_floats(a, {10, 20}), ElementsAre(11, 22));
  EXPECT_THAT(run_floats(b, {5}), ElementsAre(5));
  a.release_memory();
  EXPECT_THAT(run_floats(a, {100}), ElementsAre(111, 122));
  a.reset_state();
  EXPECT_THAT(run_floats(a, {7}), ElementsAre(7));
}

TEST_F(State, SurvivesAFailedRunAndTheCallersWrites) {
  const Session session(runtime(), accumulator());
  session.run({tensor_of<float>({1})})[0].values<float>()[0] = 99;
  hooks.run = [](const TenonRun&) { throw Error("failed"); };
  EXPECT_THROW(run_floats(session, {50}), Error);
  hooks.run = nullptr;
  EXPECT_THAT(run_floats(session, {2}), ElementsAre(3));
}

TEST_F(State, IsSharedBySignatures) {
  FunctionWriter initial;
  FunctionWriter set;
  FunctionWriter get;
  const Slot x = set.input("x");
  set.input("held");
  const Slot held = get.input("held");
  Recipe recipe{.entries = {entry_of({floats("x", {kFree})}, set.finish({x}), 1),
                            entry_of({}, get.finish({held, held}), 1)},
                .initial_state = initial.finish({initial.constant(8)})};
  recipe.entries[0].name = "set";
  recipe.entries[1].name = "get";
  const Session session(runtime(), Model(recipe));

  EXPECT_THAT(values_of(session.run({}, "get").at(0)), ElementsAre(8));
  session.run({tensor_of<float>({4, 5})}, "set");
  EXPECT_THAT(values_of(session.run({}, "get").at(0)), ElementsAre(4, 5));
  EXPECT_THAT([&] { session.run({}, "put"); }, fails_with("'put'", "'set', 'get'"));
}

using BoundOutputs = Mocked;

TEST_F(BoundOutputs, AreWhatThePluginWrites) {
  const std::vector<Tensor> held{tensor_of(Floats{1, 2})};
  const std::vector<Tensor> outputs{tensor_of(Floats{0, 0})};
  hooks.run = [&](const TenonRun& run) {
    EXPECT_EQ(plugin::host_bytes(run.inputs[0]), held[0].data());
    EXPECT_EQ(plugin::host_bytes(run.outputs[0]), outputs[0].data());
  };
  Session(Runtime(config({"mock"})), negation())
      .run_into(std::vector<TensorView>{held[0]}, outputs);
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(-1, -2));
}

TEST_F(BoundOutputs, OneThatDoesNotFitIsAnErrorAndLeavesTheState) {
  const Session session(runtime(), accumulator());
  const Tensor x = tensor_of(Floats{1, 2});
  const auto run_into = [&](const std::vector<Tensor>& outputs) {
    return [&, outputs] { session.run_into(std::vector<TensorView>{x}, outputs); };
  };
  EXPECT_THAT(run_into({}), fails_with("0 outputs were bound"));
  EXPECT_THAT(run_into({Tensor(TENON_FLOAT32, {3})}),
              fails_with("'y0' is float32 [2]", "float32 [3]"));
  EXPECT_THAT(run_into({Tensor(TENON_INT32, {2})}), fails_with("another type"));
  EXPECT_THAT(run_floats(session, {1, 2}), ElementsAre(1, 2));
}

}  // namespace
}  // namespace tenon::test
