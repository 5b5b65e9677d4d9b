// Non-max suppression, alone and as the last step of a single-shot detector.
#include <tenon/compose.hpp>
#include <tenon/detector.hpp>

#include "core/import/tflite/lower/flex_map.hpp"
#include "core/import/tflite/lower/lowerings.hpp"

namespace tenon::tflite::lowerings {
namespace {

using compose::just_below;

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

}  // namespace

Values non_max_suppression(Builder& b, Call& op) {
  const Values results = suppress(b, op, 0);
  return {results[0], results[2]};
}

Values soft_non_max_suppression(Builder& b, Call& op) { return suppress(b, op, op.number(5)); }

Values detection_post_process(Builder& b, Call& op) {
  const FlexMap options(op.options().custom);
  const int32_t classes = options.count("num_classes");
  const bool by_class = options.count("use_regular_nms", 0) != 0;
  const compose::Detector detector{
      .scales = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"),
                 options.real("w_scale")},
      .rule = {options.count("max_detections"), options.real("nms_iou_threshold"),
               just_below(options.real("nms_score_threshold")), 0},
      .classes_per_box = options.count("max_classes_per_detection"),
      .by_class = by_class,
      .boxes_per_class = by_class ? options.count("detections_per_class", 100) : 0};

  const Value all_scores = compose::squeeze(b, op.input_of_rank(1, 3), Axes{0});
  const int64_t background = b.dim(all_scores, 1) - classes;
  require(background == 0 || background == 1,
          "each box needs a score for each class, and at most one for the background");
  const compose::Detected found = compose::detect(
      b, compose::squeeze(b, op.input_of_rank(0, 3), Axes{0}),
      compose::slice_axis(b, all_scores, 1, background, classes), op.input_of_rank(2, 2), detector);
  const auto batched = [&](Value x) { return compose::unsqueeze(b, x, {0}); };
  return {batched(found.boxes), batched(found.classes), batched(found.scores),
          b.convert(found.count, TENON_FLOAT32)};
}

}  // namespace tenon::tflite::lowerings
