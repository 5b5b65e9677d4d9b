// Stands between the core and one plugin, and is the hardest host that plugin.h allows.
//
// Each buffer of each run is a copy beside a guard page: before it on one run, and after it on the
// next, with a margin on the other side that must stay untouched. Outputs and scratch start as
// rubbish, and scratch ends at a guard page.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <tenon/plugin.h>

namespace tenon::conformance::watched_plugin {

// Once in a process. Gives the plugin's name, or throws if the library is no plugin for this host.
// `announce` hears of each call just before it is made, as "create()".
std::string load(const std::filesystem::path& path, std::function<void(const char*)> announce);

// For Config::static_plugins.
const TenonPlugin* entry(uint32_t host_abi_version);

// While set, a run waits a moment for another thread's, so that they overlap.
void pair_runs(bool paired);

// The first rule that the plugin has broken since the last call.
std::optional<std::string> take_complaint();

}  // namespace tenon::conformance::watched_plugin
