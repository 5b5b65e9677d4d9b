// The constant store, and the builder's state around it.
#include <cstring>
#include <gtest/gtest.h>
#include <thread>

#include "core/graph/graph_view.hpp"
#include "core/passes/optimize.hpp"
#include "tests/graph/workbench.hpp"
#include "tests/support/errors.hpp"

namespace tenon::test {
namespace {

using testing::ElementsAre;

const graph::Constant& constant_of(const Builder::State& state, Value x) {
  return *state.tensor(x).constant;
}

Value stored(Builder& b, const Tensor& tensor) {
  return b.constant(StoredConstant{tensor.type(),
                                   tensor.shape(),
                                   {static_cast<const std::byte*>(tensor.data()), tensor.bytes()}});
}

TEST(Constants, ARunOfStoredRowsIsUsedInPlace) {
  Workbench b;
  const Tensor table = b.random.tensor(TENON_FLOAT32, {2, 5, 3});
  const Value x = stored(b, table);
  const auto address = [&](Value y) -> const void* {
    return b.store.acquire(constant_of(b.state, y)).get();
  };
  const Value plane = b.slice(x, {1, 0, 0}, {1, 5, 3});
  const auto rows = [&](const std::vector<int32_t>& indices) {
    return b.gather(plane, b.constant(indices, {1, 2}), 1);
  };
  const std::span<float> values = table.values<float>();
  EXPECT_EQ(address(rows({2, 3})), &values[21]);
  EXPECT_EQ(b.read_reals(rows({2, 4}))[3], values[27]);
  EXPECT_EQ(b.read_reals(b.slice(x, {0, 1, 0}, {2, 2, 3}))[6], values[18]);
}

TEST(Constants, EachFindingIsMadeOnce) {
  Workbench b;
  const graph::Constant& weights = constant_of(b.state, b.weights({4}));
  int32_t inspections = 0;
  const auto count = [&](const std::byte*) { return std::vector{++inspections}; };
  EXPECT_THAT(b.store.finding(weights, 0, count), ElementsAre(1));
  EXPECT_THAT(b.store.finding(weights, 1, count), ElementsAre(2));
  EXPECT_THAT(b.store.finding(weights, 0, count), ElementsAre(1));
}

TEST(Constants, EqualDescriptionsAreOne) {
  Workbench b;
  const auto id = [&](Value x) { return constant_of(b.state, x).id(); };
  const auto negated = [&](float value) { return b.unary(TENON_UNARY_NEG, b.scalar(value)); };
  EXPECT_EQ(id(negated(2)), id(negated(2)));
  EXPECT_NE(id(negated(2)), id(negated(3)));
  EXPECT_NE(id(b.scalar(0)), id(b.scalar(-0.0)));
  EXPECT_NE(id(b.convert(b.scalar(1), kUint8)), id(b.convert(b.scalar(1), kCoarseUint8)));
}

TEST(Constants, EveryShapeNamesTheSameWeightsWithoutReadingThem) {
  graph::ConstantStore store;
  // Only the first bytes exist: a guard page follows them.
  const auto memory = guarded_bytes(64);
  const auto weights_id = [&](int64_t size) {
    Builder::State state(store);
    Builder b(state);
    const Value weights = b.constant(StoredConstant{
        TENON_FLOAT32, {32, 8, 3, 3}, {static_cast<const std::byte*>(memory.get()), 1 << 20}});
    const Value x = state.add_input("x", TENON_FLOAT32, {1, size, size, 8});
    const Value y = b.conv(x, b.transpose(weights, {0, 2, 3, 1}), {}, {});
    state.add_output(b.binary(TENON_BINARY_MUL, y, b.scalar(3)));
    passes::optimize(state.graph, store);
    EXPECT_EQ(state.graph.nodes.size(), 1);
    return constant_of(state, {state.graph.nodes[0].inputs[1]}).id();
  };
  EXPECT_EQ(weights_id(5), weights_id(9));
}

TEST(Constants, StoredBytesAreSharedIfAlignedAndCopiedIfNot) {
  Workbench b;
  const Tensor tensor = b.random.reals({2, 3});
  const Value flat = b.reinterpret(b.reshape(stored(b, tensor), {6}), TENON_INT32);
  EXPECT_EQ(b.store.acquire(constant_of(b.state, flat)).get(), tensor.data());

  alignas(8) std::array<std::byte, 9> file{};
  const int64_t value = -5;
  std::memcpy(&file[1], &value, sizeof value);
  const Value odd = b.constant(StoredConstant{TENON_INT64, {1}, std::span(file).subspan(1)});
  EXPECT_EQ(reinterpret_cast<uintptr_t>(b.store.acquire(constant_of(b.state, odd)).get()) % 8, 0);
  EXPECT_THAT(b.read_integers(odd), ElementsAre(-5));
}

TEST(Constants, LargeResultsLastOnlyWhileHeld) {
  Workbench b;
  const auto outlives_its_holder = [&](int64_t count) {
    const Value x = b.unary(TENON_UNARY_ABS, b.weights({count}));
    graph::Bytes held = b.store.acquire(constant_of(b.state, x));
    EXPECT_EQ(b.store.acquire(constant_of(b.state, x)), held);
    const std::weak_ptr<const std::byte> watched = held;
    held.reset();
    return !watched.expired();
  };
  EXPECT_TRUE(outlives_its_holder(100));
  EXPECT_FALSE(outlives_its_holder(100'000));
}

TEST(Constants, StoreForgetsOldShapesButNotWhatTheyShare) {
  graph::ConstantStore store;
  uint64_t shared_id = 0;
  for (int32_t size = 0; size < 3000; ++size) {
    Builder::State state(store);
    Builder b(state);
    b.unary(TENON_UNARY_NEG, b.constant(std::vector<int32_t>(8192, size), {8192}));
    const uint64_t id = constant_of(state, b.unary(TENON_UNARY_EXP, b.scalar(1))).id();
    if (size == 0) shared_id = id;
    ASSERT_EQ(id, shared_id);
    ASSERT_LT(store.size(), 1200);
  }
}

TEST(Constants, LongChainsNeedNoDeepStack) {
  Workbench b;
  const Value one = b.scalar(1, TENON_INT32);
  Value sum = one;
  for (int i = 1; i < 60'000; ++i) sum = b.binary(TENON_BINARY_ADD, sum, one);
  EXPECT_THAT(b.read_integers(sum), ElementsAre(60'000));
}

TEST(Constants, ThreadsShareThem) {
  graph::ConstantStore store;
  std::array<int64_t, 4> totals{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int64_t& total : totals) {
      threads.emplace_back([&store, &total] {
        Builder::State state(store);
        Builder b(state);
        for (int i = 0; i < 500; ++i) {
          total += b.read_integers(b.unary(TENON_UNARY_NEG, b.scalar(i)))[0];
        }
      });
    }
  }
  EXPECT_THAT(totals, testing::Each(-499 * 250));
  EXPECT_EQ(store.size(), 3 * 500);
}

TEST(Constants, AFailingKernelIsAnError) {
  Workbench b;
  const Value y = b.gather(b.weights({3}), b.constant<int32_t>({0, 3}, {2}), 0);
  EXPECT_THAT([&] { b.read(y); }, fails_with("constant gather"));
}

TEST(BuilderState, ReadingDataNamesTheStepsInputsAndRollsBack) {
  Workbench b;
  const Value older = b.unary(TENON_UNARY_ABS, b.input({2}));
  b.state.begin_step("reader");
  try {
    b.read_integers(b.binary(TENON_BINARY_ADD, older, older));
    FAIL() << "read run-time data";
  } catch (const DataDependence& need) {
    EXPECT_THAT(need.values, ElementsAre(older));
  }
  b.state.abandon_step();
  EXPECT_EQ(b.node_names(), "unary.abs");
}

TEST(GraphView, ExposesWhatCrossesThePartitionsEdge) {
  Workbench b;
  const Value first = b.unary(TENON_UNARY_ABS, b.input({2}));
  const Value second = b.binary(TENON_BINARY_ADD, first, b.weights({2}));
  const Value third = b.unary(TENON_UNARY_EXP, second);
  const Value fourth = b.binary(TENON_BINARY_MUL, third, first);
  b.state.add_output(b.binary(TENON_BINARY_SUB, fourth, second));
  const graph::GraphView view(b.state.graph, std::array{1, 2, 3}, use_counts(b.state.graph));
  EXPECT_THAT(view.inputs(), ElementsAre(first.id));
  EXPECT_THAT(view.outputs(), ElementsAre(second.id, fourth.id));
  const TenonNode& add = *view.abi().nodes[0];
  EXPECT_EQ(view.tensor_id(add.inputs[0]), first.id);
  EXPECT_NE(view.abi().tensors[add.inputs[1]]->constant, 0);
}

}  // namespace
}  // namespace tenon::test
