// Resize and Upsample. Positions are computed in float32, as ONNX Runtime does: which pixel is the
// nearest can turn on the last bit.
#include <algorithm>
#include <cmath>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTensorflowNearest,
  kCrop,
};
enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };
enum class Rounding : uint8_t { kHalfDown, kHalfUp, kDown, kUp };

struct AxisResize {
  int64_t in = 0;
  int64_t out = 0;
  float scale = 1;
  float crop_begin = 0;
  float crop_end = 1;

  bool changes() const { return in != out || scale != 1 || crop_begin != 0 || crop_end != 1; }
};

Coordinates coordinates_of(const Call& c) {
  if (c.opset() < 11) return Coordinates::kAsymmetric;
  return c->choice<Coordinates>("coordinate_transformation_mode",
                                {{"half_pixel", Coordinates::kHalfPixel},
                                 {"half_pixel_symmetric", Coordinates::kHalfPixelSymmetric},
                                 {"pytorch_half_pixel", Coordinates::kPytorchHalfPixel},
                                 {"align_corners", Coordinates::kAlignCorners},
                                 {"asymmetric", Coordinates::kAsymmetric},
                                 {"tf_half_pixel_for_nn", Coordinates::kTensorflowNearest},
                                 {"tf_crop_and_resize", Coordinates::kCrop}});
}

Interpolation interpolation_of(const Call& c) {
  return c->choice<Interpolation>("mode", {{"nearest", Interpolation::kNearest},
                                           {"linear", Interpolation::kLinear},
                                           {"bilinear", Interpolation::kLinear},
                                           {"cubic", Interpolation::kCubic}});
}

Rounding rounding_of(const Call& c, const AxisResize& axis) {
  if (c.opset() < 11) return axis.scale < 1 ? Rounding::kUp : Rounding::kDown;
  return c->choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                              {"round_prefer_ceil", Rounding::kHalfUp},
                                              {"floor", Rounding::kDown},
                                              {"ceil", Rounding::kUp}});
}

float source_position(Coordinates mode, const AxisResize& axis, float i) {
  const auto in = static_cast<float>(axis.in);
  const auto out = static_cast<float>(axis.out);
  const float centre = (i + 0.5F) / axis.scale;
  switch (mode) {
    case Coordinates::kHalfPixel: break;
    case Coordinates::kHalfPixelSymmetric:
      return in / 2 * (1 - out / (axis.scale * in)) + centre - 0.5F;
    case Coordinates::kPytorchHalfPixel: return out > 1 ? centre - 0.5F : 0;
    case Coordinates::kAlignCorners: return out > 1 ? i * (in - 1) / (out - 1) : 0;
    case Coordinates::kAsymmetric: return i / axis.scale;
    case Coordinates::kTensorflowNearest: return centre;
    case Coordinates::kCrop:
      if (out <= 1) return 0.5F * (axis.crop_begin + axis.crop_end) * (in - 1);
      return axis.crop_begin * (in - 1) +
             i * (axis.crop_end - axis.crop_begin) * (in - 1) / (out - 1);
  }
  return centre - 0.5F;
}

std::vector<double> source_positions(const Call& c, const AxisResize& axis) {
  const Coordinates mode = coordinates_of(c);
  std::vector<double> positions(axis.out);
  for (int64_t i = 0; i < axis.out; ++i) {
    positions[i] = source_position(mode, axis, static_cast<float>(i));
  }
  return positions;
}

double rounded(Rounding rounding, double position) {
  switch (rounding) {
    case Rounding::kHalfDown: return std::ceil(position - 0.5);
    case Rounding::kHalfUp: return std::floor(position + 0.5);
    case Rounding::kDown: return std::floor(position);
    case Rounding::kUp: break;
  }
  return std::ceil(position);
}

Resampling resampling(const Call& c, const AxisResize& axis) {
  std::vector<double> positions = source_positions(c, axis);
  const Interpolation interpolation = interpolation_of(c);
  if (interpolation == Interpolation::kNearest) {
    const Rounding rounding = rounding_of(c, axis);
    for (double& position : positions) position = rounded(rounding, position);
    return nearest_resampling(positions, axis.in);
  }
  Filter filter{.exclude_outside = c->flag("exclude_outside")};
  if (interpolation == Interpolation::kCubic) filter.cubic = c->real("cubic_coeff_a", -0.75F);
  if (c->flag("antialias") && axis.scale < 1 && axis.out > 0) filter.width = 1.0 / axis.scale;
  return filtered_resampling(positions, axis.in, filter);
}

// An axis that does not change is copied, whatever the mode.
Resampling resampling_or_copy(const Call& c, const AxisResize& axis) {
  if (axis.changes()) return resampling(c, axis);
  require(axis.in <= kMaxTableSize, "cannot resize beside an axis of size {}", axis.in);
  Resampling copy;
  for (int32_t i = 0; i < axis.in; ++i) copy.sources.push_back(i);
  return copy;
}

int64_t checked_size(double size) {
  require(size >= 0 && size <= kMaxTableSize, "cannot resize an axis to {}", size);
  return static_cast<int64_t>(size);
}

