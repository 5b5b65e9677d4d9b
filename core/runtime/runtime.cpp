// Runtime: choosing backends among the plugins found.
#include <algorithm>
#include <fmt/core.h>

#include "core/runtime/cpu_limits.hpp"
#include "core/runtime/processor.hpp"
#include "core/runtime/runtime_state.hpp"
#include "core/runtime/worker_pool.hpp"

namespace tenon {
namespace {

int settle_thread_count(int requested) {
  if (requested < 0 || requested > kMaxThreads) {
    throw Error(fmt::format("threads must be from 1 to {}, or 0 for the default, not {}",
                            kMaxThreads, requested));
  }
  return requested == 0 ? std::min(default_thread_count(), kMaxThreads) : requested;
}

const PluginLibrary& find_plugin(const Runtime::State& state, std::string_view name) {
  const auto found = std::ranges::find(state.plugins, name, &PluginLibrary::name);
  if (found != state.plugins.end()) return *found;
  std::string known;
  for (const PluginLibrary& plugin : state.plugins) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", plugin.name);
    if (plugin.table == nullptr) known += fmt::format(" (not loaded: {})", plugin.failure);
  }
  throw Error(
      fmt::format("there is no backend '{}'; found: {}", name, known.empty() ? "none" : known));
}

std::unique_ptr<const Backend> open(const Config& config, const PluginLibrary& plugin) {
  const auto options = config.options.find(plugin.name);
  return std::make_unique<Backend>(
      plugin, options == config.options.end() ? Backend::Options{} : options->second,
      config.threads);
}

bool is_chosen(const Runtime::State& state, std::string_view name) {
  return std::ranges::any_of(state.chosen, [&](const auto& one) { return one->name() == name; });
}

enum class Need : uint8_t { kRequired, kIfAvailable };

void choose(Runtime::State& state, std::string_view name, Need need) {
  if (is_chosen(state, name)) return;
  const PluginLibrary& plugin = find_plugin(state, name);
  try {
    state.chosen.push_back(open(state.config, plugin));
  } catch (const Backend::Unavailable& cause) {
    const std::string message =
        fmt::format("backend '{}' is not available: {}", name, cause.what());
    if (need == Need::kRequired) throw Error(message);
    warn(message);
  } catch (const Error& cause) {
    throw Error(fmt::format("backend '{}' failed to open: {}", name, cause.what()));
  }
}

}  // namespace

std::string_view version() { return TENON_VERSION; }

Runtime::Runtime(const Config& config) : state_(std::make_shared<State>()) {
  State& state = *state_;
  state.config = config;
  state.config.threads = settle_thread_count(config.threads);
  state.plugins = load_plugins(config.plugins);
  for (const auto& [backend, options] : config.options) {
    try {
      find_plugin(state, backend);
    } catch (const Error& error) {
      throw Error(fmt::format("an option names an unknown backend: {}", error.what()));
    }
  }

  for (const std::string& name : config.backends) choose(state, name, Need::kRequired);
  if (config.backends.empty()) {
    if (std::ranges::count(state.plugins, processor::kBackend, &PluginLibrary::name) != 0) {
      choose(state, processor::kBackend, Need::kIfAvailable);
    }
    choose(state, "reference", Need::kRequired);
  }
}

int Runtime::threads() const { return state_->config.threads; }

std::vector<BackendInfo> Runtime::backends() const {
  std::vector<BackendInfo> infos;
  for (const PluginLibrary& plugin : state_->plugins) {
    BackendInfo& info = infos.emplace_back(BackendInfo{plugin.name, plugin.path});
    try {
      // Opening a device can be slow, so one that was not chosen is tried only here.
      if (plugin.table == nullptr || !is_chosen(*state_, plugin.name)) open(state_->config, plugin);
      info.available = true;
    } catch (const Error& error) {
      info.reason = error.what();
    }
  }
  return infos;
}

}  // namespace tenon
