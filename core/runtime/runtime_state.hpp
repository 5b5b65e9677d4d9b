// What the copies of a Runtime share.
#pragma once

#include <memory>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/runtime/backend.hpp"

namespace tenon {

struct Runtime::State {
  Config config;  // with the thread count settled
  std::vector<PluginLibrary> plugins;
  std::vector<std::unique_ptr<const Backend>> chosen;  // in order of preference
};

}  // namespace tenon
