// Reading and writing config files.
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fmt/core.h>
#include <fstream>
#include <sstream>

#define TOML_MAX_NESTED_VALUES 16
// Malformed text trips some of its assertions on the way to a proper error.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <tenon/config_file.hpp>

#include "core/config/nearest.hpp"
#include "core/runtime/worker_pool.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// A release reads every version up to its own.
constexpr int64_t kVersion = 1;
constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kLargestFile = 16 * kMebibyte;
// Each dot of a key nests a table, and toml++ recurses through them without a limit.
constexpr int kMostDotsInLine = 100;

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char c = 0; text.size() <= kLargestFile && file.get(c);) text += c;
  if (text.size() > kLargestFile) throw Error(path.string() + " is over the limit of 16 MiB");
  if (!file.eof()) {
    throw Error(fmt::format("cannot read '{}': {}", path.string(), std::strerror(errno)));
  }
  if (text.find('\0') != std::string::npos) {
    throw Error(path.string() + " is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
  }
  return text;
}

toml::table parse(const std::string& text, const std::string& file) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (std::ranges::count(line, '.') <= kMostDotsInLine) continue;
    throw Error(
        fmt::format("{}:{}: a line may have at most {} dots", file, number, kMostDotsInLine));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()));
  }
}

// A key of the file, with its value.
struct Setting {
  std::string name;
  const toml::node* node;
  const fs::path* file;

  std::string origin() const {
    return fmt::format("{}:{}", file->string(), node->source().begin.line);
  }

  [[noreturn]] void must_be(std::string_view what) const {
    throw Error(fmt::format("{}: '{}' must be {}", origin(), name, what));
  }

  [[noreturn]] void is_none_of(const std::vector<std::string>& keys) const {
    throw Error(
        fmt::format("{}: there is no key '{}'{}", origin(), name, did_you_mean(name, keys)));
  }

  int64_t integer(int64_t low, int64_t high) const {
    const auto value = node->value_exact<int64_t>();
    if (!value || *value < low || *value > high) {
      must_be(fmt::format("a whole number from {} to {}", low, high));
    }
    return *value;
  }

  bool flag() const {
    if (!node->is_boolean()) must_be("true or false");
    return node->as_boolean()->get();
  }

  std::string text() const {
    if (!node->is_string()) must_be("text in quotes");
    return node->as_string()->get();
  }

  // As a plugin's option.
  std::string any_text() const {
    if (node->is_boolean()) return flag() ? "true" : "false";
    if (node->is_integer()) return std::to_string(node->as_integer()->get());
    if (node->is_floating_point()) return fmt::format("{}", node->as_floating_point()->get());
    if (!node->is_string()) must_be("text, a number, true or false");
    return text();
  }

  fs::path path() const {
    if ((text() + '/').starts_with("~/")) must_be("a path without '~', which only a shell expands");
    return fs::absolute(*file).parent_path() / text();
  }

  // One value stands for a list of it.
  std::vector<Setting> items() const {
    if (!node->is_array()) return {*this};
    std::vector<Setting> items;
    for (const toml::node& item : *node->as_array()) items.push_back({name, &item, file});
    return items;
  }

  std::vector<Setting> entries() const {
    if (!node->is_table()) must_be("a table, with keys of its own");
    std::vector<Setting> entries;
    for (const auto& [key, value] : *node->as_table()) {
      entries.push_back({std::string(key.str()), &value, file});
    }
    return entries;
  }

  // Reads `binary.add = ...` as `"binary.add" = ...`.
  void add_dotted_entries(const std::string& prefix, std::map<std::string, Setting>& found) const {
    for (Setting& entry : entries()) {
      entry.name = prefix + entry.name;
      if (entry.node->is_table()) {
        entry.add_dotted_entries(entry.name + ".", found);
      } else if (!found.emplace(entry.name, entry).second) {
        entry.must_be("set only once");
      }
    }
  }

  std::map<std::string, Setting> dotted_entries() const {
    std::map<std::string, Setting> found;
    add_dotted_entries("", found);
    return found;
  }
};

// Fills in what the settings have left unset.
class Reader {
 public:
  explicit Reader(Config settings) : config(settings), settings_(std::move(settings)) {}

  void read(const Setting& setting) {
    const std::string& key = setting.name;
    if (key == "backends") {
      auto backends = read_backends(setting);
      if (settings_.backends.empty()) config.backends = std::move(backends);
    } else if (key == "threads") {
      const auto threads = static_cast<int>(setting.integer(0, kMaxThreads));
      if (settings_.threads == 0) config.threads = threads;
    } else if (key == "plugins") {
      for (const Setting& plugin : setting.items()) config.plugins.push_back(plugin.path());
    } else if (key == "cheapest") {
      config.cheapest = setting.flag() || settings_.cheapest;
    } else if (key == "options") {
      for (const Setting& backend : setting.entries()) read_options(backend);
    } else if (key == "operators") {
      read_overrides(setting, config.operator_backends);
    } else if (key == "nodes") {
      read_overrides(setting, config.node_backends);
    } else if (key == "cache") {
      for (const Setting& entry : setting.entries()) read_cache(entry);
    } else if (key != "version") {
      setting.is_none_of({"version", "backends", "threads", "plugins", "cheapest", "options",
                          "operators", "nodes", "cache"});
    }
  }

