// Which of a machine's devices a backend uses.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::gpu {

// From the least preferred to the most.
enum class DeviceKind : uint8_t { kSoftware, kIntegrated, kDiscrete };

inline constexpr const char* kNoDevice = "the loader finds no device; is a driver installed?";

struct DeviceListing {
  std::string name;
  DeviceKind kind;
  std::string flaw;  // why Tenon cannot use it; empty if it can
};

// `wanted` is an index, or part of a name in any letter case; empty matches every device. Of the
// usable devices that match, the first of the best kind wins. If there is none, that is a
// plugin::Refusal that lists the devices.
size_t choose_device(std::span<const DeviceListing> devices, std::string_view wanted);

// Each as "NAME (discrete GPU)".
std::vector<std::string> describe_devices(std::span<const DeviceListing> devices);

}  // namespace tenon::gpu
