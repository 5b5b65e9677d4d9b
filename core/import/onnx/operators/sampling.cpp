// Operators that interpolate an image at positions computed during the run.
#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

// One of the neighbours that a position is interpolated from, along one axis.
struct Tap {
  Value index;   // whole numbers
  Value weight;  // 1 if absent
};
using Taps = std::vector<Tap>;

Taps linear_taps(Builder& b, Value position) {
  const Value below = b.unary(TENON_UNARY_FLOOR, position);
  const Value fraction = sub(b, position, below);
  return {{below, sub(b, 1, fraction)}, {add(b, below, 1), fraction}};
}

// Keys' cubic, with a = -0.75.
Taps cubic_taps(Builder& b, Value position) {
  constexpr double kA = -0.75;
  const Taps inner = linear_taps(b, position);
  Taps taps;
  for (int side = 0; side < 2; ++side) {
    const auto [index, nearness] = inner[side];
    const Value distance = inner[1 - side].weight;
    const Value square = mul(b, distance, distance);
    taps.push_back({index, add(b, mul(b, sub(b, mul(b, distance, kA + 2), kA + 3), square), 1)});
    taps.push_back({add(b, index, side == 0 ? -1 : 1),
                    mul(b, mul(b, distance, kA), mul(b, nearness, nearness))});
  }
  return taps;
}

Value within(Builder& b, Value index, int64_t size) {
  return min(b, max(b, index, 0), static_cast<double>(size - 1));
}

// Taps past an edge read the edge, and if `zeros` count for nothing.
Taps bounded(Builder& b, Taps taps, int64_t size, bool zeros) {
  for (auto& [index, weight] : taps) {
    const Value inside = within(b, index, size);
    if (zeros)
      weight = select(b, equal(b, index, inside), weight ? weight : b.scalar(1, b.type(index)), 0);
    index = inside;
  }
  return taps;
}

// Combines image[i, j..., :] times its weights, over every choice of one tap for each axis.
Value sample(Builder& b, Value image, const std::vector<Taps>& axes,
             TenonBinaryKind combine = TENON_BINARY_ADD) {
  Taps flat{{b.scalar(0, TENON_INT64), b.scalar(1, b.type(image))}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    Taps next;
    for (const Tap& outer : flat) {
      const Value start = mul(b, outer.index, integers(b, {b.shape(image)[axis]}));
      for (const auto& [index, weight] : axes[axis]) {
        next.push_back({add(b, start, b.convert(index, TENON_INT64)),
                        weight ? mul(b, outer.weight, weight) : outer.weight});
      }
    }
    flat = std::move(next);
  }
  const Value pixels = flatten(b, image, -1);
  Value result;
  for (const auto& [index, weight] : flat) {
    const Value term = mul(b, b.gather(pixels, index, 0), unsqueeze(b, weight, {-1}));
    result = result ? b.binary(combine, result, term) : term;
  }
  return result;
}

// From a coordinate between -1 and 1 to a position, as x * scale + offset.
std::pair<double, double> grid_scaling(const Call& c, int64_t size) {
  const auto extent = static_cast<double>(size);
  return {(c->flag("align_corners") ? extent - 1 : extent) / 2, (extent - 1) / 2};
}

Taps nearest_tap(Builder& b, Value position) { return {{b.unary(TENON_UNARY_ROUND, position)}}; }

Values grid_sample(Builder& b, const Call& c) {
  enum class Edge : uint8_t { kZeros, kBorder, kReflection };
  const auto edge = c->choice<Edge>(
      "padding_mode",
      {{"zeros", Edge::kZeros}, {"border", Edge::kBorder}, {"reflection", Edge::kReflection}});
  const auto interpolate = c->choice<Taps (*)(Builder&, Value)>("mode", {{"linear", linear_taps},
                                                                         {"bilinear", linear_taps},
                                                                         {"nearest", nearest_tap},
                                                                         {"cubic", cubic_taps},
                                                                         {"bicubic", cubic_taps}});
  const Value image = channels_last(b, c[0]);
  const Shape sizes = spatial_sizes(b.shape(image));
  const int64_t rank = std::ssize(sizes);
  require(
      rank <= TENON_MAX_SPATIAL_RANK && b.dim(c[1], -1) == rank &&
          b.dim(c[1], 0) == b.dim(image, 0),
      "the grid must have the input's batch, and a coordinate for each of up to 3 spatial axes");

  const Value grid = b.convert(c[1], b.type(image));
  std::vector<Taps> axes{{{iota(b, b.dim(image, 0), 0, b.rank(grid) - 1)}}};
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto [radius, centre] = grid_scaling(c, sizes[axis]);
    const Value shifted = mul(b, add(b, pick(b, grid, -1, rank - 1 - axis), 1), radius);
    Taps taps = interpolate(b, add(b, shifted, centre - radius));
    if (edge == Edge::kReflection && radius > 0) {
      for (Tap& tap : taps) {
        const Value phase =
            binary(b, TENON_BINARY_FLOOR_MOD, sub(b, tap.index, centre - radius), 4 * radius);
        tap.index = add(b, min(b, phase, sub(b, 4 * radius, phase)), centre - radius);
      }
    }
    axes.push_back(bounded(b, taps, sizes[axis], edge == Edge::kZeros));
  }
  return {channels_first(b, sample(b, image, axes))};
}

