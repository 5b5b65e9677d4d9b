#include "core/import/tflite/lower/flex_map.hpp"

// Otherwise the header's parsing of text needs the compiled library.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <algorithm>
#include <flatbuffers/flexbuffers.h>
#include <fmt/core.h>

#include <tenon/tensor.hpp>

namespace tenon::tflite {
namespace {

// The verifier's time can grow faster than its input.
constexpr size_t kMostBytes = 4096;

}  // namespace

FlexMap::FlexMap(std::span<const std::byte> bytes) {
  if (bytes.size() > kMostBytes) {
    throw Error(fmt::format("the custom options are over the limit of {} bytes", kMostBytes));
  }
  bytes_.resize(bytes.size() + 1);
  std::ranges::transform(bytes, bytes_.begin(), std::to_integer<uint8_t>);
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes_.data(), bytes.size(), &visited) ||
      !flexbuffers::GetRoot(bytes_.data(), bytes.size()).IsMap()) {
    throw Error("the custom options are not a FlexBuffers map");
  }
}

std::optional<double> FlexMap::number(const char* key) const {
  const flexbuffers::Reference value =
      flexbuffers::GetRoot(bytes_.data(), bytes_.size() - 1).AsMap()[key];
  if (!value.IsNumeric() && !value.IsBool()) return {};
  return value.AsDouble();
}

float FlexMap::real(const char* key) const {
  const std::optional<double> value = number(key);
  if (!value) throw Error(fmt::format("the custom option {} is missing", key));
  return static_cast<float>(*value);
}

int32_t FlexMap::count(const char* key, std::optional<int32_t> fallback) const {
  const double value = number(key).value_or(fallback.value_or(-1));
  if (value >= 0 && value <= INT32_MAX) return static_cast<int32_t>(value);
  throw Error(fmt::format("the custom option {} is missing or out of range", key));
}

}  // namespace tenon::tflite
