// NumPy's .npy files, versions 1 to 3, of numbers and bools.
#pragma once

#include <filesystem>
#include <string_view>

#include <tenon/tensor.hpp>

namespace tenon::cli {

bool is_npy(std::string_view bytes);
// Takes either byte order, and either C or Fortran order.
Tensor parse_npy(std::string_view bytes);
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tenon::cli
