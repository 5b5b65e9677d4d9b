// The tables of sources and weights that RESIZE reads.
#include <algorithm>
#include <cmath>

#include <tenon/compose.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

void check_table(std::span<const double> positions, double taps, int64_t size) {
  require(size <= INT32_MAX && (size > 0 || positions.empty()), "cannot resize an axis of size {}",
          size);
  require(static_cast<double>(positions.size() + 1) * taps <= kMaxTableSize,
          "a resize may have at most {} taps along an axis", kMaxTableSize);
  require(std::ranges::all_of(positions, [](double position) { return std::isfinite(position); }),
          "a resize samples at a position that is not finite");
}

int32_t within(double position, int64_t size) {
  return static_cast<int32_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

// The weight of a tap at `distance` from the position. The cubic is Keys'.
double tap_weight(const Filter& filter, double distance) {
  const double d = std::abs(distance) / filter.width;
  if (!filter.cubic) return std::max(1 - d, 0.0);
  const double a = *filter.cubic;
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

Resampling image_resampling(int64_t in, int64_t out, const ImageResize& op) {
  require(out > 0 && out <= kMaxTableSize, "cannot resize an axis to {}", out);
  const float step = op.align_corners && out > 1
                         ? static_cast<float>(in - 1) / static_cast<float>(out - 1)
                         : static_cast<float>(in) / static_cast<float>(out);
  const float centre = op.half_pixel_centers ? 0.5F : 0.0F;
  std::vector<double> positions(out);
  for (int64_t i = 0; i < out; ++i) {
    const float position = (static_cast<float>(i) + centre) * step;
    if (op.linear) {
      positions[i] = position - centre;
    } else {
      positions[i] = op.align_corners ? std::round(position) : std::floor(position);
    }
  }
  return op.linear ? filtered_resampling(positions, in) : nearest_resampling(positions, in);
}

}  // namespace

Resampling nearest_resampling(std::span<const double> positions, int64_t size) {
  check_table(positions, 1, size);
  Resampling table;
  for (const double position : positions) table.sources.push_back(within(position, size));
  return table;
}

Resampling filtered_resampling(std::span<const double> positions, int64_t size,
                               const Filter& filter) {
  require(filter.width >= 1, "a filter's width must be at least 1");
  const double reach = std::ceil((filter.cubic ? 2 : 1) * filter.width);
  check_table(positions, 2 * reach, size);
  Resampling table{.taps = static_cast<int32_t>(2 * reach)};
  std::vector<double> weights(table.taps);
  for (const double position : positions) {
    double sum = 0;
    for (int32_t tap = 0; tap < table.taps; ++tap) {
      const double source = std::floor(position) - reach + 1 + tap;
      table.sources.push_back(within(source, size));
      const bool counts = !filter.exclude_outside || source == table.sources.back();
      weights[tap] = counts ? tap_weight(filter, source - position) : 0;
      sum += weights[tap];
    }
    for (const double weight : weights) {
      table.weights.push_back(static_cast<float>(sum != 0 ? weight / sum : weight));
    }
  }
  return table;
}

Value resize_image(Builder& b, Value x, const Shape& sizes, const ImageResize& op) {
  require_rank(b.shape(x), sizes.size() + 2, "the image");
  std::vector<Resampling> axes;
  axes.reserve(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    axes.push_back(image_resampling(b.shape(x)[i + 1], sizes[i], op));
  }
  return b.resize(x, axes);
}

}  // namespace tenon::compose
