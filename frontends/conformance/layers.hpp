// Random layers, each on a value of a Sketch.
#pragma once

#include "frontends/conformance/sketch.hpp"

namespace tenon::conformance {

Value any_tensor(Sketch& sketch);
// With some sizes replaced by 1.
Shape broadcastable(Sketch& sketch, Shape shape);
// Pads that keep every window in touch with the input.
Window random_window(Sketch& sketch, const Shape& input, int64_t largest = 5);

struct Weights {
  Value weights;
  Value bias;
  Result result;
};

// For sums of `depth` terms, with outputs along `axis`. One in five is a run-time input.
Weights random_weights(Sketch& sketch, const Shape& shape, int axis, int64_t depth,
                       bool constant = false);

Value convolve(Sketch& sketch, Value x, const Window& window, int64_t outputs, int64_t groups = 1,
               bool constant = false);
Value convolve_transposed(Sketch& sketch, Value x, int64_t outputs, int64_t groups);
Value pool(Sketch& sketch, Value x);
Value resize(Sketch& sketch, Value x);
Value pad(Sketch& sketch, Value x);
// Something that an epilogue can hold: an activation, a residual or a change of scale.
Value follow(Sketch& sketch, Value x);

}  // namespace tenon::conformance
