// Turns the format's quantisation parameters into encodings.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <fmt/core.h>
#include <limits>
#include <utility>

#include "core/import/tflite/file/file.hpp"

namespace tenon::tflite {
namespace {

// Converters give a scale of 0 to a channel whose weights are all 0.
Encoding make_encoding(Type type, Quantization parameters) {
  std::ranges::replace(parameters.scales, 0.0F, std::numeric_limits<float>::min());
  return {type, std::move(parameters)};
}

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  if (exponent == 0x1f) return std::numeric_limits<float>::quiet_NaN();
  const float magnitude = std::ldexp(
      static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Stored, class Decode>
auto decode_elements(const FileTensor& tensor, Decode decode) {
  std::vector<decltype(decode(Stored{}))> decoded(tensor.elements.size() / sizeof(Stored));
  for (size_t i = 0; i < decoded.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &tensor.elements[i * sizeof(Stored)], sizeof(Stored));
    decoded[i] = decode(stored);
  }
  return decoded;
}

}  // namespace

Encoding affine_encoding(const FileTensor& tensor, std::vector<float> scales,
                         std::vector<int64_t> zero_points, int32_t axis) {
  const Type type = tensor.info.encoding.type;
  Quantization parameters{std::move(scales)};
  const size_t count = parameters.scales.size();
  if (count == 0 || (count == 1 && parameters.scales[0] == 0)) return type;

  if (zero_points.size() <= 1) zero_points.resize(count, zero_points.empty() ? 0 : zero_points[0]);
  if (zero_points.size() != count) {
    throw Error(fmt::format("it has {} scales but {} zero points", count, zero_points.size()));
  }
  for (const int64_t zero_point : zero_points) {
    if (!std::in_range<int32_t>(zero_point)) {
      throw Error(fmt::format("its zero point {} is out of range", zero_point));
    }
    parameters.zero_points.push_back(static_cast<int32_t>(zero_point));
  }

  if (count > 1) {
    // Some converters give a bias the quantised axis of its weights.
    if (tensor.shape.size() == 1) axis = 0;
    parameters.axis = checked_index(axis, tensor.shape.size(), "quantised axis");
    if (std::cmp_not_equal(count, tensor.shape[axis])) {
      throw Error(
          fmt::format("it has {} scales for axis {} of {}", count, axis, to_string(tensor.shape)));
    }
  }
  return make_encoding(type, std::move(parameters));
}

std::optional<Encoding> block_encoding(const FileTensor& tensor, const FileTensor& scales,
                                       int64_t block_size) {
  Quantization parameters;
  if (scales.info.encoding.type == TENON_FLOAT16) {
    parameters.scales = decode_elements<uint16_t>(scales, from_float16);
  } else if (scales.info.encoding.type == TENON_FLOAT32) {
    parameters.scales = decode_elements<float>(scales, [](float scale) { return scale; });
  } else {
    return {};
  }
  parameters.zero_points.resize(parameters.scales.size());
  parameters.axis = static_cast<int32_t>(tensor.shape.size()) - 1;
  parameters.block_size = block_size;
  if (tensor.shape.empty() || parameters.block_size <= 0 ||
      tensor.shape.back() % parameters.block_size != 0 ||
      std::cmp_not_equal(parameters.scales.size(),
                         element_count(tensor.shape) / parameters.block_size)) {
    throw Error(fmt::format("{} scales for blocks of {} do not fit its shape {}",
                            parameters.scales.size(), parameters.block_size,
                            to_string(tensor.shape)));
  }
  return make_encoding(tensor.info.encoding.type, std::move(parameters));
}

}  // namespace tenon::tflite
