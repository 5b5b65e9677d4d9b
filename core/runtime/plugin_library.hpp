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
  std::string name;                  // the plugin's own or, failing that, taken from the file's
  std::filesystem::path path;        // empty if it is linked statically
  TenonPluginEntry entry = nullptr;  // null unless it is
  std::string failure;               // why it cannot be used, if that is known
};

// The linked ones, those at `paths`, and then the bundled ones, which are not loaded. The first
// with a name hides any others.
std::vector<PluginLibrary> find_plugins(std::span<const TenonPluginEntry> linked,
                                        std::span<const std::filesystem::path> paths);

// With null for each slot that is newer than the plugin. Throws Error if it cannot be used.
TenonPlugin table_of(const PluginLibrary& plugin);

}  // namespace tenon