Values affine_grid(Builder& b, const Call& c) {
  Shape shape = b.read_integers(c[1]);
  require(shape.size() == 4 || shape.size() == 5, "the size must have 4 or 5 entries");
  const Shape sizes(shape.begin() + 2, shape.end());
  const int rank = static_cast<int>(sizes.size());
  Values coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const auto [radius, centre] = grid_scaling(c, sizes[axis]);
    const Value steps = b.convert(iota(b, sizes[axis], axis, rank), TENON_FLOAT64);
    coordinates.push_back(
        b.broadcast(div(b, sub(b, steps, centre), radius > 0 ? radius : 1), sizes));
  }
  coordinates.push_back(fill(b, sizes, 1, TENON_FLOAT64));
  const Value points = flatten(b, stack(b, coordinates, -1), -1);
  shape.erase(shape.begin() + 1);
  shape.push_back(rank);
  const Value moved = b.matmul(points, b.convert(c[0], TENON_FLOAT64), {}, true);
  return {b.reshape(b.convert(moved, b.type(c[0])), shape)};
}

// Regions' starts, their bins' sizes and the samples that a bin takes, each [R, 2] as (x, y).
struct Bins {
  Value start;
  Value size;
  Value samples;
};

Shape bin_counts(const Call& c) {
  return {c->integer("output_width", 1), c->integer("output_height", 1)};
}

Bins region_bins(Builder& b, const Call& c) {
  const bool half_pixel =
      c.opset() >= 16 && c->choice<bool>("coordinate_transformation_mode",
                                         {{"half_pixel", true}, {"output_half_pixel", false}});
  require_rank(b.shape(c[1]), 2, "the regions");
  const Value scaled = sub(b, mul(b, c[1], c->real("spatial_scale", 1)), half_pixel ? 0.5 : 0);
  const Values corners = split(b, scaled, 1, {2, 2});
  const Value extent = sub(b, corners[1], corners[0]);
  const Value size = div(b, half_pixel ? extent : max(b, extent, 1),
                         b.convert(integers(b, bin_counts(c)), b.type(extent)));
  const auto ratio = static_cast<double>(c->integer("sampling_ratio", 0));
  return {
      corners[0], size,
      ratio > 0 ? fill(b, b.shape(size), ratio, b.type(size)) : b.unary(TENON_UNARY_CEIL, size)};
}

// The most samples that any bin takes along each axis, and at least one.
Values most_samples(Builder& b, const Call& c) {
  const Value most = b.reduce(TENON_REDUCE_MAX, region_bins(b, c.widened()).samples, {0}, false);
  return {b.convert(max(b, most, 1), TENON_INT64)};
}

// Samples are [region, bin y, sample y, bin x, sample x]. A region that needs fewer than the most
// repeats its last, which leaves a maximum alone and has no weight in a mean.
Values roi_align(Builder& b, const Call& c) {
  const Value image = channels_last(b, c[0]);
  require_rank(b.shape(image), 4, "the input");
  const bool averages = c->choice<bool>("mode", {{"avg", true}, {"max", false}});
  const Bins bins = region_bins(b, c);
  const Shape most = b.read_integers(c.prepared()[0]);
  const Shape per_region{b.dim(c[1], 0), 1, 1, 1, 1};
  std::vector<Taps> axes{{{b.reshape(c[2], per_region)}}};
  for (int axis = 1; axis <= 2; ++axis) {
    const int column = 2 - axis;
    const auto of_region = [&](Value x) { return b.reshape(pick(b, x, 1, column), per_region); };
    const auto steps = [&](int64_t count, int at) {
      return b.convert(iota(b, count, at, 5), b.type(image));
    };
    const Value count = of_region(bins.samples);
    const Value step = steps(most[column], 2 * axis);
    const Value divisor = max(b, count, 1);
    const Value in_bin = div(b, add(b, min(b, step, sub(b, divisor, 1)), 0.5), divisor);
    const Value position = add(
        b, of_region(bins.start),
        mul(b, add(b, steps(bin_counts(c)[column], 2 * axis - 1), in_bin), of_region(bins.size)));

    // A sample more than one pixel outside the image is zero.
    const int64_t size = b.dim(image, axis);
    const Value near = equal(b, position, min(b, max(b, position, -1), static_cast<double>(size)));
    const Value share =
        averages ? select(b, less(b, step, count), div(b, 1, divisor), 0) : within(b, count, 2);
    Taps taps = bounded(b, linear_taps(b, within(b, position, size)), size, false);
    for (Tap& tap : taps) tap.weight = select(b, near, mul(b, tap.weight, share), 0);
    axes.push_back(taps);
  }
  const Value samples = sample(b, image, axes, averages ? TENON_BINARY_ADD : TENON_BINARY_MAX);
  return {channels_first(
      b, b.reduce(averages ? TENON_REDUCE_SUM : TENON_REDUCE_MAX, samples, {2, 4}, false))};
}

