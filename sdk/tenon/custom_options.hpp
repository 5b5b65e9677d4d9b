// Reading the options that an .onnx node's attributes become (see TenonCustom). Header-only.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <tenon/operators.h>

namespace tenon {

inline std::string_view options_of(const TenonCustom& custom) {
  return {static_cast<const char*>(custom.options), custom.options_size};
}

// What follows "KEY=" on its line.
inline std::optional<std::string_view> find_option(std::string_view options, std::string_view key) {
  while (!options.empty()) {
    const std::string_view line = options.substr(0, options.find('\n'));
    if (line.starts_with(key) && line.substr(key.size()).starts_with('='))
      return line.substr(key.size() + 1);
    options.remove_prefix(std::min(line.size() + 1, options.size()));
  }
  return std::nullopt;
}

// Throws if the option is there and is not one number of that type.
template <class Number>
Number number_option(std::string_view options, std::string_view key, Number otherwise) {
  const std::optional<std::string_view> text = find_option(options, key);
  if (!text) return otherwise;
  Number value{};
  const auto [end, error] = std::from_chars(text->begin(), text->end(), value);
  if (error != std::errc() || end != text->end()) {
    throw std::invalid_argument(std::string(key) + " must be a number, not '" + std::string(*text) +
                                "'");
  }
  return value;
}

}  // namespace tenon
