// Convolutions and matrix products against the reference, by every loop that a tuning may choose.
#include <algorithm>
#include <gtest/gtest.h>

#include "tests/gpu/fixture.hpp"

namespace tenon::test {
namespace {

using conformance::Weights;

const Window kSame3x3{.size = {3, 3}, .padding = Padding::kSameUpper};

int64_t few_channels(Sketch& sketch) { return sketch.pick({1, 3, 4, 5, 8, 12}); }

Value small_map(Sketch& sketch, int64_t channels) {
  const int rank = sketch.pick({3, 4, 4, 5});
  Shape shape = sketch.shape(rank, rank == 5 ? 3 : 5);
  shape.back() = channels;
  return sketch.input(shape);
}

TEST(Product, AnyConvolution) {
  expect_matches_reference([](Sketch& sketch) {
    const int64_t groups = sketch.pick({1, 1, 2});
    const Value x = small_map(sketch, groups * few_channels(sketch));
    const Window window = random_window(sketch, sketch.builder.shape(x), 3);
    return Values{
        follow(sketch, convolve(sketch, x, window, groups * few_channels(sketch), groups))};
  });
}

TEST(Product, WideGroups) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Value x = small_map(sketch, 3 * sketch.integer(4, 5));
        const Window window = random_window(sketch, sketch.builder.shape(x), 2);
        return Values{convolve(sketch, x, window, 24, 3)};
      },
      {4});
}

TEST(Product, Depthwise) {
  expect_matches_reference([](Sketch& sketch) {
    const int64_t channels = few_channels(sketch) + 4;
    const Value x = sketch.input({sketch.integer(1, 2), 6, 7, channels});
    const int64_t side = sketch.integer(2, 5);
    const Window window{{side, side}, {sketch.integer(1, 2), 1}, {1, sketch.integer(1, 2)}, {},
                        {},           Padding::kSameUpper};
    return Values{follow(sketch, convolve(sketch, x, window, channels, channels))};
  });
}

TEST(Product, Transposed) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t channels = few_channels(sketch);
        const int64_t groups = sketch.chance(0.3F) ? channels : 1;
        return Values{convolve_transposed(sketch, small_map(sketch, channels), groups * 2, groups)};
      },
      {4});
}

TEST(Product, BroadcastBatches) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const int64_t depth = few_channels(sketch);
        const int64_t width = few_channels(sketch);
        const bool transposed = sketch.chance();
        const Value a = sketch.input({2, sketch.pick({1, 3}), sketch.integer(1, 5), depth});
        const Shape shape{3, transposed ? width : depth, transposed ? depth : width};
        const Weights b = random_weights(sketch, shape, transposed ? 1 : 2, depth);
        return Values{sketch.builder.matmul(a, b.weights, b.bias, transposed, b.result)};
      },
      {4});
}

TEST(Product, ABiasMayTakeExactSumsPast32Bits) {
  expect_matches_reference(
      [](Sketch& sketch) {
        Builder& builder = sketch.builder;
        const Value x =
            sketch.input(sketch.integers<uint8_t>({2, 300}, 250, 255), {TENON_UINT8, 1, 0});
        const Value weights = builder.reinterpret(
            builder.constant(sketch.integers<int8_t>({300, 4}, 120, 127)), {TENON_INT8, 1, -128});
        const Value bias =
            builder.constant(sketch.integers<int32_t>({4}, INT32_MAX - 9, INT32_MAX));
        return Values{builder.matmul(x, weights, bias, false, {Encoding(TENON_INT8, 2e7F, 0)})};
      },
      {1, {TENON_UINT8}});
}

// Whether the profile of a run names a method that holds these words.
bool uses_method(const Session& session, const conformance::Drawn& drawn,
                 const std::string& words) {
  const std::vector<TensorView> inputs(drawn.inputs.begin(), drawn.inputs.end());
  return std::ranges::any_of(session.profile(inputs), [&](const Span& span) {
    return span.name.find(words) != std::string::npos;
  });
}

// Every seed draws other sizes for the same kernels.
void expect_method_matches(const std::string& method, const Drawing& drawing, Trials trials = {}) {
  SCOPED_TRACE(method);
  trials.options["method"] = method;
  for (int seed = 0; seed < (is_simulated() ? 1 : 4); ++seed) {
    const auto drawn = conformance::draw(drawing, seed, trials.types[seed % trials.types.size()]);
    const Session session(gpu_runtime(trials.options), drawn.model);
    expect_matches_reference(session, drawn, trials);
    EXPECT_TRUE(uses_method(session, drawn, method));
  }
}

// Several trips of any loop, and a tile that is not full.
Values deep_convolution(Sketch& sketch) {
  const Value x =
      sketch.input({1, sketch.integer(2, 3), sketch.integer(2, 3), 8 * sketch.integer(8, 9)});
  return {convolve(sketch, x, kSame3x3, 4 * sketch.integer(2, 5), 1, true)};
}

Values separable_convolution(Sketch& sketch) {
  const int64_t channels = 4 * sketch.integer(33, 40);
  const Value x = sketch.input({1, sketch.integer(2, 3), 3, channels});
  const Value spread = convolve(sketch, x, kSame3x3, channels, channels, true);
  return {convolve(sketch, spread, {{1, 1}}, 4 * sketch.integer(1, 9), 1, true)};
}

TEST(Method, Direct) { expect_method_matches("direct 16x32x32", deep_convolution); }

TEST(Method, Staged) { expect_method_matches("staged 32x32x64", deep_convolution); }

TEST(Method, FedByADepthwiseConvolution) {
  expect_method_matches("staged_a 4x32x128 by 1x8x16 fed", separable_convolution);
}

TEST(Method, SplitAmongWorkGroups) {
  expect_method_matches("staged 32x32x64 by 8x8x4 split", deep_convolution);
}

TEST(Method, MatrixInstruction) {
  expect_method_matches("matrix 16x32x256 by 8x4x8", deep_convolution,
                        {.types = {TENON_FLOAT32},
                         .options = {{"precision", "fp16"}, {"matrices", "emulated"}},
                         .tolerance = 4e-3});
}

TEST(Method, TuningKeepsTheFastestThatItTimed) {
  std::multimap<double, std::string> timed;
  Config config = gpu_config({{"tuning", "short"}});
  config.cache_dir = "";
  config.log = [&](TenonLogLevel, std::string_view line) {
    const size_t takes = line.rfind(" takes ");
    if (takes == std::string_view::npos) return;
    const size_t method = line.rfind(": ") + 2;
    timed.emplace(std::stod(std::string(line.substr(takes + 7))),
                  line.substr(method, takes - method));
  };
  const conformance::Drawn drawn = small_network();
  const Session session(Runtime(config), drawn.model);
  expect_matches_reference(session, drawn);
  ASSERT_GT(timed.size(), 1);
  const auto [first, last] = timed.equal_range(timed.begin()->first);
  EXPECT_TRUE(std::any_of(
      first, last, [&](const auto& entry) { return uses_method(session, drawn, entry.second); }));
}

}  // namespace
}  // namespace tenon::test
