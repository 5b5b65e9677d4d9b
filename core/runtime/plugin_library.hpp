// Finding and loading plugins.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <tenon/plugin.h>

namespace tenon {

// A library stays loaded until the process ends, since worker threads may hold its thread-locals.
struct PluginLibrary {
  std::string name;  // the plugin's own or, failing that, taken from the file's
  std::filesystem::path path;
  const TenonPlugin* table = nullptr;  // null if it cannot be used
  std::string failure;                 // why not
};

// The libraries at `paths`, then the bundled ones. The first with a name hides any others.
std::vector<PluginLibrary> load_plugins(std::span<const std::filesystem::path> paths);

}  // namespace tenon
