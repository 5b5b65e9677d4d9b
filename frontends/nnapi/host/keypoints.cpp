// Finds each heat map's largest pixel, and refines it by one step of Newton's method.
#include <algorithm>
#include <cmath>

#include "frontends/nnapi/host/operators.hpp"

namespace tenon::nnapi {
namespace {

// In pixels.
constexpr float kLongestStep = 1.5F;

// One channel of a square image, mirrored about its edge pixels.
struct HeatMap {
  const float* first;
  int64_t size;
  int64_t stride;

  float at(int64_t x, int64_t y) const {
    const auto inside = [&](int64_t i) { return i < size ? std::abs(i) : size - 2; };
    return first[(inside(y) * size + inside(x)) * stride];
  }
};

struct Peak {
  float x;
  float y;
  float height;
};

Peak find_peak(const HeatMap& map, float flatness) {
  int64_t best = 0;
  for (int64_t i = 1; i < map.size * map.size; ++i) {
    if (map.first[i * map.stride] > map.first[best * map.stride]) best = i;
  }
  const int64_t x = best % map.size;
  const int64_t y = best / map.size;
  const auto near = [&](int dx, int dy) { return map.at(x + dx, y + dy); };
  const Peak pixel{static_cast<float>(x), static_cast<float>(y), near(0, 0)};

  const float slope_x = (near(1, 0) - near(-1, 0)) / 2;
  const float slope_y = (near(0, 1) - near(0, -1)) / 2;
  const float xx = near(-1, 0) - 2 * pixel.height + near(1, 0);
  const float yy = near(0, -1) - 2 * pixel.height + near(0, 1);
  const float xy = (near(1, 1) - near(-1, 1) - near(1, -1) + near(-1, -1)) / 4;
  const float determinant = xx * yy - xy * xy;
  if (std::abs(determinant) < flatness * (1 + xx * yy)) return pixel;

  float dx = (xy * slope_y - yy * slope_x) / determinant;
  float dy = (xy * slope_x - xx * slope_y) / determinant;
  const float shortening = kLongestStep / std::max({std::abs(dx), std::abs(dy), kLongestStep});
  dx *= shortening;
  dy *= shortening;
  const float rise = slope_x * dx + slope_y * dy + (xx * dx * dx + yy * dy * dy) / 2 + xy * dx * dy;
  return {pixel.x + dx, pixel.y + dy, pixel.height + rise};
}

}  // namespace

std::vector<TensorInfo> FindKeypoints::shapes(Declared inputs) {
  const Shape& maps = inputs[0].shape;
  return {{"", TENON_FLOAT32, {maps[0], maps[3]}}, {"", TENON_FLOAT32, {maps[0], maps[3], 2}}};
}

void FindKeypoints::run(Inputs inputs, Outputs outputs) const {
  const int64_t size = inputs[0].shape[1];
  const int64_t keypoints = inputs[0].shape[3];
  float* height = outputs[0].values<float>().data();
  float* place = outputs[1].values<float>().data();
  const auto between = [&](float begin, float end, float pixel) {
    return begin + (end - begin) * ((pixel + 0.5F) / static_cast<float>(size));
  };
  for (int64_t region = 0; region < inputs[0].shape[0]; ++region) {
    const float* maps = &elements<float>(inputs[0])[region * size * size * keypoints];
    const float* box = &elements<float>(inputs[1])[region * 4];
    for (int64_t k = 0; k < keypoints; ++k) {
      const Peak peak = find_peak({maps + k, size, keypoints}, flatness);
      *height++ = peak.height;
      *place++ = between(box[0], box[2], peak.x);
      *place++ = between(box[1], box[3], peak.y);
    }
  }
}

}  // namespace tenon::nnapi