void apply_scales(const std::vector<AxisResize*>& axes, const std::vector<double>& scales) {
  require(scales.size() == axes.size(), "it takes {} scales, not {}", axes.size(), scales.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0, "scales must be positive");
    axes[i]->scale = static_cast<float>(scales[i]);
    if (scales[i] != 1)
      axes[i]->out = checked_size(axes[i]->scale * static_cast<float>(axes[i]->in));
  }
}

void apply_sizes(const Call& c, const std::vector<AxisResize*>& axes, const Shape& sizes) {
  require(sizes.size() == axes.size(), "it takes {} sizes, not {}", axes.size(), sizes.size());
  std::vector<float> scales;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisResize& axis = *axes[i];
    if (sizes[i] != axis.in) {
      require(axis.in > 0, "cannot resize an empty axis");
      axis.out = checked_size(static_cast<double>(sizes[i]));
      axis.scale = static_cast<float>(axis.out) / static_cast<float>(axis.in);
    }
    scales.push_back(axis.scale);
  }
  const auto [least, most] = std::ranges::minmax(scales);
  const auto common = c->choice<std::optional<float>>(
      "keep_aspect_ratio_policy", {{"stretch", {}}, {"not_larger", least}, {"not_smaller", most}});
  if (!common) return;
  for (AxisResize* axis : axes) {
    axis->scale = *common;
    axis->out = checked_size(std::round(*common * static_cast<float>(axis->in)));
  }
}

std::vector<AxisResize> planned_axes(Builder& b, const Call& c) {
  std::vector<AxisResize> all;
  for (const int64_t size : b.shape(c[0])) all.push_back({size, size});
  std::vector<AxisResize*> chosen;
  for (const int64_t axis : c->integers("axes", Axes{})) {
    chosen.push_back(&all[Builder::checked_axis(axis, b.rank(c[0]))]);
  }
  if (chosen.empty()) {
    for (AxisResize& axis : all) chosen.push_back(&axis);
  }

  if (const Shape sizes = c.read_integers(3).value_or(Shape{}); !sizes.empty()) {
    apply_sizes(c, chosen, sizes);
  } else if (c->has("scales")) {
    const std::span<const float> scales = c->reals("scales");
    apply_scales(chosen, {scales.begin(), scales.end()});
  } else {
    apply_scales(chosen, b.read_reals(c[c.opset() < 11 ? 1 : 2]));
  }
  if (coordinates_of(c) == Coordinates::kCrop) {
    const std::vector<double> region = b.read_reals(c[1]);
    require(region.size() == 2 * chosen.size(),
            "its region takes a start and an end for each axis");
    for (size_t i = 0; i < chosen.size(); ++i) {
      chosen[i]->crop_begin = static_cast<float>(region[i]);
      chosen[i]->crop_end = static_cast<float>(region[chosen.size() + i]);
    }
  }
  return all;
}

Value resize_axes(Builder& b, const Call& c, Value x, const std::vector<AxisResize>& axes) {
  const auto spatial = [&](Value image, size_t first) {
    std::vector<Resampling> tables(axes.size() - 2);
    for (size_t i = 0; i < tables.size(); ++i) tables[i] = resampling_or_copy(c, axes[first + i]);
    return b.resize(image, tables);
  };
  if (axes.size() > 2 && axes.size() <= TENON_MAX_SPATIAL_RANK + 2 && !axes[0].changes()) {
    if (!axes[1].changes()) return channels_first(b, spatial(channels_last(b, x), 2));
    if (!axes.back().changes()) return spatial(x, 1);
  }
  Shape shape = b.shape(x);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].changes()) continue;
    const Value lines = b.reshape(
        x, {size_between(shape, 0, i), shape[i], size_between(shape, i + 1, shape.size())});
    shape[i] = axes[i].out;
    x = b.reshape(b.resize(lines, std::array{resampling(c, axes[i])}), shape);
  }
  return x;
}

// A crop may reach past the input, and is filled there.
Value fill_outside(Builder& b, const Call& c, Value y, const std::vector<AxisResize>& axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].changes()) continue;
    Shape shape(axes.size(), 1);
    shape[i] = axes[i].out;
    const Value positions = b.constant(source_positions(c, axes[i]), shape);
    const Value outside = b.binary(TENON_BINARY_OR, less(b, positions, 0),
                                   less(b, static_cast<double>(axes[i].in - 1), positions));
    y = select(b, outside, c->real("extrapolation_value", 0), y);
  }
  return y;
}

Values resize(Builder& b, const Call& c) {
  const std::vector<AxisResize> axes = planned_axes(b, c);
  if (std::ranges::none_of(axes, &AxisResize::changes)) return {c[0]};
  const Type type = b.type(c[0]);
  Value y;
  if (is_float(type) || interpolation_of(c) == Interpolation::kNearest) {
    y = resize_axes(b, c, c[0], axes);
  } else {
    // As codes of scale 1, integers are rounded and saturated.
    y = b.reinterpret(resize_axes(b, c, b.reinterpret(c[0], {type, 1, 0}), axes), type);
  }
  return {coordinates_of(c) == Coordinates::kCrop ? fill_outside(b, c, y, axes) : y};
}

constexpr Operator kOperators[] = {
    {"Resize", 10, 4, resize,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {"Upsample", 7, 2, resize, "mode scales"},
};

}  // namespace

Family resize_operators() { return kOperators; }

}  // namespace tenon::onnx
