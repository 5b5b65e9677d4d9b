// What a Runtime is made from: backends, the nodes that each takes, and the host's own services.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/tensor.hpp>

namespace tenon {

// An operator that the host defines. TenonCustom says what its name and options are in a file. Any
// threads may call its functions at once, and an exception from either becomes an Error.
struct CustomOperator {
  std::string name;
  // The outputs' encodings and shapes. An absent input has no rank.
  std::function<std::vector<TensorInfo>(std::span<const TensorInfo> inputs,
                                        std::string_view options)>
      shapes;
  // Computes the nodes that no chosen backend claims, as the backend "host". An absent input has
  // no data. It may be empty if a plugin claims them all.
  std::function<void(std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                     std::string_view options)>
      run;
};

struct Config {
  using Overrides = std::map<std::string, std::vector<std::string>>;

  // In order of preference, and exact. Empty means this machine's CPU plugin, then "reference".
  std::vector<std::string> backends;
  // 0 means as many as the process's affinity and CPU quota allow.
  int threads = 0;
  // Libraries to load besides the bundled ones.
  std::vector<std::filesystem::path> plugins;
  // backend -> key -> value
  std::map<std::string, std::map<std::string, std::string>> options;

  // What stands in for `backends` at some nodes, by the operator or the name that a Plan shows.
  // A node's name beats "binary.add", which beats "binary".
  Overrides operator_backends;
  Overrides node_backends;
  // Otherwise a session refuses a model that lacks one of those nodes.
  bool allow_unknown_nodes = false;
  // Gives each node to whichever of its backends makes the estimated run shortest, not the first.
  bool cheapest = false;
  // A backend's, operator's or node's name -> where the user wrote it, as "tenon.toml:12".
  std::map<std::string, std::string> origins;

  // Where plugins keep compiled programs. Unset means "tenon" in $XDG_CACHE_HOME or ~/.cache, and
  // an empty path means nowhere. The least recently used go when they exceed `cache_bytes`.
  std::optional<std::filesystem::path> cache_dir;
  uint64_t cache_bytes = uint64_t{1} << 30;

  // Any threads may call it at once. Without it, warnings go to standard error.
  std::function<void(TenonLogLevel, std::string_view)> log;
  // Plugins that are linked into the program. They hide libraries of the same name.
  std::vector<TenonPluginEntry> static_plugins;
  // Their shape rules hide those of plugins.
  std::vector<CustomOperator> custom_operators;
};

}  // namespace tenon
