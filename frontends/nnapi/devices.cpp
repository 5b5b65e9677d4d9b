#include "frontends/nnapi/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include <tenon/config_file.hpp>
#include <tenon/support.hpp>

#include "frontends/nnapi/host/operators.hpp"
#include "frontends/nnapi/operations/table.hpp"
#include "frontends/nnapi/recipe.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

constexpr std::string_view kReference = "reference";
constexpr std::string_view kHost = "host";  // what runs host_operators(), on any device

Config configured(std::vector<std::string> backends) {
  Config config{.backends = std::move(backends)};
  const char* path = secure_getenv("TENON_NNAPI_CONFIG");
  if (path != nullptr && *path != '\0') config = load_config(path, config);
  config.custom_operators = host_operators();
  config.allow_unknown_nodes = true;  // one config serves all of a process's models
  return config;
}

DeviceType type_of(std::string_view backend) {
  if (backend == kReference || backend.starts_with("cpu_")) return DeviceType::kCpu;
  return backend == "opencl" || backend == "vulkan" ? DeviceType::kGpu : DeviceType::kAccelerator;
}

std::vector<Device> find_devices() {
  std::vector<Device> found;
  for (const BackendInfo& backend : runtime_on({}).backends()) {
    if (!backend.available || backend.name == kHost) continue;
    found.push_back({backend.name, std::string(version()), type_of(backend.name)});
  }
  return found;
}

// An LSTM becomes other nodes without its optional weights, and each execution may omit any of the
// model's inputs.
bool is_lstm_of_open_form(const Graph& graph, const Operation& operation) {
  constexpr size_t kForgetWeights = 2;
  return operation.kind->name.ends_with("LSTM") &&
         graph.operands[operation.inputs[kForgetWeights]].source != Source::kConstant;
}

// Asks about the operation as a model by itself, at the shapes that its operands declare.
std::string ask_backends(const Runtime& runtime, const Program& program, size_t index) {
  const Graph& graph = *program.graph;
  const Operation& operation = graph.operations[index];
  if (operation.kind->role != Role::kComputes || operation.kind->needs_host ||
      is_lstm_of_open_form(graph, operation)) {
    return "it needs the device 'reference'";
  }
  std::vector<uint32_t> inputs;
  for (const uint32_t input : operation.inputs) {
    const Source source = graph.operands[input].source;
    const bool varies = source == Source::kInput || source == Source::kOperation;
    if (varies && std::ranges::count(inputs, input) == 0) inputs.push_back(input);
  }
  const Refusals found =
      find_refusals(runtime, write_recipe(program.graph, {&index, 1}, inputs, operation.outputs),
                    declared_shapes(graph, inputs));
  return found.empty() ? "" : found.begin()->second;
}

std::string refusal_by_any_device(const Graph& graph, const Operation& operation) {
  if (!operation.kind->is_supported()) return "Tenon does not support it";
  for (const uint32_t input : operation.inputs) {
    const auto& model = graph.operands[input].model;
    if (model && !model->is_supported) return "Tenon does not support all that its models use";
  }
  return "";
}

}  // namespace

const std::vector<Device>& devices() {
  static const std::vector<Device> kDevices = find_devices();
  return kDevices;
}

const Runtime& runtime_on(std::span<const Device* const> chosen) {
  std::vector<std::string> names;
  for (const Device* device : chosen) {
    const std::string& name = not_null(device).name;
    require(std::ranges::count(names, name) == 0, "a device is named twice");
    names.push_back(name);
  }
  if (std::erase(names, kReference) != 0) names.emplace_back(kReference);

  // Never destroyed, because a device's driver may be gone by the time that would happen.
  static auto& runtimes = *new std::map<std::vector<std::string>, Runtime>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto known = runtimes.find(names); known != runtimes.end()) return known->second;
  return runtimes.try_emplace(names, configured(names)).first->second;
}

std::vector<std::string> refusals(const Runtime& runtime, const Program& program) {
  const bool needs_asking = !runs_everything(runtime);
  std::vector<std::string> reasons;
  for (const Operation& operation : program.graph->operations) {
    std::string reason = refusal_by_any_device(*program.graph, operation);
    if (reason.empty() && needs_asking) reason = ask_backends(runtime, program, reasons.size());
    reasons.push_back(std::move(reason));
  }
  return reasons;
}

}  // namespace tenon::nnapi
