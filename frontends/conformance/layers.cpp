#include "frontends/conformance/layers.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::conformance {

Value any_tensor(Sketch& sketch) {
  return sketch.input(sketch.shape(static_cast<int>(sketch.integer(1, 5)), 6));
}

Shape broadcastable(Sketch& sketch, Shape shape) {
  const float chance = sketch.pick({0.0F, 0.4F, 0.8F, 1.0F});
  for (int64_t& dim : shape)
    dim = sketch.chance(&dim == &shape.back() ? chance / 2 : chance) ? 1 : dim;
  return shape;
}

Window random_window(Sketch& sketch, const Shape& input, int64_t largest) {
  Window window;
  for (size_t axis = 1; axis + 1 < input.size(); ++axis) {
    const int64_t size = sketch.chance(0.4F) ? 3 : sketch.integer(1, largest);
    const int64_t dilation = size <= input[axis] && input[axis] > 2 ? sketch.pick({1, 1, 1, 2}) : 1;
    const int64_t reach = (size - 1) * dilation;
    const int64_t begin = sketch.integer(0, reach);
    window.size.push_back(size);
    window.stride.push_back(sketch.pick({1, 1, 1, 2, 2, 3}));
    window.dilation.push_back(dilation);
    window.pad_begin.push_back(begin);
    window.pad_end.push_back(std::max(sketch.integer(0, reach), reach + 1 - input[axis] - begin));
  }
  return window;
}

Weights random_weights(Sketch& sketch, const Shape& shape, int axis, int64_t depth, bool constant) {
  const int64_t outputs = shape[axis];
  const float range = std::sqrt(static_cast<float>(depth));
  Encoding encoding = sketch.type;
  Value bias;
  // A dead channel has a huge bias and a tiny scale.
  const int32_t reach =
      sketch.is_quantized() ? sketch.pick({3000, 3000, 3000, 1 << 26, INT32_MAX}) : 1;
  if (sketch.is_quantized() || sketch.chance(0.15F)) {
    const Type type =
        sketch.type == TENON_INT16 ? TENON_INT8 : sketch.pick({TENON_INT8, TENON_UINT8});
    const bool symmetric = type == TENON_INT8 && sketch.chance(0.8F);
    Quantization quantization{.axis = axis};
    for (int64_t i = sketch.chance() ? outputs : 1; i > 0; --i) {
      quantization.scales.push_back(sketch.real(0.5F, 1) /
                                    (reach > 3000 ? reach / 100.0F : 64 * range));
      quantization.zero_points.push_back(
          symmetric ? 0 : lowest_code(type) + static_cast<int32_t>(sketch.integer(100, 160)));
    }
    encoding = {type, quantization};
  }
  const bool is_input = !constant && sketch.chance(0.2F);
  if (sketch.chance(0.8F)) {
    const Tensor values =
        sketch.is_quantized() ? sketch.integers<int32_t>({outputs}, -reach, reach) : Tensor();
    bias = !sketch.is_quantized()
               ? (is_input ? sketch.input({outputs}) : sketch.constant({outputs}, sketch.type))
           : is_input ? sketch.input(values, TENON_INT32)
                      : sketch.builder.constant(values);
  }
  if (encoding.type == TENON_FLOAT32) {
    const Tensor reals = sketch.reals(shape, -2 / range, 2 / range);
    return {is_input ? sketch.input(reals, encoding) : sketch.builder.constant(reals), bias,
            sketch.result()};
  }
  return {is_input ? sketch.input(shape, encoding) : sketch.constant(shape, encoding), bias,
          sketch.result()};
}

namespace {

Weights window_weights(Sketch& sketch, Value x, const Window& window, int64_t outputs,
                       int64_t groups, bool constant) {
  Shape shape{outputs};
  shape.insert(shape.end(), window.size.begin(), window.size.end());
  shape.push_back(sketch.builder.dim(x, -1) / groups);
  return random_weights(sketch, shape, 0, element_count(shape) / outputs, constant);
}

}  // namespace

