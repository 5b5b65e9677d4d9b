// What the user may ask of a GPU backend, as `--option BACKEND.KEY=VALUE`.
#pragma once

#include <optional>
#include <span>
#include <string>

#include <tenon/plugin.h>

namespace tenon::gpu {

struct Options {
  enum class Tuning : uint8_t { kOff, kShort, kFull };
  enum class Matrices : uint8_t { kAuto, kOff, kEmulated };

  // Throws std::invalid_argument.
  static Options parse(std::span<const TenonOption> options);

  std::string device;
  bool halves = false;           // precision=fp16
  std::optional<Tuning> tuning;  // by default short, and off on a software device
  // The last two let tests reach every kernel on any device.
  Matrices matrices = Matrices::kAuto;
  std::string method;  // a step takes its first method whose name holds this
};

}  // namespace tenon::gpu
