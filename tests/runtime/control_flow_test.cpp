// Branches, loops, lists and sizes that depend on data.
#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

using ControlFlow = Mocked;

std::shared_ptr<Function> unary_function(TenonUnaryKind kind) {
  FunctionWriter f;
  return f.finish({f.unary(kind, f.input())});
}

Branch square_or_negate() {
  return {unary_function(TENON_UNARY_SQUARE), unary_function(TENON_UNARY_NEG)};
}

Values first_elements(Builder& b, const Values& in) {
  return {b.slice(in[0], {0}, b.read_integers(in[1]))};
}

// A loop's body, whose first two inputs are declared.
struct BodyWriter : FunctionWriter {
  Slot trip = input("trip");
  Slot condition = input("condition");
};

// Runs `loop` on the input x, for as many trips as the second input says.
Model looping(const Loop& loop) {
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slots inputs{f.input("trips"), TENON_ABSENT, x};
  return model_of({floats("x", {kFree}), {"trips", TENON_INT64}},
                  f.finish(f.steps(loop, inputs, 1 + loop.scanned.size(), "Loop")));
}

std::vector<Tensor> run_counted(const Session& session, const Floats& x, int64_t count) {
  return session.run({tensor_of(x), scalar_of(count)});
}

TEST_F(ControlFlow, ABranchOnShapesIsInlined) {
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot is_long =
      f.step([](Builder& b,
                const Values& in) { return Values{b.scalar(b.dim(in[0], 0) > 1, TENON_BOOL)}; },
             {x});
  const Session session(runtime(),
                        model_of({floats("x", {kFree})},
                                 f.finish(f.steps(square_or_negate(), {is_long, x}, 1, "If"))));
  EXPECT_THAT(run_floats(session, {3}), ElementsAre(-3));
  EXPECT_THAT(run_floats(session, {3, 4}), ElementsAre(9, 16));
  const Plan plan = session.prepare({{1}});
  EXPECT_TRUE(plan.complete);
  EXPECT_EQ(plan.nodes.at(0).name, "If_1/else/Op_0");
}

TEST_F(ControlFlow, ABranchOnDataIsPlannedOnceForEachSide) {
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot is_large = f.binary(TENON_BINARY_LESS, f.constant(5), x);
  const Slot chosen = f.steps(square_or_negate(), {is_large, x}, 1, "If")[0];
  const Session session(
      runtime(), model_of({floats("x", {1})}, f.finish({f.binary(TENON_BINARY_SUB, chosen, x)})));
  EXPECT_FALSE(session.prepare({{1}}).complete);
  for (const float value : {1.F, 10.F, 2.F, 20.F}) {
    EXPECT_THAT(run_floats(session, {value}),
                ElementsAre((value > 5 ? value * value : -value) - value));
  }
  EXPECT_EQ(hooks.programs_created, 3);
  EXPECT_THAT([&] { run_floats(session, {1, 2}); }, fails_with("(If)", "one element"));
}

TEST_F(ControlFlow, SizesMayDependOnData) {
  const Session session(runtime(), prefix());
  EXPECT_THAT(values_of(run_counted(session, {1, 2, 3}, 2)[0]), ElementsAre(-2, -4));
  EXPECT_THAT(values_of(run_counted(session, {1, 2, 3}, 0)[0]), ElementsAre());
  EXPECT_THAT([&] { run_counted(session, {1, 2, 3}, 4); }, fails_with("node 'Op_1'"));
  const int programs = hooks.programs_created;
  EXPECT_THAT(values_of(run_counted(session, {4, 5, 6}, 2)[0]), ElementsAre(-8, -10));
  EXPECT_EQ(hooks.programs_created, programs);
}

TEST_F(ControlFlow, AStageMayEndInsideABranch) {
  FunctionWriter inner;
  const Slot values = inner.unary(TENON_UNARY_NEG, inner.input());
  const auto side = inner.finish({inner.step(first_elements, {values, inner.input()})});
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot count = f.input("count");
  const Slot squares = f.unary(TENON_UNARY_SQUARE, x);
  const Slot first = f.steps(Branch{side, side}, {f.constant(1, TENON_BOOL), x, count}, 1)[0];
  const Session session(runtime(), model_of({floats("x", {kFree}), {"count", TENON_INT64}},
                                            f.finish({first, squares, count})));
  const auto y = run_counted(session, {1, 2, 3}, 2);
  EXPECT_THAT(values_of(y[0]), ElementsAre(-1, -2));
  EXPECT_THAT(values_of(y[1]), ElementsAre(1, 4, 9));
  EXPECT_THAT(values_of<int64_t>(y[2]), ElementsAre(2));
}