Value convolve(Sketch& sketch, Value x, const Window& window, int64_t outputs, int64_t groups,
               bool constant) {
  const Weights w = window_weights(sketch, x, window, outputs, groups, constant);
  return sketch.builder.conv(x, w.weights, w.bias, window, groups, w.result);
}

Value convolve_transposed(Sketch& sketch, Value x, int64_t outputs, int64_t groups) {
  Window window;
  for (int axis = 1; axis + 1 < sketch.builder.rank(x); ++axis) {
    const int64_t size = sketch.integer(1, 4);
    window.size.push_back(size);
    window.stride.push_back(sketch.pick({1, 2, 2, 2, 3}));
    window.dilation.push_back(sketch.pick({1, 1, 1, 2}));
    window.pad_begin.push_back(sketch.integer(0, (size - 1) / 2));
    window.pad_end.push_back(sketch.integer(-1, (size - 1) / 2));
  }
  const Weights w = window_weights(sketch, x, window, outputs, groups, false);
  return sketch.builder.conv_transpose(x, w.weights, w.bias, window, groups, w.result);
}

Value pool(Sketch& sketch, Value x) {
  const Window window = random_window(sketch, sketch.builder.shape(x), 4);
  if (sketch.chance()) return sketch.builder.pool(TENON_POOL_MAX, x, window);
  return sketch.builder.pool(TENON_POOL_AVERAGE, x, window, sketch.result(1));
}

Value resize(Sketch& sketch, Value x) {
  std::vector<Resampling> axes(sketch.builder.rank(x) - 2);
  const bool blends = sketch.chance(0.7F);
  for (int axis = 1; Resampling & resampling : axes) {
    const int64_t from = sketch.builder.dim(x, axis++);
    const int64_t to = sketch.integer(1, std::min<int64_t>(2 * from + 3, 30));
    resampling.taps = blends ? sketch.pick({2, 2, 2, 4}) : 1;
    for (int64_t i = 0; i < to * resampling.taps; ++i) {
      resampling.sources.push_back(static_cast<int32_t>(
          std::min(i / resampling.taps * from / to + i % resampling.taps, from - 1)));
      if (blends) resampling.weights.push_back(sketch.real(-0.1F, 0.8F));
    }
  }
  return sketch.builder.resize(x, axes);
}

Value pad(Sketch& sketch, Value x) {
  const int rank = sketch.builder.rank(x);
  const bool channels_only = sketch.chance(0.3F);
  const auto amounts = [&] {
    Shape sizes(rank);
    for (int axis = channels_only ? rank - 1 : 0; axis < rank; ++axis)
      sizes[axis] = sketch.chance(axis == 0 ? 0.2F : 0.6F) ? sketch.integer(1, 3) : 0;
    return sizes;
  };
  const Shape begin = amounts();
  const Shape end = amounts();
  const auto mode =
      static_cast<TenonPadMode>(sketch.chance() ? 0 : sketch.integer(1, TENON_PAD_WRAP));
  const bool has_value = mode == TENON_PAD_CONSTANT && sketch.chance();
  return sketch.builder.pad(x, begin, end, mode,
                            has_value ? sketch.operand({}, sketch.builder.encoding(x)) : Value());
}

Value follow(Sketch& sketch, Value x) {
  Builder& builder = sketch.builder;
  const Shape& shape = builder.shape(x);
  const Result result = sketch.result();
  switch (sketch.integer(0, 7)) {
    case 0: return builder.unary({TENON_UNARY_HARD_SWISH, 1 / 6.0F, 0.5F}, x, result);
    case 1: return builder.unary({TENON_UNARY_LEAKY_RELU, 0.1F, 0}, x, result);
    case 2:
      return builder.binary(TENON_BINARY_PRELU, x,
                            sketch.constant({shape.back()}, sketch.encoding()), result);
    case 3:
    case 4: return builder.binary(TENON_BINARY_ADD, x, sketch.input(shape), result);
    case 5: return builder.binary(TENON_BINARY_SUB, sketch.input(shape), x, result);
    case 6: return builder.convert(x, *result.encoding);
    default: return x;
  }
}

}  // namespace tenon::conformance
