// The detection operations. Most check their shapes, and hand float32 to a host operator.
#include <algorithm>
#include <array>

#include <tenon/compose.hpp>
#include <tenon/detector.hpp>

#include "frontends/nnapi/host/operators.hpp"
#include "frontends/nnapi/operations/lowerings.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi::lowerings {
namespace {

constexpr int64_t kAny = kFreeDimension;
constexpr int32_t kMostSamples = 1024;

Value real_image(Builder& b, const Call& op, size_t index, size_t layout) {
  const Value image = op.image(index, layout);
  require(b.dim(image, 1) > 0 && b.dim(image, 2) > 0, "an image must not be empty");
  return b.convert(image, TENON_FLOAT32);
}

Value image_indices(Builder& b, const Call& op, size_t index, Value boxes) {
  require(b.shape(op.input(index)) == Shape{b.dim(boxes, 0)}, "each box needs its image's index");
  return op.input(index);
}

template <class Pooling>
Values pool_regions(Builder& b, const Call& op, const Pooling& pooling, size_t layout) {
  const Value boxes = op.real(1, {kAny, 4});
  const Values inputs{real_image(b, op, 0, layout), boxes, image_indices(b, op, 2, boxes)};
  return {op.in_layout(host_call(b, pooling, inputs)[0], layout)};
}

RegionGrid grid_of(const Call& op) {
  const RegionGrid grid{op.integer(3), op.integer(4), op.number(5), op.number(6)};
  require(grid.height > 0 && grid.width > 0 && grid.row_stride > 0 && grid.column_stride > 0,
          "the output's sizes and the strides must be positive");
  return grid;
}

}  // namespace

Values roi_align(Builder& b, Call& op) {
  const RoiAlign align{grid_of(op), op.integer(7), op.integer(8)};
  const auto [fewest, most] = std::minmax(align.row_samples, align.column_samples);
  require(fewest >= 0 && most <= kMostSamples, "a cell takes 0 to 1024 samples along an axis");
  return pool_regions(b, op, align, 9);
}

Values roi_pool(Builder& b, Call& op) { return pool_regions(b, op, RoiPool{grid_of(op)}, 7); }

Values heatmap_max_keypoint(Builder& b, Call& op) {
  const Value heatmaps = real_image(b, op, 0, 2);
  require(b.dim(heatmaps, 1) == b.dim(heatmaps, 2) && b.dim(heatmaps, 1) >= 2,
          "heat maps must be square, and at least 2 wide");
  return host_call(b, FindKeypoints{op.kind(0) == Kind::kHalves ? 1e-3F : 1e-5F},
                   {heatmaps, op.real(1, {b.dim(heatmaps, 0), 4})});
}

Values transform_boxes(Builder& b, Call& op) {
  const Value boxes = op.real(0, {kAny, 4});
  const Value deltas = op.real(1, {b.dim(boxes, 0), kAny});
  require(b.dim(deltas, 1) % 4 == 0, "each box needs four deltas for each class");
  return host_call(b, TransformBoxes{},
                   {boxes, deltas, image_indices(b, op, 2, boxes), op.real(3, {kAny, 2})});
}

Values suppress_boxes(Builder& b, Call& op) {
  const Value scores = op.real(0, {kAny, kAny});
  require(b.dim(scores, 1) > 1, "there must be a class besides the background");
  const int32_t decay = op.integer(5);
  if (decay < 0 || decay > 2) throw Error("there is no such kernel for suppression");
  const Suppression rule{op.integer(4), static_cast<Decay>(decay), op.number(6), op.number(7),
                         op.number(8)};
  const Value boxes = op.real(1, {b.dim(scores, 0), 4 * b.dim(scores, 1)});
  return host_call(b, SuppressBoxes{rule, op.number(3)},
                   {scores, boxes, image_indices(b, op, 2, boxes)});
}

Values generate_proposals(Builder& b, Call& op) {
  const Value scores = real_image(b, op, 0, 10);
  const Value deltas = real_image(b, op, 1, 10);
  Shape four_each = b.shape(scores);
  four_each.back() *= 4;
  require(b.shape(deltas) == four_each, "each score needs four deltas");
  const GenerateProposals proposals{.row_stride = op.number(4),
                                    .column_stride = op.number(5),
                                    .candidates = op.integer(6),
                                    .rule = {.limit = op.integer(7), .overlap = op.number(8)},
                                    .least_size = op.number(9)};
  return host_call(
      b, proposals,
      {scores, deltas, op.real(2, {b.dim(scores, 3), 4}), op.real(3, {b.dim(scores, 0), 2})});
}

Values post_process_detections(Builder& b, Call& op) {
  const Value scores = op.real(0, {kAny, kAny, kAny});
  const Value deltas = op.real(1, {b.dim(scores, 0), b.dim(scores, 1), kAny});
  require(b.dim(scores, 2) > 1 && b.dim(deltas, 2) >= 4,
          "each anchor needs four deltas, and a class besides the background");
  const Value anchors = op.real(2, {b.dim(scores, 1), 4});
  const auto classes = static_cast<int32_t>(b.dim(scores, 2) - 1);
  const bool by_class = op.flag(7);
  const int32_t room_per_box = by_class ? 1 : op.integer(9);
  const compose::Detector detector{
      .scales = {op.number(3), op.number(4), op.number(5), op.number(6)},
      .rule = {op.integer(8), compose::just_below(op.number(12)), op.number(11), 0},
      .classes_per_box = std::min(room_per_box, classes),
      .by_class = by_class,
      .boxes_per_class = op.integer(10),
      .first_class = op.flag(13) ? 1 : 0};

  // The API's spare rows all come last.
  const auto padded = [&](Value rows) {
    Shape spare(b.rank(rows), 0);
    spare[0] = int64_t{detector.rule.limit} * (room_per_box - detector.classes_per_box);
    return compose::unsqueeze(b, b.pad(rows, Shape(spare.size(), 0), spare), {0});
  };
  std::array<Values, 4> outputs;
  for (int64_t image = 0; image < b.dim(scores, 0); ++image) {
    const auto own = [&](Value x) {
      return compose::squeeze(b, compose::slice_axis(b, x, 0, image, 1), Axes{0});
    };
    const compose::Detected found = compose::detect(
        b, own(deltas), compose::slice_axis(b, own(scores), 1, 1, classes), anchors, detector);
    outputs[0].push_back(padded(found.scores));
    outputs[1].push_back(padded(found.boxes));
    outputs[2].push_back(b.convert(padded(found.classes), TENON_INT32));
    outputs[3].push_back(
        compose::mul(b, found.count, static_cast<double>(detector.classes_per_box)));
  }
  Values results;
  for (const Values& images : outputs) results.push_back(b.concat(images, 0));
  return results;
}

}  // namespace tenon::nnapi::lowerings
