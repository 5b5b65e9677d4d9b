#include <algorithm>
#include <cmath>
#include <limits>

#include <tenon/compose.hpp>
#include <tenon/detector.hpp>

#include "core/compose/checks.hpp"

namespace tenon::compose {
namespace {

// Corners [boxes, 4], from offsets to anchors; both of those are (y, x, height, width). The
// arithmetic runs on flat pairs of rows, which fill whole vectors.
Value decode_boxes(Builder& b, Value offsets, Value anchors, const std::array<float, 4>& divisors) {
  const auto pairs = [&](Value boxes) {
    const Value rows = b.transpose(slice_axis(b, boxes, 1, 0, 4), {1, 0});
    const int64_t size = 2 * b.dim(rows, 1);
    return split(b, b.reshape(b.convert(rows, TENON_FLOAT32), {-1}), 0, {size, size});
  };
  const auto unscaled = [&](Value pair, int first) {
    const Value scales = b.constant<float>({divisors[first], divisors[first + 1]}, {2, 1});
    return div(b, pair, b.reshape(b.broadcast(scales, {2, b.dim(pair, 0) / 2}), {-1}));
  };
  const Values offset = pairs(offsets);
  const Values anchor = pairs(anchors);

  const Value centre = add(b, mul(b, unscaled(offset[0], 0), anchor[1]), anchor[0]);
  const Value growth = b.unary(TENON_UNARY_EXP, unscaled(offset[1], 2));
  const Value half = mul(b, growth, mul(b, anchor[1], 0.5));
  const Value corners = b.concat({sub(b, centre, half), add(b, centre, half)}, 0);
  return b.transpose(b.reshape(corners, {4, -1}), {1, 0});
}

// One entry for each output row.
struct Detections {
  Value boxes;  // their positions among the decoded ones
  Value classes;
  Value scores;
  Value found;  // bool: whether the row holds a detection
  Value count;  // [1]
};

// bool [C, limit], from counts [C].
Value kept_places(Builder& b, Value counts, int64_t limit) {
  return less(b, b.convert(iota(b, limit), TENON_INT32), unsqueeze(b, counts, {-1}));
}

// Suppresses by each box's best score, whatever its class, then lists the best classes of those
// that remain. Quantised scores stay codes until then.
Detections across_classes(Builder& b, Value boxes, Value scores, const TenonSuppression& rule,
                          int64_t classes_per_box) {
  const Value best = b.convert(b.reduce(TENON_REDUCE_MAX, scores, {1}, false), TENON_FLOAT32);
  const auto [kept, unused, count] = b.non_max_suppression(boxes, unsqueeze(b, best, {0}), rule);
  const Value rows = b.reshape(kept, {rule.limit});
  const int64_t listed = std::min(classes_per_box, b.dim(scores, 1));
  const auto [top_scores, top_classes] = b.top_k(b.gather(scores, rows, 0), listed);

  const auto each = [&](Value x) {
    const Value columns = b.rank(x) == 1 ? unsqueeze(b, x, {-1}) : x;
    const Value full = b.broadcast(columns, {rule.limit, listed});
    return b.reshape(b.pad(full, {0, 0}, {0, classes_per_box - listed}), {-1});
  };
  return {each(rows), each(top_classes), each(b.convert(top_scores, TENON_FLOAT32)),
          each(b.reshape(kept_places(b, count, rule.limit), {rule.limit})), count};
}

// Suppresses within each class, then takes the best of all classes.
Detections within_classes(Builder& b, Value boxes, Value scores, TenonSuppression rule,
                          int32_t boxes_per_class) {
  const int64_t wanted = std::min<int64_t>(rule.limit, b.dim(scores, 1) * boxes_per_class);
  rule.limit = std::min(rule.limit, boxes_per_class);
  const auto [kept, kept_scores, counts] =
      b.non_max_suppression(boxes, b.convert(b.transpose(scores, {1, 0}), TENON_FLOAT32), rule);
  const Value is_kept = kept_places(b, counts, rule.limit);
  const Value ranking = select(b, is_kept, kept_scores, -std::numeric_limits<double>::infinity());
  const auto [top_scores, places] = b.top_k(b.reshape(ranking, {-1}), wanted);

  const Value found = b.gather(b.reshape(is_kept, {-1}), places, 0);
  return {b.gather(b.reshape(kept, {-1}), places, 0),
          div(b, places, static_cast<double>(rule.limit)), top_scores, found,
          b.reduce(TENON_REDUCE_SUM, b.convert(found, TENON_INT32), {0}, true)};
}

}  // namespace

float just_below(float bound) {
  return bound == 0 ? -std::numeric_limits<float>::min()
                    : std::nextafter(bound, -std::numeric_limits<float>::infinity());
}

Detected detect(Builder& b, Value offsets, Value scores, Value anchors, const Detector& detector) {
  require_rank(b.shape(offsets), 2, "the offsets");
  require_rank(b.shape(scores), 2, "the scores");
  require_rank(b.shape(anchors), 2, "the anchors");
  const TenonSuppression& rule = detector.rule;
  require(b.dim(scores, 1) > 0 && detector.classes_per_box > 0 && rule.limit > 0,
          "the numbers of classes and detections must be positive");
  const int64_t output_rows = int64_t{rule.limit} * detector.classes_per_box;
  require(output_rows <= 1'000'000, "the outputs must not have over a million rows");

  const Value boxes = decode_boxes(b, offsets, anchors, detector.scales);
  const Detections detections =
      detector.by_class ? within_classes(b, boxes, scores, rule, detector.boxes_per_class)
                        : across_classes(b, boxes, scores, rule, detector.classes_per_box);
  const Value labels = detector.first_class == 0
                           ? detections.classes
                           : add(b, detections.classes, static_cast<double>(detector.first_class));

  const int64_t missing_rows = output_rows - b.dim(detections.found, 0);
  const auto output = [&](Value x) {
    const Value found = b.rank(x) == 1 ? detections.found : unsqueeze(b, detections.found, {-1});
    Shape missing(b.rank(x), 0);
    missing[0] = missing_rows;
    const Value rows = select(b, found, b.convert(x, TENON_FLOAT32), 0.0);
    return b.pad(rows, Shape(missing.size(), 0), missing);
  };
  return {output(b.gather(boxes, detections.boxes, 0)), output(labels), output(detections.scores),
          detections.count};
}

}  // namespace tenon::compose
