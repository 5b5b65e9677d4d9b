#include "frontends/cli/picture.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <stb/stb_image.h>

#include <tenon/compose.hpp>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/evaluate.hpp"

namespace tenon::cli {
namespace {

constexpr int64_t kMostPixels = int64_t{1} << 27;

struct Layout {
  bool channels_first;
  int64_t channels;
  int64_t height;  // these two may be free
  int64_t width;
};

Layout layout_of(const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (shape.size() == 3 || (shape.size() == 4 && (shape[0] == 1 || shape[0] == kFreeDimension))) {
    const auto sizes = std::span(shape).last(3);
    const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
    if (is_channels(sizes[2])) return {false, sizes[2], sizes[0], sizes[1]};
    if (is_channels(sizes[0])) return {true, sizes[0], sizes[1], sizes[2]};
  }
  throw Error(fmt::format("input '{}' has shape {}, which is not one picture of 1, 3 or 4 channels",
                          input.name, to_string(shape)));
}

// stb takes missing bytes as zeros, so this notes whether it asked for any.
struct Source {
  std::string_view rest;
  bool exhausted = false;

  static int read(void* self, char* to, int size) {
    auto& source = *static_cast<Source*>(self);
    const size_t count = source.rest.copy(to, size);
    source.rest.remove_prefix(count);
    source.exhausted = source.exhausted || (count == 0 && size > 0);
    return static_cast<int>(count);
  }
  static void skip(void* self, int size) {
    std::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }
  static int at_end(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }
};

// uint8 [1, height, width, channels]
Tensor decode(std::string_view bytes, int channels) {
  const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
  int width = 0;
  int height = 0;
  Source header{bytes};
  if (stbi_info_from_callbacks(&callbacks, &header, &width, &height, nullptr) == 0) {
    throw Error("the picture's header is damaged, or of a kind that Tenon cannot read");
  }
  if (width <= 0 || height == 0 || width * std::abs(int64_t{height}) > kMostPixels) {
    throw Error(fmt::format("the picture is {} by {}, and may have 1 to {} pixels", width, height,
                            kMostPixels));
  }
  Source source{bytes};
  const std::shared_ptr<void> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, nullptr, channels),
      stbi_image_free);
  if (source.exhausted) throw Error("the picture is truncated");
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw Error(fmt::format("the picture is damaged: {}", reason != nullptr ? reason : "bad data"));
  }
  return {TENON_UINT8, {1, height, width, channels}, pixels};
}

// Bilinear, and averaging where it shrinks.
Resampling stretch(int64_t from, int64_t to) {
  const double ratio = static_cast<double>(from) / static_cast<double>(to);
  std::vector<double> positions(to);
  for (int64_t i = 0; i < to; ++i) positions[i] = (static_cast<double>(i) + 0.5) * ratio - 0.5;
  return compose::filtered_resampling(positions, from,
                                      {.width = std::max(ratio, 1.0), .exclude_outside = true});
}

void check_per_channel(const char* option, const std::vector<float>& values, int64_t channels) {
  if (values.size() <= 1 || std::ssize(values) == channels) return;
  throw UsageError(fmt::format("{} has {} values, but the model takes {}-channel pictures", option,
                               values.size(), channels));
}

Value encode(Builder& b, Value pixels, const Encoding& encoding, const Normalization& given) {
  const auto& [mean, deviation] = given;
  if (mean.empty() && deviation.empty()) {
    if (bit_width(encoding.type) == 8) {
      const Value codes = b.convert(pixels, {encoding.type, 1, lowest_code(encoding.type)});
      return b.reinterpret(codes, encoding);
    }
    if (is_float(encoding.type) || encoding.quantization) {
      pixels = b.binary(TENON_BINARY_DIV, pixels, b.scalar(255));
    }
  }
  if (!mean.empty()) {
    pixels = b.binary(TENON_BINARY_SUB, pixels, b.constant(mean, {std::ssize(mean)}));
  }
  if (!deviation.empty()) {
    pixels = b.binary(TENON_BINARY_DIV, pixels, b.constant(deviation, {std::ssize(deviation)}));
  }
  const bool is_plain_integer = is_integer(encoding.type) && !encoding.quantization;
  if (is_plain_integer && bit_width(encoding.type) <= 16) {
    return b.reinterpret(b.convert(pixels, {encoding.type, 1, 0}), encoding);
  }
  return b.convert(pixels, encoding);
}

}  // namespace

bool is_picture(std::string_view bytes) {
  return bytes.starts_with("\x89PNG") || bytes.starts_with("\xff\xd8") || bytes.starts_with("BM");
}

Tensor parse_picture(std::string_view bytes, const TensorInfo& input,
                     const Normalization& normalization) {
  const Layout layout = layout_of(input);
  check_per_channel("--mean", normalization.mean, layout.channels);
  check_per_channel("--std", normalization.deviation, layout.channels);
  const Tensor pixels = decode(bytes, static_cast<int>(layout.channels));
  return evaluate(pixels, TENON_UINT8, [&](Builder& b, Value x) {
    const auto along = [&](int axis, int64_t size) {
      return stretch(b.dim(x, axis), size == kFreeDimension ? b.dim(x, axis) : size);
    };
    const std::array axes{along(1, layout.height), along(2, layout.width)};
    x = encode(b, b.resize(b.convert(x, TENON_FLOAT32), axes), input.encoding, normalization);
    if (layout.channels_first) x = b.transpose(x, {0, 3, 1, 2});
    return b.reshape(x, {b.shape(x).end() - std::ssize(input.shape), b.shape(x).end()});
  });
}

}  // namespace tenon::cli
