// What the copies of a Runtime share.
#pragma once

#include <memory>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/graph/graph_view.hpp"
#include "core/runtime/backend.hpp"
#include "core/runtime/disk_cache.hpp"
#include "core/runtime/preferences.hpp"

namespace tenon {

struct Runtime::State {
  explicit State(Config given);

  // Asks the backends about the nodes of `graph`. `whole` is its view, and must outlive the result.
  planner::Assignment assign(const graph::Graph& graph, const graph::GraphView& whole) const;

  // An Error about something that the config names, which says where it does.
  Error config_error(const std::string& name, std::string_view fault) const;

  Config config;  // with the thread count settled
  DiskCache disk_cache{config};
  std::vector<PluginLibrary> plugins;
  std::vector<std::unique_ptr<const Backend>> chosen;
  Preferences preferences;
  std::vector<std::string> custom_operators;  // those that have a shape rule
  graph::ShapeRule custom_shapes;

 private:
  enum class Need : uint8_t { kRequired, kIfAvailable };

  const PluginLibrary& find_plugin(const std::string& name) const;
  Preferences::Order choose(std::span<const std::string> names, Need need = Need::kRequired);
  Preferences::Order choose_defaults();
  Preferences::Overrides choose(const Config::Overrides& overrides);
  void check_operator_overrides() const;
};

}  // namespace tenon
