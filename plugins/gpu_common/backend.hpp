// A GPU backend, on whichever API opens its device.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include <tenon/plugin.hpp>

#include "plugins/gpu_common/program.hpp"
#include "plugins/gpu_common/tuner.hpp"

namespace tenon::gpu {

// `choice` is the option `device`: an index, a part of a name, or empty for the best. Throws a
// Refusal if there is no loader or no such device.
using OpenDevice = std::unique_ptr<Device> (*)(const TenonHost& host, std::string_view choice);

class Backend {
 public:
  Backend(const TenonHost& host, std::span<const TenonOption> options, OpenDevice open);

  static void check(const plugin::Node& node);
  double estimate(const plugin::Node& node) const;
  plugin::Properties properties() const;
  std::unique_ptr<Program> create(const plugin::Graph& graph) const;

 private:
  Context context_;
  mutable Tuner tuner_{context_};
};

// What a plugin gives to plugin::table().
template <OpenDevice kOpen>
struct BackendOn : Backend {
  BackendOn(const TenonHost& host, std::span<const TenonOption> options)
      : Backend(host, options, kOpen) {}
};

}  // namespace tenon::gpu
