// The ways for a pointwise stage to multiply its pixels. add_pointwise() chooses between them.
#pragma once

#include <functional>
#include <optional>

#include "plugins/cpu_common/stages/convolution.hpp"

namespace tenon::cpu {

struct PixelProduct {
  Map input;
  int64_t chunk = 0;  // the most pixels at a time
  double cycles = 0;  // for all the pixels
  std::function<void(const Job&, int64_t batch, const Pointer* inputs, int32_t pixels, const Sink&)>
      multiply;
};

// These two take a filter of one group and one batch. They give nothing, and add nothing, unless
// they suit it; otherwise they make the stage read the weights.

// For 8-bit codes and weights that are mostly small, where bytes have no exact dot product. It
// must take fewer cycles than `to_beat`.
std::optional<PixelProduct> small_weight_product(Lowering& lowering, Stage& stage,
                                                 const Product& product, double to_beat);

// For floats and weights that are worth keeping as 8-bit or 4-bit codes.
std::optional<PixelProduct> packed_weight_product(Lowering& lowering, Stage& stage,
                                                  const Product& product);

}  // namespace tenon::cpu
