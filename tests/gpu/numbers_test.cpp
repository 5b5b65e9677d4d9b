// Values and shapes on which GPU runtimes often part from the CPU.
#include <gtest/gtest.h>

#include "tests/gpu/fixture.hpp"
#include "tests/support/tensors.hpp"

namespace tenon::test {
namespace {

const Trials kOnce{1, {TENON_FLOAT32}};

// Several kinds of kernel, each reading what the last wrote.
Values layers(Sketch& sketch, Value x) {
  Builder& builder = sketch.builder;
  const int64_t channels = builder.dim(x, -1);
  const Window window{.size = {3, 3}, .pad_begin = {1, 1}, .pad_end = {1, 1}};
  const Value dense =
      builder.conv(x, sketch.constant({channels, 3, 3, channels}, TENON_FLOAT32), {}, window);
  const Value depthwise = builder.conv(dense, sketch.constant({channels, 3, 3, 1}, TENON_FLOAT32),
                                       {}, window, channels);
  const Value pooled = builder.pool(TENON_POOL_AVERAGE, builder.concat({depthwise, x}, -1), window);
  return {pooled, builder.reduce(TENON_REDUCE_SUM, pooled, {1, 2}, false)};
}

TEST(Numbers, ValuesBeyondTheLargestHalf) {
  expect_matches_reference(
      [](Sketch& sketch) { return layers(sketch, sketch.input({1, 5, 4, 4}, 7e4F, 3e9F)); }, kOnce);
}

TEST(Numbers, OneThreeAndFiveChannels) {
  for (const int64_t channels : {1, 3, 5}) {
    SCOPED_TRACE(channels);
    expect_matches_reference(
        [=](Sketch& sketch) { return layers(sketch, sketch.input({1, 5, 4, channels})); }, kOnce);
  }
}

TEST(Numbers, LayerNormWithATinyEpsilon) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Tensor rows = tensor_of<float>({0.1F,  0.1F,     0.1F,      0.1F, 0.1F,   //
                                              0,     0,        0,         0,    0,      //
                                              1e-6F, -2e-6F,   3e-7F,     0,    5e-7F,  //
                                              1e5F,  100001.F, 100000.5F, 1e5F, 99999.F},
                                             {4, 5});
        const Value x = sketch.input(rows, TENON_FLOAT32);
        return Values{sketch.builder.normalize(x, {}, {}, {1e-12F, 1})};
      },
      kOnce);
}

TEST(Numbers, MaskedAndHugeLogits) {
  expect_matches_reference(
      [](Sketch& sketch) {
        const Tensor rows =
            tensor_of<float>({-HUGE_VALF, 1, 2, 1e30F, 3e4F, 1e30F, -3.4e38F, 0, -1e9F}, {3, 3});
        return Values{sketch.builder.softmax(sketch.input(rows, TENON_FLOAT32))};
      },
      kOnce);
}

TEST(Numbers, HalvesAreCloseWhenAskedFor) {
  expect_matches_reference(
      [](Sketch& sketch) { return layers(sketch, sketch.input({1, 5, 4, sketch.pick({5, 8})})); },
      {2, {TENON_FLOAT32}, {{"precision", "fp16"}}, 4e-3});
}

}  // namespace
}  // namespace tenon::test