  Config config;

 private:
  void note_origin(const std::string& name, const Setting& setting) {
    if (std::ranges::count(settings_.backends, name) != 0) return;
    config.origins.try_emplace(name, setting.origin());
  }

  std::vector<std::string> read_backends(const Setting& setting) {
    std::vector<std::string> names;
    for (const Setting& item : setting.items()) note_origin(names.emplace_back(item.text()), item);
    if (names.empty()) setting.must_be("at least one backend");
    return names;
  }

  bool is_left_out(const std::string& backend) const {
    return !settings_.backends.empty() && std::ranges::count(settings_.backends, backend) == 0;
  }

  void read_options(const Setting& backend) {
    if (is_left_out(backend.name)) return;
    note_origin(backend.name, backend);
    auto& options = config.options[backend.name];
    for (const auto& [key, value] : backend.dotted_entries()) {
      options.try_emplace(key, value.any_text());
    }
  }

  void read_overrides(const Setting& table, Config::Overrides& overrides) {
    for (const auto& [name, value] : table.dotted_entries()) {
      note_origin(name, value);
      std::vector<std::string> backends = read_backends(value);
      std::erase_if(backends, [this](const std::string& backend) { return is_left_out(backend); });
      if (!backends.empty()) overrides.try_emplace(name, std::move(backends));
    }
  }

  void read_cache(const Setting& setting) {
    if (setting.name == "dir") {
      const fs::path folder = setting.text().empty() ? fs::path() : setting.path();
      config.cache_dir = settings_.cache_dir.value_or(folder);
    } else if (setting.name == "mebibytes") {
      const uint64_t bytes = setting.integer(0, INT32_MAX) * kMebibyte;
      if (settings_.cache_bytes == Config().cache_bytes) config.cache_bytes = bytes;
    } else {
      setting.is_none_of({"dir", "mebibytes"});
    }
  }

  Config settings_;
};

toml::array array_of(const std::vector<std::string>& items) {
  toml::array array;
  for (const std::string& item : items) array.push_back(item);
  return array;
}

// Relative if it is inside the folder, so that the two can move together.
std::string path_from(const fs::path& folder, const fs::path& path) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(path));
  const fs::path relative =
      whole.lexically_relative(fs::weakly_canonical(fs::absolute(folder / ".")));
  return *relative.begin() == ".." ? whole : relative;
}

}  // namespace

Config load_config(const fs::path& path, Config settings) {
  const toml::table table = parse(read_text(path), path.string());
  if (const toml::node* node = table.get("version")) {
    const Setting version{"version", node, &path};
    if (const int64_t number = version.integer(1, INT32_MAX); number > kVersion) {
      throw Error(fmt::format("{}: the file is of version {}, and this Tenon reads up to {}",
                              version.origin(), number, kVersion));
    }
  }
  Reader reader(std::move(settings));
  for (const Setting& setting : Setting{"", &table, &path}.entries()) reader.read(setting);
  return std::move(reader.config);
}

std::string to_toml(const Config& config, const fs::path& folder) {
  toml::table root{{"version", kVersion}};
  const auto section = [](toml::table& parent, const std::string& name) -> toml::table& {
    return *parent.emplace<toml::table>(name).first->second.as_table();
  };
  if (!config.backends.empty()) root.insert("backends", array_of(config.backends));
  if (config.threads != 0) root.insert("threads", config.threads);
  if (config.cheapest) root.insert("cheapest", true);
  std::vector<std::string> plugins;
  plugins.reserve(config.plugins.size());
  for (const fs::path& plugin : config.plugins) plugins.push_back(path_from(folder, plugin));
  if (!plugins.empty()) root.insert("plugins", array_of(plugins));
  for (const auto& [backend, options] : config.options) {
    for (const auto& [key, value] : options) {
      section(section(root, "options"), backend).insert(key, value);
    }
  }
  for (const auto& [name, backends] : config.operator_backends) {
    section(root, "operators").insert(name, array_of(backends));
  }
  for (const auto& [name, backends] : config.node_backends) {
    section(root, "nodes").insert(name, array_of(backends));
  }
  if (const auto& dir = config.cache_dir) {
    section(root, "cache").insert("dir", dir->empty() ? "" : path_from(folder, *dir));
  }
  if (config.cache_bytes != Config().cache_bytes) {
    section(root, "cache")
        .insert("mebibytes", static_cast<int64_t>(config.cache_bytes / kMebibyte));
  }
  std::ostringstream text;
  text << toml::toml_formatter(root, toml::format_flags::allow_unicode_strings) << '\n';
  if (parse(text.str(), "the config") != root) throw Error("a name in the config is not UTF-8");
  return text.str();
}

}  // namespace tenon
