// The last step of a single-shot detector, in terms of Tenon's operators. Bad arguments throw
// Error.
#pragma once

#include <array>

#include <tenon/builder.hpp>

namespace tenon::compose {

// The bound that turns TenonSuppression's "above" into "at least". It is never a denormal, which a
// run flushes.
TENON_API float just_below(float bound);

struct Detector {
  std::array<float, 4> scales{};  // they divide the offsets
  TenonSuppression rule{};
  int32_t classes_per_box = 1;
  // Whether each class is suppressed alone. Otherwise a box competes with its best score.
  bool by_class = false;
  int32_t boxes_per_class = 0;  // only by class
  int32_t first_class = 0;      // the label of the first column of scores
};

// Each has rule.limit * classes_per_box rows, best first, with zeros where nothing was found.
struct Detected {
  Value boxes;    // float32 [rows, 4], as (top, left, bottom, right)
  Value classes;  // float32 [rows]
  Value scores;   // float32 [rows]
  Value count;    // int32 [1]: how many boxes were kept
};

// Of one image. `offsets` [A, 4 or more] move `anchors` [A, 4], and both are (y, x, height, width).
// `scores` are [A, classes]. Any of the three may be quantised.
TENON_API Detected detect(Builder& b, Value offsets, Value scores, Value anchors,
                          const Detector& detector);

}  // namespace tenon::compose
