// Tenon's backends as the API's devices. TENON_NNAPI_CONFIG may name a config file for them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

#include "frontends/nnapi/graph.hpp"

namespace tenon::nnapi {

// Numbered as in the API.
enum class DeviceType : uint8_t { kCpu = 2, kGpu, kAccelerator };

struct Device {
  std::string name;  // the backend's
  std::string version;
  DeviceType type = DeviceType::kAccelerator;
};

// The backends that can be opened. They last as long as the process.
const std::vector<Device>& devices();

// On just these devices, in this order but with the reference last. For none, on the default ones.
const Runtime& runtime_on(std::span<const Device* const> chosen);

// For each of the program's operations: why the runtime cannot run it, or "".
std::vector<std::string> refusals(const Runtime& runtime, const Program& program);

}  // namespace tenon::nnapi
