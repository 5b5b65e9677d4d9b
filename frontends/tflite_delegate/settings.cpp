#include "frontends/tflite_delegate/settings.hpp"

#include <charconv>
#include <fmt/core.h>
#include <sstream>

#include <tenon/config_file.hpp>

namespace tenon::delegate {
namespace {

std::vector<std::string> names_in(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) names.push_back(name);
  if (names.empty()) throw Error("the option 'backends' must name at least one");
  return names;
}

int thread_count(const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw Error(fmt::format("the option 'threads' must be a positive number, not '{}'", text));
  }
  return count;
}

}  // namespace

Settings read_settings(const std::map<std::string, std::string>& options) {
  Settings settings;
  for (const auto& [key, value] : options) {
    if (key == "backends") {
      settings.config.backends = names_in(value);
    } else if (key == "threads") {
      settings.config.threads = thread_count(value);
    } else if (key == "report") {
      settings.report = std::filesystem::absolute(value);
    } else if (key != "config") {
      throw Error(fmt::format(
          "there is no option '{}'; the delegate takes backends, threads, config and report", key));
    }
  }
  if (options.contains("config")) {
    settings.config = load_config(options.at("config"), settings.config);
  }
  // Each part of a subgraph is a model by itself, with only some of the nodes.
  settings.config.allow_unknown_nodes = true;
  return settings;
}

}  // namespace tenon::delegate
