// Seeded random graphs give the same results before and after the passes.
#include <algorithm>
#include <cstdlib>
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "core/graph/shapes.hpp"
#include "tests/graph/workbench.hpp"

namespace tenon::test {
namespace {

using namespace compose;

// Adds one random step at a time. With `exact`, values are small multiples of a power of two, so
// that float arithmetic rounds nothing and quantised nodes must give the very same codes.
class Generator : public Workbench {
 public:
  Generator(uint64_t seed, bool exact) : Workbench(seed), exact_(exact) {
    const Shape shape{random.integer(1, 2), random.pick({1, 2, 4, 6}), random.integer(1, 4),
                      random.integer(1, 6)};
    values_.push_back(exact ? convert(input(shape, encoding()), TENON_FLOAT32) : input(shape));
  }

  Values grow(int64_t steps) {
    for (int64_t i = 0; i < steps; ++i) {
      const Value x = random.chance(0.8F) ? values_.back() : any_value();
      const Value y = random.chance() ? move(x) : exact_ ? compute_exactly(x) : compute(x);
      if (element_count(shape(y)) <= 1500) values_.push_back(y);
    }
    return random.chance() ? Values{values_.back()} : Values{values_.back(), any_value()};
  }

 private:
  Value any_value() { return values_[random.integer(0, std::ssize(values_) - 1)]; }
  int64_t any_axis(Value x) { return random.integer(0, rank(x) - 1); }

  Encoding encoding() {
    const float scale = random.pick({0.25F, 0.5F});
    return random.chance() ? Encoding(TENON_UINT8, scale, random.pick({0, 128}))
                           : Encoding(TENON_INT8, scale, random.pick({0, -5}));
  }

  Shape sizes(size_t count, int64_t low, int64_t high) {
    Shape result(count);
    std::ranges::generate(result, [&] { return random.integer(low, high); });
    return result;
  }

  Value parameters(const Shape& shape) {
    if (!exact_)
      return random.chance(0.8F) ? weights(shape) : dequantize(weights(shape, TENON_INT8), kInt8);
    return dequantize(constant(random.integers<int8_t>(shape, -3, 3)), {TENON_INT8, 0.25F, 0});
  }

  // An earlier value that broadcasts to x, or else a constant that does.
  Value partner(Value x) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const Value other = any_value();
      if (graph::broadcast_shape(shape(x), shape(other)) == shape(x)) return other;
      if (element_count(shape(x)) == element_count(shape(other))) return reshape(other, shape(x));
    }
    Shape part = shape(x);
    for (int64_t& size : part) size = random.chance(0.3F) ? size : 1;
    return parameters(part);
  }

  Value random_reshape(Value x) {
    Shape result(random.integer(1, 6), 1);
    int64_t rest = element_count(shape(x));
    for (int64_t prime = 2; rest > 1; ++prime) {
      for (; rest % prime == 0; rest /= prime)
        result[random.integer(0, std::ssize(result) - 1)] *= prime;
    }
    return reshape(x, result);
  }

  Value random_transpose(Value x) {
    Axes order = graph::identity_order(rank(x));
    for (int i = 1; i < rank(x); ++i) std::swap(order[i], order[random.integer(0, i)]);
    return transpose(x, order);
  }

  Value move(Value x) {
    const int64_t axis = any_axis(x);
    const int64_t size = dim(x, axis);
    switch (random.integer(0, 11)) {
      case 0:
      case 1: return random_reshape(x);
      case 2: return rank(x) < 6 ? unsqueeze(*this, x, {axis}) : flatten(*this, x, axis);
      case 3: return slice_axis(*this, x, axis, random.integer(0, size / 2), (size + 1) / 2);
      case 4: return reverse(*this, x, {axis});
      case 5: return concat({x, broadcast(partner(x), shape(x))}, axis);
      case 6:
        return pad(x, sizes(rank(x), 0, 1), Shape(rank(x)),
                   random.pick({TENON_PAD_CONSTANT, TENON_PAD_EDGE}),
                   random.chance() ? scalar(1) : Value{});
      case 7: return gather(x, integers(*this, sizes(3, -size, size - 1)), axis);
      case 8: return reduce(TENON_REDUCE_MAX, x, {axis}, rank(x) == 1 || random.chance());
      default: return random_transpose(x);
    }
  }

