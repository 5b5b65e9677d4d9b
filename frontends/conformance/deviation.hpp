// How far a result is from the expected one.
#pragma once

#include <cmath>
#include <string>

#include <tenon/tensor.hpp>

namespace tenon::conformance {

// The error allowed in float32, unless a backend declares more.
constexpr double kFloat32Tolerance = 1e-4;

// A float's error counts as a share of the largest expected magnitude, kept within these bounds, or
// of its own magnitude if that is more.
struct Magnitudes {
  double least = 0.1;
  double most = HUGE_VAL;
};

// The worst element of two tensors of one type and shape.
struct Deviation {
  Deviation(const Tensor& got, const Tensor& expected, Magnitudes magnitudes = {});

  // For integers, in steps. Infinite if only one side is NaN or infinite.
  double error = 0;
  // As "element [0, 3] of float32 [2, 4] is 1.5, not 2", or "" if the error is 0.
  std::string text;
};

// The error allowed in a float of this type, where float32 is allowed `tolerance`.
double tolerance_in(Type type, double tolerance);

}  // namespace tenon::conformance
