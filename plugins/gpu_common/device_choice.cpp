#include "plugins/gpu_common/device_choice.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include <tenon/plugin.hpp>

namespace tenon::gpu {
namespace {

bool matches(std::string_view wanted, size_t index, std::string_view name) {
  if (wanted.empty()) return true;
  // Longer numbers are parts of names, as in "RTX 4090".
  const bool is_index = wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == wanted.npos;
  if (is_index) return wanted == std::to_string(index);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return !std::ranges::search(name, wanted, {}, lower, lower).empty();
}

}  // namespace

size_t choose_device(std::span<const DeviceListing> devices, std::string_view wanted) {
  plugin::require(!devices.empty(), kNoDevice);
  std::optional<size_t> best;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (!devices[i].flaw.empty() || !matches(wanted, i, devices[i].name)) continue;
    if (!best || devices[i].kind > devices[*best].kind) best = i;
  }
  if (best) return *best;
  const std::string condition = wanted.empty() ? "" : " matches '" + std::string(wanted) + "'";
  std::string refusal = "no usable device" + condition + "; found";
  for (int index = 0; const std::string& line : describe_devices(devices)) {
    refusal += " " + std::to_string(index++) + ": " + line + ";";
  }
  refusal.pop_back();
  throw plugin::Refusal(refusal);
}

std::vector<std::string> describe_devices(std::span<const DeviceListing> devices) {
  constexpr std::array kKinds{"software", "integrated GPU", "discrete GPU"};
  std::vector<std::string> lines;
  for (const DeviceListing& device : devices) {
    lines.push_back(device.name + " (" + kKinds.at(static_cast<size_t>(device.kind)) +
                    (device.flaw.empty() ? ")" : ", unusable: " + device.flaw + ")"));
  }
  return lines;
}

}  // namespace tenon::gpu
