// The operations that are loops over boxes rather than arithmetic on tensors, as custom operators
// that the host runs. Each is a struct of its options, without padding bytes. Tensors are float32
// and channels-last, indices are int32, and the lowering has checked their shapes.
#pragma once

#include <limits>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <tenon/builder.hpp>
#include <tenon/config.hpp>

namespace tenon::nnapi {

using Declared = std::span<const TensorInfo>;
using Inputs = std::span<const TensorView>;
using Outputs = std::span<const Tensor>;

// For a Config.
std::vector<CustomOperator> host_operators();

template <class Operator>
Values host_call(Builder& b, const Operator& op, const Values& inputs) {
  const size_t bytes = std::is_empty_v<Operator> ? 0 : sizeof op;
  return b.custom(Operator::kName, inputs, {reinterpret_cast<const char*>(&op), bytes});
}

template <class T>
std::span<const T> elements(const TensorView& tensor) {
  return {static_cast<const T*>(tensor.data), static_cast<size_t>(element_count(tensor.shape))};
}

// ---- regions.cpp. A box is (left, top, right, bottom).

// images [N, H, W, C], boxes [R, 4], each box's image [R] -> [R, height, width, C]
struct RegionGrid {
  int32_t height;
  int32_t width;
  float row_stride;  // these two: of the boxes' units to a pixel
  float column_stride;

  std::vector<TensorInfo> shapes(Declared inputs) const;
};

// Each cell is the mean of bilinear samples. With 0 of them, there is one for each pixel spanned.
struct RoiAlign : RegionGrid {
  static constexpr std::string_view kName = "nnapi.roi_align";
  int32_t row_samples;
  int32_t column_samples;

  void run(Inputs inputs, Outputs outputs) const;
};

// Each cell is the largest of the pixels that it touches.
struct RoiPool : RegionGrid {
  static constexpr std::string_view kName = "nnapi.roi_pool";

  void run(Inputs inputs, Outputs outputs) const;
};

// ---- keypoints.cpp

// heat maps [R, S, S, K], boxes [R, 4] -> each map's peak [R, K], and its (x, y) [R, K, 2]
struct FindKeypoints {
  static constexpr std::string_view kName = "nnapi.find_keypoints";
  float flatness;  // a peak whose curvature is less is not refined

  static std::vector<TensorInfo> shapes(Declared inputs);
  void run(Inputs inputs, Outputs outputs) const;
};

// ---- boxes.cpp. Class 0 is the background, which is never detected.

// What happens to a box's score as it overlaps a better one. Numbered as in the API.
enum class Decay : int32_t { kToZero, kLinear, kGaussian };  // NOLINT(performance-enum-size)

struct Suppression {
  int32_t limit = -1;  // negative for none
  Decay decay = Decay::kToZero;
  float overlap = 0;  // the intersection over union from which the first two decays apply
  float sigma = 0;
  // A box whose score decays below this is dropped. If NaN, a box that decays at all is.
  float least_score = std::numeric_limits<float>::quiet_NaN();
};

// boxes [R, 4], deltas [R, 4C], each box's image [R], (height, width) [N, 2] -> boxes [R, 4C]
struct TransformBoxes {
  static constexpr std::string_view kName = "nnapi.transform_boxes";

  static std::vector<TensorInfo> shapes(Declared inputs);
  static void run(Inputs inputs, Outputs outputs);
};

// scores [R, C], boxes [R, 4C], each box's image [R] -> padded scores, boxes, classes and images,
// and their count
struct SuppressBoxes {
  static constexpr std::string_view kName = "nnapi.suppress_boxes";
  Suppression rule;
  float least_score;

  static std::vector<TensorInfo> shapes(Declared inputs);
  void run(Inputs inputs, Outputs outputs) const;
};

// scores [N, H, W, A], deltas [N, H, W, 4A], anchors [A, 4], (height, width) [N, 2] -> padded
// scores, boxes and images, and their count
struct GenerateProposals {
  static constexpr std::string_view kName = "nnapi.generate_proposals";
  float row_stride;
  float column_stride;
  int32_t candidates;  // of each image; all unless positive
  Suppression rule;
  float least_size;

  static std::vector<TensorInfo> shapes(Declared inputs);
  void run(Inputs inputs, Outputs outputs) const;
};

// ---- operators.cpp

// wanted keys [N], ascending keys [K] -> the position of each, or K if it is not there
struct FindKeys {
  static constexpr std::string_view kName = "nnapi.find_keys";

  static std::vector<TensorInfo> shapes(Declared inputs);
  static void run(Inputs inputs, Outputs outputs);
};

}  // namespace tenon::nnapi
