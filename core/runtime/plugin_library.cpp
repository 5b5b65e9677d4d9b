#include "core/runtime/plugin_library.hpp"

#define BOOST_DLL_USE_STD_FS

#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <dlfcn.h>
#include <fmt/core.h>

#include <tenon/tenon.hpp>

#include "core/runtime/bundle.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "libtenon_";
constexpr std::string_view kPluginFolder = "tenon-plugins";

// Without links or dots, so that one file has one path.
fs::path resolved(const fs::path& path) {
  std::error_code failed;
  const fs::path absolute = fs::absolute(path, failed);
  const fs::path canonical = fs::canonical(absolute, failed);
  return failed ? absolute : canonical;
}

PluginLibrary unloaded(const fs::path& path) {
  const std::string file = path.filename().string();
  PluginLibrary plugin{file.substr(0, file.find(".so")), resolved(path)};
  if (plugin.name.starts_with(kPrefix)) plugin.name.erase(0, kPrefix.size());
  return plugin;
}

std::vector<fs::path> bundled_plugins() {
  std::vector<fs::path> paths;
  if (library_folder().empty()) return paths;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(library_folder() / kPluginFolder, no_folder)) {
    if (entry.path().extension() == ".so") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

// Boost wraps the loader's own words in its name and a code that does not describe them.
std::string loader_message(const std::exception& error) {
  constexpr std::string_view kLead = "(dlerror system message: ";
  std::string text = error.what();
  const size_t lead = text.find(kLead);
  if (lead == std::string::npos) return text;
  const size_t begin = lead + kLead.size();
  return text.substr(begin, text.rfind(')') - begin);
}

TenonPluginEntry load_entry(const fs::path& path) {
  try {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): Boost hands any flags to dlopen
    constexpr auto kMode = static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_NODELETE);
    const boost::dll::shared_library library(path, kMode);
    if (!library.has("tenon_plugin")) throw Error("the library does not export tenon_plugin()");
    return library.get<decltype(tenon_plugin)>("tenon_plugin");
  } catch (const std::exception& error) {
    throw Error(loader_message(error));
  }
}

bool is_complete(const TenonMemory& memory) {
  return TENON_HAS(TenonMemory, &memory, download) && memory.allocate && memory.deallocate &&
         memory.upload && memory.download;
}

bool is_complete(const TenonPlugin& table) {
  return table.name && table.open && table.close && table.supports && table.create &&
         table.destroy && table.setup && table.release && table.run &&
         (!table.memory || is_complete(*table.memory));
}

// Only its table can tell the name of a plugin that is not bundled.
PluginLibrary named(PluginLibrary plugin) {
  try {
    plugin.name = table_of(plugin).name;
  } catch (const Error& error) {
    plugin.failure = error.what();
  }
  return plugin;
}

}  // namespace

TenonPlugin table_of(const PluginLibrary& plugin) {
  if (!plugin.failure.empty()) throw Error(plugin.failure);
  const TenonPlugin* given =
      (plugin.entry ? plugin.entry : load_entry(plugin.path))(TENON_ABI_VERSION);
  if (given == nullptr) {
    throw Error(fmt::format("the plugin does not serve ABI version {}", +TENON_ABI_VERSION));
  }
  TenonPlugin table{};
  std::memcpy(&table, given, std::min<size_t>(given->size, sizeof table));
  if (!is_complete(table)) throw Error("the plugin's table of functions is incomplete");
  return table;
}

std::vector<PluginLibrary> find_plugins(std::span<const TenonPluginEntry> linked,
                                        std::span<const fs::path> paths) {
  std::vector<PluginLibrary> plugins;
  const auto add = [&](PluginLibrary plugin) {
    const auto is_same = [&](const PluginLibrary& other) {
      return other.path == plugin.path && other.entry == plugin.entry;
    };
    if (std::ranges::any_of(plugins, is_same)) return;
    const auto namesake = std::ranges::find(plugins, plugin.name, &PluginLibrary::name);
    if (namesake != plugins.end()) {
      plugin.failure = fmt::format("{} has the same name",
                                   namesake->entry ? "a static plugin" : namesake->path.string());
    }
    plugins.push_back(std::move(plugin));
  };
  for (const TenonPluginEntry entry : linked) {
    if (entry == nullptr) throw Error("a static plugin is null");
    add(named({"a static plugin", {}, entry}));
  }
  for (const fs::path& path : paths) add(named(unloaded(path)));
  for (const TenonPluginEntry entry : linked_plugins()) add(named({"", {}, entry}));
  for (const fs::path& path : bundled_plugins()) add(unloaded(path));
  return plugins;
}

fs::path library_path(std::string_view name) {
  const fs::path& folder = library_folder();
  if (folder.empty()) throw Error("a program that links Tenon statically has no bundled libraries");
  const std::string prefixed = fmt::format("{}{}.so", kPrefix, name);
  for (const fs::path& path : {folder / kPluginFolder / prefixed, folder / prefixed,
                               folder / fmt::format("lib{}.so", name)}) {
    std::error_code unreadable;
    if (fs::is_regular_file(path, unreadable)) return resolved(path);
  }
  throw Error(fmt::format("no library '{}' is bundled in {}", name, folder.string()));
}

}  // namespace tenon
