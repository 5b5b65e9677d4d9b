// Networks with branches, residuals and concatenations.
#include "frontends/conformance/drawings/drawings.hpp"
#include "frontends/conformance/layers.hpp"

namespace tenon::conformance::drawings {
namespace {

Window same_window(int64_t size, int64_t stride = 1) {
  return {{size, size}, {stride, stride}, {}, {}, {}, Padding::kSameUpper};
}

int64_t few_channels(Sketch& sketch) { return sketch.pick({3, 8, 16, 18}); }

// An earlier value with the same pixels as x, and with its channels if `whole`.
Value partner(Sketch& sketch, const Values& earlier, Value x, bool whole) {
  const Shape& shape = sketch.builder.shape(x);
  Values fitting;
  for (const Value value : earlier) {
    if (std::equal(shape.begin(), shape.end() - (whole ? 0 : 1),
                   sketch.builder.shape(value).begin()))
      fitting.push_back(value);
  }
  return fitting[sketch.integer(0, std::ssize(fitting) - 1)];
}

Value shuffle(Builder& builder, Value x) {
  const Shape shape = builder.shape(x);
  if (shape[3] % 2 != 0) return x;
  const Value halves = builder.reshape(x, {shape[0], shape[1], shape[2], 2, shape[3] / 2});
  return builder.reshape(builder.transpose(halves, {0, 1, 2, 4, 3}), shape);
}

Value add_layer(Sketch& sketch, const Values& earlier) {
  Builder& builder = sketch.builder;
  const Value x =
      sketch.chance(0.75F) ? earlier.back() : earlier[sketch.integer(0, std::ssize(earlier) - 1)];
  const Shape shape = builder.shape(x);
  const int64_t channels = shape[3];
  const bool is_small = element_count(shape) < 3000;
  switch (sketch.integer(0, 15)) {
    case 0:
    case 1: return convolve(sketch, x, same_window(1), few_channels(sketch));
    case 2: return convolve(sketch, x, same_window(3), few_channels(sketch));
    case 3:
    case 4: return convolve(sketch, x, same_window(sketch.pick({3, 5})), channels, channels);
    case 5: return convolve(sketch, x, same_window(3, 2), channels, channels);
    case 6: return sketch.chance() ? pool(sketch, x) : follow(sketch, x);
    case 7:
    case 8: {
      const Value other = partner(sketch, earlier, x, true);
      return builder.binary(TENON_BINARY_ADD, x, other, sketch.result());
    }
    case 9:
    case 10: return builder.concat({partner(sketch, earlier, x, false), x}, 3);
    case 11: {
      const int64_t first = sketch.integer(0, channels - 1);
      return builder.slice(shuffle(builder, x), {0, 0, 0, first},
                           {shape[0], shape[1], shape[2], sketch.integer(1, channels - first)});
    }
    case 12: return is_small ? pad(sketch, x) : x;
    case 13: return is_small ? resize(sketch, x) : x;
    case 14: return is_small ? convolve_transposed(sketch, x, few_channels(sketch), 1) : x;
    default: {
      const Value mean = builder.reduce(TENON_REDUCE_MEAN, x, {1, 2}, true);
      const Value gate =
          builder.unary(TENON_UNARY_SIGMOID, convolve(sketch, mean, same_window(1), channels),
                        {sketch.encoding()});
      return builder.binary(TENON_BINARY_MUL, x, gate, sketch.result());
    }
  }
}

}  // namespace

Values network(Sketch& sketch) {
  Values values{sketch.input(
      {sketch.pick({1, 1, 2}), sketch.integer(6, 20), sketch.integer(2, 7), few_channels(sketch)})};
  Values outputs;
  for (int64_t layers = sketch.integer(3, 12); layers > 0; --layers) {
    values.push_back(add_layer(sketch, values));
    if (layers == 1 || sketch.chance(0.15F)) outputs.push_back(values.back());
  }
  return outputs;
}

}  // namespace tenon::conformance::drawings
