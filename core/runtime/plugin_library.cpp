#include "core/runtime/plugin_library.hpp"

#define BOOST_DLL_USE_STD_FS

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <dlfcn.h>
#include <fmt/core.h>

#include <tenon/tenon.hpp>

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

// Found as the library loads, because the loader's path may be relative to the working directory.
const fs::path kLibraryFolder = resolved(boost::dll::this_line_location()).parent_path();

std::vector<fs::path> bundled_plugins() {
  std::vector<fs::path> paths;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(kLibraryFolder / kPluginFolder, no_folder)) {
    if (entry.path().extension() == ".so") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_complete(const TenonPlugin& table) {
  return table.size >= sizeof table && table.name && table.open && table.close && table.supports &&
         table.create && table.destroy && table.setup && table.release && table.run;
}

const TenonPlugin& load_table(const fs::path& path) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): Boost hands any flags to dlopen
  constexpr auto kMode = static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_NODELETE);
  const boost::dll::shared_library library(path, kMode);
  if (!library.has("tenon_plugin")) throw Error("the library does not export tenon_plugin()");
  const TenonPlugin* table = library.get<decltype(tenon_plugin)>("tenon_plugin")(TENON_ABI_VERSION);
  if (table == nullptr) {
    throw Error(fmt::format("the plugin does not serve ABI version {}", +TENON_ABI_VERSION));
  }
  if (!is_complete(*table)) throw Error("the plugin's table of functions is incomplete");
  return *table;
}

// Boost wraps the loader's own words in its name and a code that does not describe them.
std::string loader_message(const std::exception& error) {
  constexpr std::string_view kLead = "(dlerror: ";
  std::string text = error.what();
  const size_t lead = text.find(kLead);
  if (lead == std::string::npos) return text;
  const size_t begin = lead + kLead.size();
  return text.substr(begin, text.rfind(')') - begin);
}

PluginLibrary load_plugin(const fs::path& path) {
  PluginLibrary plugin{path.stem().string(), resolved(path)};
  if (plugin.name.starts_with(kPrefix)) plugin.name.erase(0, kPrefix.size());
  try {
    plugin.table = &load_table(plugin.path);
    plugin.name = plugin.table->name;
  } catch (const std::exception& error) {
    plugin.failure = loader_message(error);
  }
  return plugin;
}

}  // namespace

std::vector<PluginLibrary> load_plugins(std::span<const fs::path> paths) {
  std::vector<fs::path> all = bundled_plugins();
  all.insert(all.begin(), paths.begin(), paths.end());

  std::vector<PluginLibrary> plugins;
  for (const fs::path& path : all) {
    PluginLibrary plugin = load_plugin(path);
    if (std::ranges::count(plugins, plugin.path, &PluginLibrary::path) != 0) continue;
    const auto namesake = std::ranges::find(plugins, plugin.name, &PluginLibrary::name);
    if (namesake != plugins.end()) {
      plugin.table = nullptr;
      plugin.failure = fmt::format("{} has the same name", namesake->path.string());
    }
    plugins.push_back(std::move(plugin));
  }
  return plugins;
}

fs::path library_path(std::string_view name) {
  const std::string prefixed = fmt::format("{}{}.so", kPrefix, name);
  for (const fs::path& path : {kLibraryFolder / kPluginFolder / prefixed, kLibraryFolder / prefixed,
                               kLibraryFolder / fmt::format("lib{}.so", name)}) {
    std::error_code unreadable;
    if (fs::is_regular_file(path, unreadable)) return resolved(path);
  }
  throw Error(fmt::format("no library '{}' is bundled in {}", name, kLibraryFolder.string()));
}

}  // namespace tenon
