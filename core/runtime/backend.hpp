// An opened plugin.
#pragma once

#include <string>
#include <string_view>

#include <tenon/tenon.hpp>

#include "core/graph/device.hpp"
#include "core/planner/assignment.hpp"
#include "core/runtime/cpu_limits.hpp"
#include "core/runtime/plugin_library.hpp"

namespace tenon {

class DiskCache;

class Backend final : public Device {
 public:
  // The plugin did not load, or this machine cannot use it.
  struct Unavailable : Error {
    using Error::Error;
  };

  // Throws Unavailable, or Error for bad options or a fault, with the plugin's reason. `config` and
  // `cache` must outlive it.
  Backend(const PluginLibrary& library, const Config& config, DiskCache& cache);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend() { table_.close(handle_); }

  // The one whose services these are.
  static const Backend& of(const TenonHost& host) { return *static_cast<Backend*>(host.context); }

  const std::string& name() const { return info_.name; }
  const BackendInfo& info() const { return info_; }
  const Config& config() const { return *config_; }
  const planner::TransferCost& transfer_cost() const { return transfer_cost_; }
  const TenonPlugin& table() const { return table_; }
  TenonBackend* handle() const { return handle_; }
  // Equal for backends that may share cached weights.
  const std::string& identity() const { return identity_; }
  // Null if it has no memory of its own.
  const Device* device() const { return info_.has_memory ? this : nullptr; }

  planner::Answer ask(const TenonGraph& graph, int32_t node) const;
  // Of an operator that info() lists.
  std::vector<TensorInfo> custom_shapes(const TenonGraph& node) const;

  std::shared_ptr<void> allocate(size_t bytes) const override;
  void upload(void* buffer, const void* from, size_t bytes) const override;
  void download(void* buffer, void* to, size_t bytes) const override;

 private:
  void offer_services();
  void open();
  void read_properties();
  std::string cache_key(const void* key, size_t size) const;
  void check(TenonStatus status, std::string_view action, const TenonReason& reason) const;

  BackendInfo info_;
  const Config* config_;
  DiskCache* cache_;
  std::string identity_;
  planner::TransferCost transfer_cost_;
  Cpus cpus_ = allowed_cpus();
  TenonHost host_;
  TenonPlugin table_;
  TenonBackend* handle_ = nullptr;
};

using Backends = std::span<const std::unique_ptr<const Backend>>;

}  // namespace tenon
