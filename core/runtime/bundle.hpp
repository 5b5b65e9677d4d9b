// The plugins that come with Tenon. bundle.cpp answers for the shared library, and core/static for
// the archive.
#pragma once

#include <filesystem>
#include <vector>

#include <tenon/plugin.h>

namespace tenon {

// That of libtenon.so, or empty.
const std::filesystem::path& library_folder();

std::vector<TenonPluginEntry> linked_plugins();

}  // namespace tenon
