// Moves boxes by a network's deltas, and suppresses those that overlap better ones.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "frontends/nnapi/host/operators.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

// The low corner's two coordinates, then the high corner's.
using Box = std::array<float, 4>;

struct Detection {
  Box box;
  float score;
  int32_t label = 0;
  int64_t source = 0;  // the row that it comes from
};
using Detections = std::vector<Detection>;

Box box_at(const TensorView& boxes, int64_t index) {
  const float* first = static_cast<const float*>(boxes.data) + 4 * index;
  return {first[0], first[1], first[2], first[3]};
}

float extent(const Box& box, int axis) { return box[axis + 2] - box[axis]; }

// Deltas are shifts of the centre in units of the box's size, then the logarithms of its growth.
Box moved(const Box& box, const Box& deltas, const float* image_height_and_width) {
  require(extent(box, 0) >= 0 && extent(box, 1) >= 0, "a box is inside out");
  Box result;
  for (int axis = 0; axis < 2; ++axis) {
    const float centre = (box[axis] + box[axis + 2]) / 2 + deltas[axis] * extent(box, axis);
    const float half = std::exp(deltas[axis + 2]) * extent(box, axis) / 2;
    const float limit = image_height_and_width[1 - axis];
    result[axis] = std::min(std::max(centre - half, 0.0F), limit);
    result[axis + 2] = std::min(std::max(centre + half, 0.0F), limit);
  }
  return result;
}

float intersection_over_union(const Box& a, const Box& b) {
  const auto shared = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const float both = shared(0) * shared(1);
  return both / (extent(a, 0) * extent(a, 1) + extent(b, 0) * extent(b, 1) - both);
}

// Ties go to the lower class, then the earlier row. A NaN is the worst score, so this is an order.
bool is_better(const Detection& a, const Detection& b) {
  const auto rank = [](const Detection& one) {
    return std::tuple(std::isnan(one.score) ? INFINITY : -one.score, one.label, one.source);
  };
  return rank(a) < rank(b);
}

// Sorts, and keeps all if `count` is negative.
void keep_best(Detections& detections, int64_t count) {
  std::ranges::sort(detections, is_better);
  if (count >= 0 && count < std::ssize(detections)) detections.resize(count);
}

// Gives false if the candidate is dropped.
bool decay(Detection& candidate, float overlap, const Suppression& rule) {
  const bool is_close = overlap >= rule.overlap;
  if (std::isnan(rule.least_score)) return !is_close;
  if (rule.decay == Decay::kGaussian) {
    candidate.score *= std::exp(-overlap * overlap / rule.sigma);
  } else if (is_close) {
    candidate.score *= rule.decay == Decay::kLinear ? 1 - overlap : 0;
  }
  return candidate.score >= rule.least_score;
}

// Gives those that are kept, best first.
Detections suppress(Detections candidates, const Suppression& rule) {
  Detections kept;
  while (!candidates.empty() && std::ssize(kept) != rule.limit) {
    const auto best = std::ranges::min_element(candidates, is_better);
    const Box& box = kept.emplace_back(*best).box;
    candidates.erase(best);
    auto end = candidates.begin();
    for (Detection& other : candidates) {
      if (decay(other, intersection_over_union(other.box, box), rule)) *end++ = other;
    }
    candidates.erase(end, candidates.end());
  }
  return kept;
}

// Of rows [begin, end) of scores [R, C] and boxes [R, 4C].
Detections suppress_each_class(const TensorView& scores, const TensorView& boxes, int64_t begin,
                               int64_t end, float least_score, const Suppression& rule) {
  const int64_t classes = scores.shape.back();
  const std::span<const float> all = elements<float>(scores);
  Detections kept;
  for (int32_t label = 1; label < classes; ++label) {
    Detections candidates;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * classes + label;
      if (all[at] > least_score) candidates.push_back({box_at(boxes, at), all[at], label, row});
    }
    std::ranges::copy(suppress(std::move(candidates), rule), std::back_inserter(kept));
  }
  return kept;
}

// The first two outputs of every operator here.
void store(const Detection& detection, Outputs outputs, int64_t row) {
  outputs[0].values<float>()[row] = detection.score;
  std::ranges::copy(detection.box, outputs[1].values<float>().begin() + 4 * row);
}

