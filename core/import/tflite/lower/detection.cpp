// Non-max suppression, alone and as the last step of a single-shot detector.
#include <algorithm>
#include <cmath>
#include <limits>

#include <tenon/compose.hpp>

#include "core/import/tflite/lower/flex_map.hpp"
#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

// The bound that turns Tenon's "above" into "at least". It is never a denormal, which a run
// flushes.
float just_below(float bound) {
  return bound == 0 ? -std::numeric_limits<float>::min()
                    : std::nextafter(bound, -std::numeric_limits<float>::infinity());
}

// Gives the kept boxes, their scores and their count.
Values suppress(Builder& b, const Call& op, float soft_sigma) {
  const TenonSuppression rule{static_cast<int32_t>(op.integer(2)), just_below(op.number(3)),
                              op.number(4), soft_sigma};
  const Value scores = compose::unsqueeze(b, op.input_of_rank(1, 1), {0});
  Values results;
  for (const Value result : b.non_max_suppression(op.input(0), scores, rule)) {
    results.push_back(compose::squeeze(b, result, Axes{0}));
  }
  return results;
}

// Corners [boxes, 4], from offsets to anchors; both of those are (y, x, height, width). The
// arithmetic runs on flat pairs of rows, which fill whole vectors.
Value decode_boxes(Builder& b, const Call& op, const FlexMap& options) {
  const auto pairs = [&](Value boxes) {
    const Value rows = b.transpose(compose::slice_axis(b, boxes, 1, 0, 4), {1, 0});
    const int64_t size = 2 * b.dim(rows, 1);
    return compose::split(b, b.reshape(b.convert(rows, TENON_FLOAT32), {-1}), 0, {size, size});
  };
  const auto unscaled = [&](Value pair, const char* first, const char* second) {
    const Value scales = b.constant<float>({options.real(first), options.real(second)}, {2, 1});
    return compose::div(b, pair, b.reshape(b.broadcast(scales, {2, b.dim(pair, 0) / 2}), {-1}));
  };
  const Values offset = pairs(compose::squeeze(b, op.input_of_rank(0, 3), Axes{0}));
  const Values anchor = pairs(op.input_of_rank(2, 2));

  const Value centre = compose::add(
      b, compose::mul(b, unscaled(offset[0], "y_scale", "x_scale"), anchor[1]), anchor[0]);
  const Value growth = b.unary(TENON_UNARY_EXP, unscaled(offset[1], "h_scale", "w_scale"));
  const Value half = compose::mul(b, growth, compose::mul(b, anchor[1], 0.5));
  const Value corners = b.concat({compose::sub(b, centre, half), compose::add(b, centre, half)}, 0);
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
  return compose::less(b, b.convert(compose::iota(b, limit), TENON_INT32),
                       compose::unsqueeze(b, counts, {-1}));
}

// Suppresses by each box's best score, whatever its class, then lists the best classes of those
// that remain. Quantised scores stay codes until then.
Detections across_classes(Builder& b, Value boxes, Value scores, const TenonSuppression& rule,
                          int64_t classes_per_box) {
  const Value best = b.convert(b.reduce(TENON_REDUCE_MAX, scores, {1}, false), TENON_FLOAT32);
  const auto [kept, unused, count] =
      b.non_max_suppression(boxes, compose::unsqueeze(b, best, {0}), rule);
  const Value rows = b.reshape(kept, {rule.limit});
  const int64_t listed = std::min(classes_per_box, b.dim(scores, 1));
  const auto [top_scores, top_classes] = b.top_k(b.gather(scores, rows, 0), listed);

  const auto each = [&](Value x) {
    const Value columns = b.rank(x) == 1 ? compose::unsqueeze(b, x, {-1}) : x;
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
  const Value ranking =
      compose::select(b, is_kept, kept_scores, -std::numeric_limits<double>::infinity());
  const auto [top_scores, places] = b.top_k(b.reshape(ranking, {-1}), wanted);

  const Value found = b.gather(b.reshape(is_kept, {-1}), places, 0);
  return {b.gather(b.reshape(kept, {-1}), places, 0),
          compose::div(b, places, static_cast<double>(rule.limit)), top_scores, found,
          b.reduce(TENON_REDUCE_SUM, b.convert(found, TENON_INT32), {0}, true)};
}

}  // namespace

Values non_max_suppression(Builder& b, Call& op) {
  const Values results = suppress(b, op, 0);
  return {results[0], results[2]};
}

Values soft_non_max_suppression(Builder& b, Call& op) { return suppress(b, op, op.number(5)); }

Values detection_post_process(Builder& b, Call& op) {
  const FlexMap options(op.options().custom);
  const int32_t classes = options.count("num_classes");
  const int32_t classes_per_box = options.count("max_classes_per_detection");
  const TenonSuppression rule{options.count("max_detections"), options.real("nms_iou_threshold"),
                              just_below(options.real("nms_score_threshold")), 0};
  require(classes > 0 && classes_per_box > 0 && rule.limit > 0,
          "the numbers of classes and detections must be positive");
  const int64_t output_rows = int64_t{rule.limit} * classes_per_box;
  require(output_rows <= 1'000'000, "the outputs must not have over a million rows");

  const Value all_scores = compose::squeeze(b, op.input_of_rank(1, 3), Axes{0});
  const int64_t background = b.dim(all_scores, 1) - classes;
  require(background == 0 || background == 1,
          "each box needs a score for each class, and at most one for the background");
  const Value scores = compose::slice_axis(b, all_scores, 1, background, classes);
  const Value boxes = decode_boxes(b, op, options);
  const Detections detections =
      options.count("use_regular_nms", 0) != 0
          ? within_classes(b, boxes, scores, rule, options.count("detections_per_class", 100))
          : across_classes(b, boxes, scores, rule, classes_per_box);

  // [1, rows, ...], with zeros where nothing was found.
  const int64_t missing_rows = output_rows - b.dim(detections.found, 0);
  const auto output = [&](Value x) {
    const Value found =
        b.rank(x) == 1 ? detections.found : compose::unsqueeze(b, detections.found, {-1});
    Shape missing(b.rank(x), 0);
    missing[0] = missing_rows;
    const Value rows = compose::select(b, found, b.convert(x, TENON_FLOAT32), 0.0);
    return compose::unsqueeze(b, b.pad(rows, Shape(missing.size(), 0), missing), {0});
  };
  return {output(b.gather(boxes, detections.boxes, 0)), output(detections.classes),
          output(detections.scores), b.convert(detections.count, TENON_FLOAT32)};
}

}  // namespace tenon::tflite::lowerings
