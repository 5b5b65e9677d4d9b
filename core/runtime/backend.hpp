// An opened plugin.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <tenon/tensor.hpp>

#include "core/runtime/cpu_limits.hpp"
#include "core/runtime/plugin_library.hpp"

namespace tenon {

// A plugin's text, whether or not it was terminated.
std::string text_of(const TenonReason& reason);

// To standard error.
void warn(std::string_view text);

class Backend {
 public:
  using Options = std::map<std::string, std::string>;

  // The plugin did not load, or this machine cannot use it.
  struct Unavailable : Error {
    using Error::Error;
  };

  // Throws Unavailable, or Error for bad options or a fault, with the plugin's reason.
  Backend(const PluginLibrary& library, Options options, int thread_count);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend() { table_->close(handle_); }

  const std::string& name() const { return name_; }
  const TenonPlugin& table() const { return *table_; }
  TenonBackend* handle() const { return handle_; }
  // Equal for backends that may share cached weights.
  const std::string& identity() const { return identity_; }

  // Why it cannot run the node, or nothing if it can.
  std::optional<std::string> objection(const TenonGraph& graph, int32_t node) const;

 private:
  std::string name_;
  std::string identity_;
  Options options_;  // the plugin may keep pointers into them
  Cpus cpus_ = allowed_cpus();
  TenonHost host_;
  const TenonPlugin* table_;
  TenonBackend* handle_ = nullptr;
};

}  // namespace tenon
