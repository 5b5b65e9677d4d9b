// What is cached, what is shared, and what a run allocates.
#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <thread>

#include "tests/runtime/fixtures.hpp"
#include "tests/support/random.hpp"

namespace {

thread_local int64_t allocations = 0;

void* counted(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(max_align_t)}) {
  ++allocations;
  const auto unit = static_cast<size_t>(alignment);
  return std::aligned_alloc(unit, (bytes / unit + 1) * unit);
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace

// These replace the standard library's for the whole process, libtenon and the plugins included.
void* operator new(size_t bytes) { return or_throw(counted(bytes)); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return counted(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return or_throw(counted(bytes, alignment));
}
void* operator new(size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return counted(bytes, alignment);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

namespace tenon::test {
namespace {

class Memory : public Mocked {
 protected:
  // Makes the mock ask for one cached entry in each partition, as a packing plugin does.
  void pack(const std::function<int64_t(const plugin::Graph&)>& key_of) {
    hooks.create = [this, key_of](const plugin::Graph& graph) {
      graph.cached(std::vector{key_of(graph)}, 100, [this](std::byte*) { ++fills; });
    };
  }
  static int64_t weights_of(const plugin::Graph& graph) {
    return static_cast<int64_t>(graph.node(0).input(1).constant());
  }
  static int64_t rows_of(const plugin::Graph& graph) { return graph.node(0).input(0).dim(0); }

  std::atomic<int> fills = 0;
};

TEST_F(Memory, ARunAtAKnownShapeAllocatesNothing) {
  take_only(TENON_OP_UNARY);
  const Tensor x = Random(1).reals({300});
  const Tensor count = scalar_of<int64_t>(5);
  const std::vector<std::pair<Model, std::vector<TensorView>>> cases{{negation(), {x}},
                                                                     {prefix(), {x, count}},
                                                                     {doubling_loop(), {x, count}},
                                                                     {accumulator(), {x}}};
  for (const auto& [model, inputs] : cases) {
    const Session session(runtime(), model);
    std::vector<Tensor> outputs;
    const int64_t at_start = allocations;
    // The accumulator's state takes its shape in the first run.
    for (int i = 0; i < 2; ++i) session.run(inputs, outputs);
    const int64_t once_known = allocations;
    for (int i = 0; i < 20; ++i) session.run(inputs, outputs);
    EXPECT_GT(once_known, at_start);
    EXPECT_EQ(allocations, once_known);
  }
}

TEST_F(Memory, ChangingSizesGiveFreshResultsWithoutPackingAgain) {
  pack(weights_of);
  const Session session(runtime(), projection());
  for (const int64_t rows : {224, 320, 224}) {
    const Tensor x = Random(rows).reals({rows, 2});
    EXPECT_EQ(values_of(session.run({x})[0]),
              values_of(Session(reference_runtime(), projection()).run({x})[0]));
  }
  EXPECT_EQ(fills, 1);
  EXPECT_EQ(hooks.programs_created, 2);
}

TEST_F(Memory, PlansLevelOffAndCanBeReleased) {
  pack(weights_of);
  const Session session(runtime(), projection());
  for (int64_t rows = 1; rows <= 1000; ++rows) session.prepare({{rows, 2}});
  EXPECT_EQ(hooks.programs_alive, 256);
  EXPECT_EQ(hooks.instances_alive, 256);
  EXPECT_EQ(fills, 1);
  session.release_memory();
  EXPECT_EQ(hooks.programs_alive, 0);
  EXPECT_EQ(hooks.instances_alive, 0);
  EXPECT_THAT(values_of(session.run({tensor_of<float>({1, 1}, {1, 2})})[0]), ElementsAre(4, 6));
}

TEST_F(Memory, WeightsGoWithTheLastPlanThatUsedThem) {
  pack(rows_of);
  const Session session(runtime(), projection());
  for (int64_t rows = 1; rows <= 300; ++rows) session.prepare({{rows, 2}});
  session.prepare({{300, 2}});
  EXPECT_EQ(fills, 300);
  session.prepare({{1, 2}});
  EXPECT_EQ(fills, 301);
}

TEST_F(Memory, PlansWithLargeWeightsOfTheirOwnAreFew) {
  hooks.create = [](const plugin::Graph& graph) {
    graph.cached(std::vector{rows_of(graph)}, size_t{10} << 20, [](std::byte*) {});
  };
  const Session session(runtime(), projection());
  for (int64_t rows = 1; rows <= 20; ++rows) session.prepare({{rows, 2}});
  EXPECT_EQ(hooks.programs_alive, 6);
}

TEST_F(Memory, SessionsShareProgramsAndRuntimesShareWeights) {
  pack(weights_of);
  const Model model = projection();
  const Runtime shared = runtime();
  std::vector<Session> sessions;
  for (int i = 0; i < 8; ++i) sessions.emplace_back(shared, model).prepare({{3, 2}});
  EXPECT_EQ(hooks.programs_created, 1);
  EXPECT_EQ(hooks.instances_alive, 8);

  Session(runtime(), model).prepare({{3, 2}});
  EXPECT_EQ(hooks.programs_created, 2);
  EXPECT_EQ(fills, 1);

  sessions[0].release_memory();
  EXPECT_EQ(hooks.programs_alive, 1);
  sessions.clear();
  EXPECT_EQ(hooks.programs_alive, 0);
}

TEST_F(Memory, CachedWeightsStartAlignedAndZeroedAndFillsMayNest) {
  hooks.create = [&](const plugin::Graph& graph) {
    for (const size_t bytes : {size_t{0}, size_t{10}, size_t{100'000}, size_t{3'000'001}}) {
      graph.cached(std::vector<int64_t>{1}, bytes, [&](std::byte* weights) {
        EXPECT_EQ(reinterpret_cast<uintptr_t>(weights) % TENON_ALIGNMENT, 0);
        EXPECT_EQ(std::count(weights, weights + bytes, std::byte{0}), bytes);
        graph.cached(std::vector<int64_t>{2}, 8, [&](std::byte*) { ++fills; });
        ++fills;
      });
    }
  };
  const Session session(runtime(), negation({1}));
  EXPECT_EQ(fills, 5);
}

TEST_F(Memory, AFailedFillIsNotKept) {
  hooks.create = [&](const plugin::Graph& graph) {
    const std::byte* weights = graph.cached(std::vector<int64_t>{1}, 1, [&](std::byte* byte) {
      *byte ^= std::byte{1};
      plugin::require(++fills > 1, "not this time");
    });
    EXPECT_EQ(*weights, std::byte{1});
  };
  const Session session(runtime(), negation());
  EXPECT_EQ(session.prepare({{1}}).nodes.at(0).backend, "reference");
  EXPECT_EQ(session.prepare({{2}}).nodes.at(0).backend, "mock");
  EXPECT_EQ(fills, 2);
}

TEST_F(Memory, ConcurrentRequestsFillOnce) {
  hooks.create = [&](const plugin::Graph& graph) {
    const std::byte* weights = graph.cached(std::vector<int64_t>{1}, 1, [&](std::byte* byte) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      *byte = std::byte{7};
      ++fills;
    });
    EXPECT_EQ(*weights, std::byte{7});
  };
  const Model model = negation();
  std::vector<Session> sessions;
  sessions.reserve(4);
  for (int i = 0; i < 4; ++i) sessions.emplace_back(runtime(), model);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const Session& session : sessions) threads.emplace_back([&] { session.prepare({{1}}); });
  threads.clear();
  EXPECT_EQ(fills, 1);
}

}  // namespace
}  // namespace tenon::test
