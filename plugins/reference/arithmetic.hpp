// Scalar rules that several kernels share.
#pragma once

#include "plugins/reference/elements.hpp"

namespace tenon::reference {

// Whether a node maps codes to codes, so that numerics.h fixes its result.
inline bool is_quantized(const Node& node) {
  return node.input(0).quantization() != nullptr && node.output().quantization() != nullptr;
}

// numerics::requantize(), centred.
inline int64_t requantize_centred(int64_t sum, float multiplier, const numerics::Codes& out) {
  return int64_t{numerics::requantize(sum, multiplier, out)} - out.zero_point;
}

// A strict order in which NaN is above every number.
template <class T>
bool is_above(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a)) return !std::isnan(b);
  }
  return a > b;
}

// One step of a reduction. A maximum or minimum passes NaN on.
template <class T>
T combine(TenonReduceKind kind, T total, T value) {
  switch (kind) {
    case TENON_REDUCE_SUM:
    case TENON_REDUCE_MEAN: return total + value;
    case TENON_REDUCE_PRODUCT: return total * value;
    case TENON_REDUCE_MAX: return is_above(value, total) ? value : total;
    case TENON_REDUCE_MIN: break;
  }
  return value < total || std::isnan(value) ? value : total;
}

// What reducing no elements gives.
template <class T>
T identity(TenonReduceKind kind, const Tensor& output) {
  if (kind == TENON_REDUCE_MAX) return lowest<T>(output);
  if (kind == TENON_REDUCE_MIN) return highest<T>(output);
  return kind == TENON_REDUCE_PRODUCT ? 1 : 0;
}

// Turns sums of a node's first input into its output's wide values, dividing each by a count.
class Averaging {
 public:
  explicit Averaging(const Node& node) : quantized_(is_quantized(node)) {
    if (!quantized_) return;
    in_scale_ = node.input(0).codes().scale;
    out_ = node.output().codes();
  }

  template <class T>
  T operator()(T sum, int64_t count) const {
    if constexpr (std::is_integral_v<T>) {
      if (count == 0) return 0;
      if (quantized_) {
        const float multiplier = numerics::mean_multiplier(in_scale_, out_.scale, count);
        return requantize_centred(sum, multiplier, out_);
      }
    }
    return sum / static_cast<T>(count);
  }

 private:
  bool quantized_;
  float in_scale_ = 1;
  numerics::Codes out_;
};

}  // namespace tenon::reference