// int64 [the product of sizes]: each element's coordinate along one axis, times `step`.
Value flat_coordinates(Builder& b, const Shape& sizes, size_t axis, int64_t step) {
  const Value steps =
      iota(b, sizes[axis], static_cast<int64_t>(axis), static_cast<int>(sizes.size()));
  return b.reshape(b.broadcast(mul(b, steps, integers(b, {step})), sizes), {element_count(sizes)});
}

// Samples [batch, output position, tap, offset group, channel], then convolves over the taps.
Values deform_conv(Builder& b, const Call& c) {
  const Value x = channels_last(b, c[0]);
  const Value weights = channels_last(b, c[1]);
  const Shape input = spatial_sizes(b.shape(x));
  require(input.size() <= TENON_MAX_SPATIAL_RANK, "it takes up to 3 spatial axes");
  const Window window = window_over(c, spatial_sizes(b.shape(weights)), input);
  require_rank(b.shape(c[2]), input.size() + 2, "the offsets");
  const Shape output(b.shape(c[2]).begin() + 2, b.shape(c[2]).end());
  const int64_t batch = b.dim(x, 0);
  const int64_t groups = c->integer("offset_group", 1);
  const int64_t taps = element_count(window.size);
  const int64_t places = element_count(output);
  const auto per_sample = [&](Value given, int64_t count) {
    return b.transpose(b.reshape(given, {batch, groups, taps, count, places}), {3, 0, 4, 2, 1});
  };
  const Values offsets = unstack(b, per_sample(c[2], std::ssize(input)), 0);

  std::vector<Taps> axes{{{iota(b, batch, 0, 4)}}};
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Value starts =
        unsqueeze(b, flat_coordinates(b, output, axis, window.stride[axis]), {1, 2});
    const Value reaches =
        unsqueeze(b, flat_coordinates(b, window.size, axis, window.dilation[axis]), {1});
    const Value regular = sub(b, add(b, starts, reaches), integers(b, {window.pad_begin[axis]}));
    const Value position = add(b, offsets[axis], b.convert(regular, b.type(x)));
    axes.push_back(bounded(b, linear_taps(b, position), input[axis], true));
  }
  axes.push_back({{iota(b, groups), c.optional(4) ? pick(b, per_sample(c[4], 1), 0, 0) : Value{}}});
  Shape shape = b.shape(x);
  shape.back() = groups;
  shape.push_back(exact_quotient(b.dim(x, -1), groups));
  const Value samples =
      b.reshape(sample(b, b.reshape(x, shape), axes), {batch, places, taps, b.dim(x, -1)});

  const Value filters = b.reshape(weights, {b.dim(weights, 0), 1, taps, b.dim(weights, -1)});
  shape = output;
  shape.insert(shape.begin(), batch);
  shape.push_back(b.dim(weights, 0));
  return {channels_first(
      b, b.reshape(b.conv(samples, filters, c.optional(3), {}, c->integer("group", 1)), shape))};
}

constexpr Operator kOperators[] = {
    {"AffineGrid", 20, 2, affine_grid, "align_corners"},
    {"DeformConv", 19, 5, widened<deform_conv>,
     "dilations group kernel_shape offset_group pads strides"},
    {"GridSample", 16, 2, widened<grid_sample>, "align_corners mode padding_mode"},
    {"RoiAlign",
     10,
     3,
     widened<roi_align>,
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     {most_samples, 1}},
};

}  // namespace

Family sampling_operators() { return kOperators; }

}  // namespace tenon::onnx
