#include "core/runtime/runtime_state.hpp"

#include <algorithm>
#include <fmt/format.h>

#include "core/config/nearest.hpp"
#include "core/runtime/custom_operators.hpp"
#include "core/runtime/log.hpp"
#include "core/runtime/processor.hpp"
#include "core/runtime/worker_pool.hpp"

namespace tenon {
namespace {

Config settled(Config config) {
  if (config.threads < 0 || config.threads > kMaxThreads) {
    throw Error(fmt::format("threads must be from 1 to {}, or 0 for the default, not {}",
                            kMaxThreads, config.threads));
  }
  if (config.threads == 0) config.threads = std::min(default_thread_count(), kMaxThreads);
  check_custom_operators(config.custom_operators);
  if (needs_host_backend(config)) config.static_plugins.push_back(host_plugin);
  return config;
}

}  // namespace

Runtime::State::State(Config given)
    : config(settled(std::move(given))),
      plugins(find_plugins(config.static_plugins, config.plugins)) {
  for (const auto& [backend, options] : config.options) find_plugin(backend);

  Preferences::Order usual = config.backends.empty() ? choose_defaults() : choose(config.backends);
  Preferences::Overrides by_operator = choose(config.operator_backends);
  Preferences::Overrides by_node = choose(config.node_backends);
  Preferences::Order last_resort;
  if (needs_host_backend(config)) last_resort = choose(std::array{std::string(kHostBackend)});
  preferences = {std::move(usual), std::move(by_operator), std::move(by_node), last_resort};

  custom_operators = custom_operator_names(config, chosen);
  custom_shapes = [this](const graph::Graph& node) {
    return find_custom_shapes(config, chosen, node);
  };
  check_operator_overrides();

  for (const PluginLibrary& plugin : plugins) {
    const bool is_hidden = &find_plugin(plugin.name) != &plugin;
    if (plugin.failure.empty() || is_hidden) continue;
    log(config, TENON_LOG_WARNING,
        fmt::format("plugin '{}' is not loaded: {}", plugin.name, plugin.failure));
  }
}

Error Runtime::State::config_error(const std::string& name, std::string_view fault) const {
  const auto origin = config.origins.find(name);
  return Error(origin == config.origins.end() ? std::string(fault)
                                              : fmt::format("{}: {}", origin->second, fault));
}

const PluginLibrary& Runtime::State::find_plugin(const std::string& name) const {
  const auto found = std::ranges::find(plugins, name, &PluginLibrary::name);
  if (found != plugins.end()) return *found;
  std::vector<std::string> names;
  std::string known;
  for (const PluginLibrary& plugin : plugins) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", names.emplace_back(plugin.name));
    if (!plugin.failure.empty()) known += fmt::format(" (not loaded: {})", plugin.failure);
  }
  throw config_error(name, fmt::format("there is no backend '{}'; found: {}{}", name,
                                       known.empty() ? "none" : known, did_you_mean(name, names)));
}

Preferences::Order Runtime::State::choose(std::span<const std::string> names, Need need) {
  Preferences::Order order;
  for (const std::string& name : names) {
    const auto index =
        static_cast<int>(std::ranges::find(chosen, name, &Backend::name) - chosen.begin());
    if (index == std::ssize(chosen)) {
      const PluginLibrary& plugin = find_plugin(name);
      try {
        chosen.push_back(std::make_unique<Backend>(plugin, config, disk_cache));
      } catch (const Backend::Unavailable& cause) {
        const std::string fault =
            fmt::format("backend '{}' is not available: {}", name, cause.what());
        if (need == Need::kRequired) throw config_error(name, fault);
        log(config, TENON_LOG_WARNING, fault);
        continue;
      } catch (const Error& cause) {
        throw config_error(name,
                           fmt::format("backend '{}' failed to open: {}", name, cause.what()));
      }
    }
    if (std::ranges::count(order, index) == 0) order.push_back(index);
  }
  return order;
}

Preferences::Order Runtime::State::choose_defaults() {
  Preferences::Order order;
  if (std::ranges::count(plugins, processor::kBackend, &PluginLibrary::name) != 0) {
    order = choose(std::array{std::string(processor::kBackend)}, Need::kIfAvailable);
  }
  order.push_back(choose(std::array{std::string("reference")}).front());
  return order;
}

Preferences::Overrides Runtime::State::choose(const Config::Overrides& overrides) {
  Preferences::Overrides orders;
  for (const auto& [target, names] : overrides) {
    if (names.empty()) throw config_error(target, fmt::format("'{}' is given no backend", target));
    orders[target] = choose(names);
  }
  return orders;
}

void Runtime::State::check_operator_overrides() const {
  if (config.operator_backends.empty()) return;
  std::vector<std::string> names = graph::operator_names();
  for (const std::string& custom : custom_operators) names.push_back("custom." + custom);
  for (const auto& [name, backends] : config.operator_backends) {
    if (std::ranges::count(names, name) != 0) continue;
    throw config_error(
        name, fmt::format("there is no operator '{}'{} `tenon plan --nodes` shows a model's", name,
                          did_you_mean(name, names)));
  }
}

planner::Assignment Runtime::State::assign(const graph::Graph& graph,
                                           const graph::GraphView& whole) const {
  std::vector<planner::Candidate> candidates;
  candidates.reserve(chosen.size());
  for (const auto& backend : chosen) {
    candidates.push_back({backend->name(), backend->transfer_cost(),
                          [&](graph::NodeId node) { return backend->ask(whole.abi(), node); }});
  }
  return {graph, std::move(candidates),
          [this](const graph::Node& node) { return preferences.of(node); },
          config.cheapest ? planner::Goal::kCheapest : planner::Goal::kFirstWilling};
}

}  // namespace tenon
