// Pictures as a model's input.
#pragma once

#include <string_view>
#include <vector>

#include <tenon/tensor.hpp>

namespace tenon::cli {

// A pixel of 0 to 255 stands for (pixel - mean) / deviation. Each has one value, one per channel,
// or none. With neither, floats run from 0 to 1 and 8-bit codes over their whole range.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

// PNG, JPEG or BMP.
bool is_picture(std::string_view bytes);

// Stretched to the input's height and width, where those are not free, in the input's layout and
// encoding.
Tensor parse_picture(std::string_view bytes, const TensorInfo& input,
                     const Normalization& normalization);

}  // namespace tenon::cli
