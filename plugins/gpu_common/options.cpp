#include "plugins/gpu_common/options.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/format.h>
#include <stdexcept>
#include <string_view>

namespace tenon::gpu {
namespace {

// The position of an option's value among `values`.
size_t choice(const TenonOption& option, std::initializer_list<std::string_view> values) {
  std::string value = option.value;
  for (char& c : value) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto* found = std::ranges::find(values, value);
  if (found == values.end()) {
    throw std::invalid_argument(fmt::format("option {} is '{}', not one of {}", option.key,
                                            option.value, fmt::join(values, ", ")));
  }
  return found - values.begin();
}

}  // namespace

Options Options::parse(std::span<const TenonOption> options) {
  Options parsed;
  for (const TenonOption& option : options) {
    const std::string_view key = option.key;
    if (key == "device") {
      parsed.device = option.value;
    } else if (key == "precision") {
      parsed.halves = choice(option, {"fp32", "fp16"}) == 1;
    } else if (key == "tuning") {
      parsed.tuning = static_cast<Tuning>(choice(option, {"off", "short", "full"}));
    } else if (key == "matrices") {
      parsed.matrices = static_cast<Matrices>(choice(option, {"auto", "off", "emulated"}));
    } else if (key == "method") {
      parsed.method = option.value;
    } else {
      throw std::invalid_argument(fmt::format(
          "unknown option '{}'; there are device, precision, tuning, matrices and method", key));
    }
  }
  return parsed;
}

}  // namespace tenon::gpu