TEST_F(ControlFlow, ALoopCarriesAndStacksWithOnePlan) {
  const Session session(runtime(), doubling_loop());
  const auto y = run_counted(session, {1, 3}, 5);
  EXPECT_THAT(values_of(y[0]), ElementsAre(32, 96));
  EXPECT_EQ(y[1].shape(), (Shape{5, 2}));
  EXPECT_THAT(values_of(y[1]), ElementsAre(2, 6, 4, 12, 8, 24, 16, 48, 32, 96));
  EXPECT_EQ(hooks.programs_created, 1);

  const auto none = run_counted(session, {1, 3}, -1);
  EXPECT_THAT(values_of(none[0]), ElementsAre(1, 3));
  EXPECT_EQ(none[1].shape(), (Shape{0, 0}));
}

TEST_F(ControlFlow, AConstantCounterDoesNotNeedAPlanForEachTrip) {
  BodyWriter body;
  const Slot next = body.binary(TENON_BINARY_ADD, body.input("count"), body.constant(1));
  const Slot go_on = body.binary(TENON_BINARY_LESS, next, body.input("limit"));
  FunctionWriter f;
  const Slots inputs{TENON_ABSENT, f.constant(1, TENON_BOOL), f.constant(0), f.input("limit")};
  const Session session(
      runtime(), model_of({floats("limit", {1})},
                          f.finish(f.steps(Loop{body.finish({go_on, next}), 1}, inputs, 1))));
  EXPECT_THAT(run_floats(session, {499.5F}), ElementsAre(500));
  EXPECT_EQ(hooks.programs_created, 1);
}

TEST_F(ControlFlow, CarriedValuesMayChangeShapeButScannedOnesMayNot) {
  const auto session_of = [&](bool scans) {
    BodyWriter body;
    const Slot longer = body.step(
        [](Builder& b, const Values& in) {
          return Values{b.concat({in[0], b.reshape(b.convert(in[1], TENON_FLOAT32), {1})}, 0)};
        },
        {body.input(), body.trip});
    if (!scans) return Session(runtime(), looping({body.finish({body.condition, longer}), 1}));
    return Session(runtime(), looping({body.finish({body.condition, longer, longer}), 1, {{}}}));
  };
  EXPECT_THAT(values_of(run_counted(session_of(false), {9}, 3)[0]), ElementsAre(9, 0, 1, 2));
  EXPECT_THAT([&] { run_counted(session_of(true), {9}, 3); },
              fails_with("(Loop)", "trip 1", "[3]"));
}

TEST_F(ControlFlow, LoopsNest) {
  BodyWriter inner;
  const Slot plus_one = inner.binary(TENON_BINARY_ADD, inner.input(), inner.constant(1));
  BodyWriter outer;
  const Slot sum = outer.steps(Loop{inner.finish({inner.condition, plus_one}), 1},
                               {outer.trip, TENON_ABSENT, outer.input()}, 1)[0];
  const Session session(runtime(),
                        looping({outer.finish({outer.condition, sum, outer.trip}), 1, {{}}}));
  const auto y = run_counted(session, {100}, 5);
  EXPECT_THAT(values_of(y[0]), ElementsAre(100 + 0 + 1 + 2 + 3 + 4));
  EXPECT_THAT(values_of<int64_t>(y[1]), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(ControlFlow, ALoopsConditionMustBeOneBool) {
  BodyWriter body;
  const Slot x = body.input();
  const Session session(runtime(), looping({body.finish({x, x}), 1}));
  EXPECT_THAT([&] { run_counted(session, {1}, 2); },
              fails_with("(Loop)", "one bool", "float32 [1]"));
}

TEST_F(ControlFlow, ListsCrossStagesAndLoops) {
  const Lowering append_prefix = [](Builder& b, const Values& in) {
    Values items = b.items(in[0]);
    items.push_back(first_elements(b, {in[1], in[2]})[0]);
    return Values{b.list(items)};
  };
  BodyWriter body;
  const Slot so_far = body.input();
  const Slot longer = body.step(append_prefix, {so_far, body.input(), body.trip});

  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot start = f.step(
      [](Builder& b, const Values&) { return Values{b.list({b.constant(Floats{7}, {1})})}; }, {});
  const Slot list = f.steps(Loop{body.finish({body.condition, longer}), 1},
                            {f.input("trips"), TENON_ABSENT, start, x}, 1)[0];
  const Slot joined = f.step(
      [](Builder& b, const Values& in) { return Values{b.concat(b.items(in[0]), 0)}; }, {list});
  const Session session(
      runtime(), model_of({floats("x", {kFree}), {"trips", TENON_INT64}}, f.finish({joined})));
  EXPECT_THAT(values_of(run_counted(session, {1, 2, 3}, 4)[0]), ElementsAre(7, 1, 1, 2, 1, 2, 3));
  EXPECT_THAT(values_of(run_counted(session, {4, 5, 6}, 3)[0]), ElementsAre(7, 4, 4, 5));
}

TEST_F(ControlFlow, AListCannotBeAnOutput) {
  const Lowering body = [](Builder& b, const Values& in) { return Values{b.list(in)}; };
  const Session session(runtime(), Model::build({floats("x", {1})}, {"y"}, body));
  EXPECT_THAT([&] { run_floats(session, {1}); }, fails_with("'y'", "a list"));
}

}  // namespace
}  // namespace tenon::test