// Scores, boxes, `index_count` columns of indices, and a count.
std::vector<TensorInfo> padded_shapes(int64_t rows, size_t index_count) {
  std::vector<TensorInfo> shapes{{"", TENON_FLOAT32, {rows}}, {"", TENON_FLOAT32, {rows, 4}}};
  shapes.insert(shapes.end(), index_count, {"", TENON_INT32, {rows}});
  shapes.push_back({"", TENON_INT64});
  return shapes;
}

}  // namespace

std::vector<TensorInfo> TransformBoxes::shapes(Declared inputs) {
  return {{"", TENON_FLOAT32, inputs[1].shape}};
}

void TransformBoxes::run(Inputs inputs, Outputs outputs) {
  const int64_t classes = inputs[1].shape[1] / 4;
  auto result = outputs[0].values<float>().begin();
  for (int64_t row = 0; row < inputs[0].shape[0]; ++row) {
    const int64_t image = elements<int32_t>(inputs[2])[row];
    require(image >= 0 && image < inputs[3].shape[0], "a box names no image");
    for (int64_t label = 0; label < classes; ++label) {
      const Box box = moved(box_at(inputs[0], row), box_at(inputs[1], row * classes + label),
                            &elements<float>(inputs[3])[2 * image]);
      result = std::ranges::copy(box, result).out;
    }
  }
}

std::vector<TensorInfo> SuppressBoxes::shapes(Declared inputs) {
  return padded_shapes(inputs[0].shape[0] * (inputs[0].shape[1] - 1), 2);
}

void SuppressBoxes::run(Inputs inputs, Outputs outputs) const {
  const std::span<const int32_t> images = elements<int32_t>(inputs[2]);
  int64_t& count = outputs[4].values<int64_t>()[0];
  for (int64_t begin = 0, end = 0; begin < std::ssize(images); begin = end) {
    while (end < std::ssize(images) && images[end] == images[begin]) ++end;
    Detections kept = suppress_each_class(inputs[0], inputs[1], begin, end, least_score, rule);
    keep_best(kept, rule.limit);
    std::ranges::sort(kept, [](const Detection& a, const Detection& b) {
      return a.label != b.label ? a.label < b.label : is_better(a, b);
    });
    for (const Detection& detection : kept) {
      store(detection, outputs, count);
      outputs[2].values<int32_t>()[count] = detection.label;
      outputs[3].values<int32_t>()[count++] = images[begin];
    }
  }
}

std::vector<TensorInfo> GenerateProposals::shapes(Declared inputs) {
  return padded_shapes(element_count(inputs[0].shape), 1);
}

void GenerateProposals::run(Inputs inputs, Outputs outputs) const {
  const std::span<const int64_t> shape = inputs[0].shape;
  const std::span<const float> scores = elements<float>(inputs[0]);
  int64_t& count = outputs[3].values<int64_t>()[0];
  int64_t source = 0;
  for (int32_t image = 0; image < shape[0]; ++image) {
    const float* size = &elements<float>(inputs[3])[int64_t{2} * image];
    Detections found;
    for (int64_t pixel = 0; pixel < shape[1] * shape[2]; ++pixel) {
      const auto [row, column] = std::div(pixel, shape[2]);
      const float x = static_cast<float>(column) * column_stride;
      const float y = static_cast<float>(row) * row_stride;
      for (int64_t i = 0; i < shape[3]; ++i, ++source) {
        const Box anchor = box_at(inputs[2], i);
        const Box placed{anchor[0] + x, anchor[1] + y, anchor[2] + x, anchor[3] + y};
        found.push_back(
            {moved(placed, box_at(inputs[1], source), size), scores[source], 0, source});
      }
    }
    keep_best(found, candidates > 0 ? candidates : -1);
    std::erase_if(found, [&](const Detection& each) {
      return std::min(extent(each.box, 0), extent(each.box, 1)) <= least_size;
    });
    for (const Detection& detection : suppress(std::move(found), rule)) {
      store(detection, outputs, count);
      outputs[2].values<int32_t>()[count++] = image;
    }
  }
}

}  // namespace tenon::nnapi
