// Checking recipes, and what a model says of itself.
#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

std::shared_ptr<Function> two_negations() {
  FunctionWriter f;
  return f.finish({f.unary(TENON_UNARY_NEG, f.unary(TENON_UNARY_NEG, f.input("x"), "a"), "b")});
}

// Calls `inner` `calls` times in a row, each time through a branch.
std::shared_ptr<Function> calling(const std::shared_ptr<Function>& inner, int calls) {
  FunctionWriter f;
  Slot x = f.input();
  const Slot yes = f.constant(1, TENON_BOOL);
  for (int i = 0; i < calls; ++i) x = f.steps(Branch{inner, inner}, {yes, x}, 1, "If")[0];
  return f.finish({x});
}

TEST(Recipes, BrokenOnesAreRefused) {
  const std::vector<std::pair<std::function<void(Function&)>, std::string>> cases{
      {[](Function& f) { f.steps[1].inputs = {7}; }, "node 'Op_1' (Op): there is no tensor 7"},
      {[](Function& f) { f.outputs = {-2}; }, "no tensor -2"},
      {[](Function& f) { f.steps[0].inputs = {2}; }, "('b') is used before"},
      {[](Function& f) { f.steps[1].outputs = {1}; }, "('a') is written twice"},
      {[](Function& f) { f.steps[0].action = Lowering(); }, "no lowering"},
      {[](Function& f) { f.steps[0].action = Branch(); }, "missing"},
      {[](Function& f) { f.steps[0].action = Branch{two_negations(), two_negations()}; },
       "condition"},
      {[](Function& f) { f.steps[0].action = Loop{two_negations(), 1}; }, "trip limit"},
  };
  for (const auto& [damage, message] : cases) {
    const std::shared_ptr<Function> function = two_negations();
    damage(*function);
    EXPECT_THAT([&] { model_of({floats("x", {1})}, function); }, fails_with(message));
  }
  EXPECT_THAT([] { model_of({}, two_negations()); }, fails_with("0 inputs", "takes 1"));
  EXPECT_THAT([] { negation({-5}); }, fails_with("'x'", "negative"));
  EXPECT_THAT([] { Model{Recipe()}; }, fails_with("no graph"));
}

TEST(Recipes, NestingAndInlinedSizeAreLimited) {
  const auto nested = [](int depth, int calls) {
    std::shared_ptr<Function> function = two_negations();
    for (int i = 1; i < depth; ++i) function = calling(function, calls);
    return model_of({floats("x", {1})}, function);
  };
  EXPECT_THAT(run_floats(Session(reference_runtime(), nested(64, 1)), {3}), ElementsAre(3));
  EXPECT_THAT([&] { nested(65, 1); }, fails_with("more than 64 deep"));
  EXPECT_THAT([&] { nested(40, 2); }, fails_with("more than 10000000 nodes"));
}

TEST(Recipes, OperatorsOfASharedFunctionCountOnce) {
  const Model model = model_of({floats("x", {1})}, calling(two_negations(), 3));
  EXPECT_EQ(model.operators(), (std::map<std::string, int64_t>{{"If", 3}, {"Op", 2}}));
}

TEST(Recipes, OneBadNodeAmongAHundredIsNamed) {
  const auto with_bad_node = [](const std::string& name) {
    FunctionWriter f;
    Slot x = f.input("x");
    for (int i = 0; i < 100; ++i) {
      x = f.unary(TENON_UNARY_SIN, x, "t" + std::to_string(i));
      if (i != 56) continue;
      const Lowering bad = [](Builder& b, const Values& in) {
        return Values{b.reshape(in[0], {7})};
      };
      x = f.steps(bad, {x}, 1, "Reshape", name)[0];
    }
    Session(reference_runtime(), model_of({floats("x", {2, 3})}, f.finish({x})));
  };
  EXPECT_THAT([&] { with_bad_node("flatten"); },
              fails_with("node 'flatten' (Reshape)", "'t56' float32 [2, 3]", "[7]"));
  EXPECT_THAT([&] { with_bad_node(""); }, fails_with("node 'Reshape_57' (Reshape)"));
}

TEST(Recipes, AnyFailureOfALoweringIsAnError) {
  const auto session_of = [](const Lowering& body) {
    Session(reference_runtime(), Model::build({floats("x", {1})}, {"y"}, body));
  };
  EXPECT_THAT([&] { session_of([](Builder&, const Values& in) { return Values{in.at(3)}; }); },
              fails_with("node 'body'"));
  EXPECT_THAT([&] { session_of([](Builder&, const Values&) { return Values{}; }); },
              fails_with("none for 'y'"));
}

TEST(Recipes, UndeclaredOutputsComeFromATrial) {
  const auto output_of = [](const Shape& shape) {
    const Lowering body = [](Builder& b, const Values& in) {
      const Value pooled = b.pool(TENON_POOL_MAX, in[0], {.size = {8}});
      return Values{b.convert(pooled, {TENON_INT8, 0.5F, 3})};
    };
    return Model::build({floats("x", shape)}, {"y"}, body).signatures()[0].outputs.at(0);
  };
  EXPECT_EQ(output_of({1, 10, 2}).shape, (Shape{1, 3, 2}));
  EXPECT_EQ(output_of({1, kFree, 2}).shape, Shape(3, kFree));
  EXPECT_EQ(output_of({1, kFree, 2}).encoding, Encoding(TENON_INT8, 0.5F, 3));
}

TEST(Recipes, ATrialSeesPastReadsAndLoops) {
  EXPECT_EQ(prefix().signatures()[0].outputs.at(0).shape, Shape{kFree});
  EXPECT_EQ(doubling_loop().signatures()[0].outputs.at(1).shape, (Shape{kFree, kFree}));
}

}  // namespace
}  // namespace tenon::test