  Value spatial(Value x) {
    if (rank(x) < 3 || rank(x) > 5) return x;
    const bool channels_first = random.chance(0.7F);
    if (channels_first) x = to_channels_last(x);
    const size_t axes = rank(x) - 2;
    const Window window{sizes(axes, 1, 2), sizes(axes, 1, 2), {}, {}, {}, Padding::kSameUpper};
    Shape filter = window.size;
    filter.insert(filter.begin(), random.integer(1, 4));
    filter.push_back(dim(x, -1));
    const Value bias = random.chance() ? parameters({filter[0]}) : Value{};
    switch (random.integer(0, 4)) {
      case 0: x = pool(exact_ ? TENON_POOL_MAX : TENON_POOL_AVERAGE, x, window); break;
      case 1: x = conv_transpose(x, parameters(filter), bias, window); break;
      case 2: x = resize_image(*this, x, sizes(axes, 2, 6), {!exact_ && random.chance()}); break;
      default: x = conv(x, parameters(filter), bias, window);
    }
    return channels_first ? to_channels_first(x) : x;
  }

  Value linear(Value x) {
    switch (random.integer(0, 6)) {
      case 0: return add(*this, x, partner(x));
      case 1: return sub(*this, partner(x), x);
      case 2: return mul(*this, x, random.pick({0.5, 1.0, -2.0}));
      case 3: return clamp(x, {random.pick({-1.0F, 0.0F}), random.pick({0.5F, 6.0F})});
      case 4:
        return matmul(rank(x) == 1 ? unsqueeze(*this, x, {0}) : x, parameters({dim(x, -1), 3}));
      default: return spatial(x);
    }
  }

  Value compute_exactly(Value x) {
    const Encoding codes = encoding();
    Value plain = quantize(random.chance(0.8F) ? linear(x) : x, codes);
    if (random.chance(0.3F))
      plain = random.chance() ? random_transpose(plain) : reverse(*this, plain, {0});
    return dequantize(plain, codes);
  }

  Value compute(Value x) {
    switch (random.integer(0, 15)) {
      case 0: return mul(*this, unary(TENON_UNARY_TANH, x), partner(x));
      case 1: return mul(*this, x, unary(TENON_UNARY_SIGMOID, x));
      case 2: return reduce(TENON_REDUCE_MEAN, x, {any_axis(x), any_axis(x)}, true);
      case 3: return softmax(x, any_axis(x));
      case 4: return normalize(x, gains({dim(x, -1)}), {}, {0.5F, random.chance() ? 1 : 0});
      case 5: return cumulate(x, {TENON_REDUCE_SUM, static_cast<int32_t>(any_axis(x))});
      case 6: return select(weights(shape(x), TENON_BOOL), x, partner(x));
      case 7: {
        if (rank(x) < 2) return x;
        const Value other = random.chance() ? move_axis(*this, unary(TENON_UNARY_TANH, x), -1, -2)
                                            : unary(TENON_UNARY_TANH, move_axis(*this, x, -1, -2));
        return random.chance() ? matmul(x, other) : matmul(weights({2, dim(x, -1)}), other);
      }
      case 8: return rank(x) < 2 ? x : attend(x);
      case 9: return with_unread_channels(x);
      default: return linear(x);
    }
  }

  Value attend(Value x) {
    const Value scores = matmul(x, unary(TENON_UNARY_TANH, x), {}, true);
    return matmul(softmax(random.chance() ? add(*this, scores, partner(scores)) : scores), x);
  }

  // Widens x, takes a few more steps, and then reads only some of the channels.
  Value with_unread_channels(Value x) {
    if (rank(x) > 5) return x;
    x = matmul(x, weights({dim(x, -1), 12}));
    for (int64_t steps = random.integer(0, 2); steps > 0; --steps) {
      x = random.chance() ? move(x) : mul(*this, x, partner(x));
    }
    const Value mask = convert(constant(random.integers<int8_t>({dim(x, -1), 1}, 0, 1)), type(x));
    return matmul(unary(TENON_UNARY_TANH, unsqueeze(*this, x, {0})),
                  mul(*this, weights({dim(x, -1), 2}), mask));
  }

  bool exact_;
  Values values_;
};

void check_graphs(bool exact) {
  const char* setting = std::getenv("TENON_TEST_SEEDS");
  const uint64_t count = 1500 * (setting != nullptr ? std::stoull(setting) : 1);
  for (uint64_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Generator generator(seed, exact);
    const Values outputs = generator.grow(generator.random.integer(2, 14));
    SCOPED_TRACE(generator.node_names());
    EXPECT_NO_THROW(generator.optimize(outputs));
  }
}

TEST(RandomGraphs, Float) { check_graphs(false); }

TEST(RandomGraphs, Quantized) { check_graphs(true); }

}  // namespace
}  // namespace tenon::test
