// tenon.h: configs and runtimes.
#include <algorithm>

#include <tenon/config_file.hpp>

#include "core/c_api/boundary.hpp"
#include "core/runtime/plugin_answers.hpp"

using namespace tenon;
using namespace tenon::c_api;

namespace {

template <class Change>
TenonStatus change(TenonConfig* config, const Change& body) {
  return guarded([&] { body(*given(config, "the config")); });
}

// For one call of a custom operator's C function.
struct CustomCall {
  CustomCall(const std::string& name, std::string_view text)
      : options(text), custom{name.c_str(), options.c_str(), options.size()} {}

  void check(TenonStatus status) const {
    if (status != TENON_OK) throw Error(text_of(reason));
  }

  std::string options;
  TenonCustom custom;
  TenonReason reason{};
};

template <class Converted, class Item>
std::vector<Converted> all_to_c(std::span<const Item> items) {
  std::vector<Converted> converted(items.size());
  std::ranges::transform(items, converted.begin(), [](const Item& item) { return to_c(item); });
  return converted;
}

CustomOperator custom_operator_of(const TenonCustomOperator& op) {
  const std::string name = given(op.name, "the operator's name");
  given(op.shapes, "the operator's shape rule");
  CustomOperator wrapped{name};
  wrapped.shapes = [op, name](std::span<const TensorInfo> inputs, std::string_view options) {
    CustomCall call(name, options);
    ShapeCollector outputs;
    call.check(op.shapes(op.data, &call.custom, all_to_c<TenonInfo>(inputs).data(),
                         count_of(inputs), outputs.abi(), &call.reason));
    return outputs.take();
  };
  if (op.run == nullptr) return wrapped;
  wrapped.run = [op, name](std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                           std::string_view options) {
    CustomCall call(name, options);
    call.check(op.run(op.data, &call.custom, all_to_c<TenonView>(inputs).data(), count_of(inputs),
                      all_to_c<TenonView>(outputs).data(), count_of(outputs), &call.reason));
  };
  return wrapped;
}

TenonStatus override_with(TenonConfig* config, Config::Overrides Config::* overrides,
                          const char* target, const char* backend) {
  return change(config, [&](Config& c) {
    std::string name = given(backend, "the backend");
    (c.*overrides)[given(target, "what to override")].push_back(std::move(name));
  });
}

}  // namespace

const char* tenon_version() { return version().data(); }

TenonConfig* tenon_config_create() {
  return guarded([] { return new TenonConfig; });
}

void tenon_config_destroy(TenonConfig* config) { delete config; }

TenonStatus tenon_config_load(TenonConfig* config, const char* path) {
  return change(config, [&](Config& c) { c = load_config(given(path, "the path"), c); });
}

TenonStatus tenon_config_add_backend(TenonConfig* config, const char* name) {
  return change(config, [&](Config& c) { c.backends.emplace_back(given(name, "the name")); });
}

TenonStatus tenon_config_add_plugin(TenonConfig* config, const char* path) {
  return change(config, [&](Config& c) { c.plugins.emplace_back(given(path, "the path")); });
}

TenonStatus tenon_config_add_static_plugin(TenonConfig* config, TenonPluginEntry entry) {
  return change(config, [&](Config& c) { c.static_plugins.push_back(entry); });
}

TenonStatus tenon_config_override_operator(TenonConfig* config, const char* op,
                                           const char* backend) {
  return override_with(config, &Config::operator_backends, op, backend);
}

TenonStatus tenon_config_override_node(TenonConfig* config, const char* node, const char* backend) {
  return override_with(config, &Config::node_backends, node, backend);
}

TenonStatus tenon_config_set_option(TenonConfig* config, const char* backend, const char* key,
                                    const char* value) {
  return change(config, [&](Config& c) {
    c.options[given(backend, "the backend")][given(key, "the key")] = given(value, "the value");
  });
}

TenonStatus tenon_config_set_threads(TenonConfig* config, int32_t threads) {
  return change(config, [&](Config& c) { c.threads = threads; });
}

TenonStatus tenon_config_set_cheapest(TenonConfig* config, int32_t cheapest) {
  return change(config, [&](Config& c) { c.cheapest = cheapest != 0; });
}

TenonStatus tenon_config_set_cache(TenonConfig* config, const char* folder, uint64_t bytes) {
  return change(config, [&](Config& c) {
    c.cache_dir.reset();
    if (folder != nullptr) c.cache_dir = folder;
    c.cache_bytes = bytes;
  });
}

TenonStatus tenon_config_set_log(TenonConfig* config,
                                 void (*log)(void* data, TenonLogLevel level, const char* text),
                                 void* data) {
  return change(config, [&](Config& c) {
    c.log = nullptr;
    if (log == nullptr) return;
    c.log = [=](TenonLogLevel level, std::string_view text) {
      log(data, level, std::string(text).c_str());
    };
  });
}

TenonStatus tenon_config_add_custom_operator(TenonConfig* config, const TenonCustomOperator* op) {
  return change(config, [&](Config& c) {
    c.custom_operators.push_back(custom_operator_of(*given(op, "the operator")));
  });
}

TenonRuntime* tenon_runtime_create(const TenonConfig* config) {
  return guarded(
      [&] { return new TenonRuntime{config != nullptr ? Runtime(*config) : Runtime()}; });
}

void tenon_runtime_destroy(TenonRuntime* runtime) { delete runtime; }
