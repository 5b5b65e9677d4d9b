#include "core/import/onnx/custom.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace tenon::onnx {

std::optional<std::string> custom_options(const Attributes& attributes) {
  std::string options;
  for (const auto& [name, value] : attributes.all()) {
    // At most one of the three lists has entries.
    const std::string line =
        fmt::format("{}={}{}{}\n", name, fmt::join(value->integers, ","),
                    fmt::join(value->reals, ","), fmt::join(value->texts, ","));
    if (value->tensor || value->graph || std::ranges::count(line, '\n') != 1) return std::nullopt;
    options += line;
  }
  return options;
}

}  // namespace tenon::onnx
