#include "core/runtime/backend.hpp"

#include <cmath>
#include <fmt/core.h>

#include "core/runtime/disk_cache.hpp"
#include "core/runtime/log.hpp"
#include "core/runtime/plugin_answers.hpp"
#include "core/runtime/weight_loans.hpp"
#include "core/runtime/worker_pool.hpp"

namespace tenon {
namespace {

const Backend& self(void* context) { return *static_cast<Backend*>(context); }

TenonPlugin usable_table(const PluginLibrary& library) {
  try {
    return table_of(library);
  } catch (const Error& error) {
    throw Backend::Unavailable(error.what());
  }
}

std::vector<std::string> texts(const char* const* list) {
  std::vector<std::string> found;
  while (list != nullptr && *list != nullptr) found.emplace_back(*list++);
  return found;
}

// Nonsense counts as nothing declared.
double amount(double declared) { return std::isfinite(declared) && declared > 0 ? declared : 0; }

}  // namespace

Backend::Backend(const PluginLibrary& library, const Config& config, DiskCache& cache)
    : info_{library.name, library.path, true},
      config_(&config),
      cache_(&cache),
      host_{.size = sizeof host_, .thread_count = config.threads, .context = this},
      table_(usable_table(library)) {
  identity_ = fmt::format("{} {} {}", name(), library.path.string(),
                          reinterpret_cast<void*>(library.entry));
  offer_services();
  open();
  read_properties();
}

void Backend::offer_services() {
  host_.log = [](void* context, TenonLogLevel level, const char* text) {
    log(self(context).config(), level, self(context).name() + ": " + text);
  };
  host_.run_workers = [](void* context, int32_t count, Job job, void* data) {
    run_workers(std::min(count, self(context).host_.thread_count), self(context).cpus_, job, data);
  };
  WeightLoans::serve(host_);
  host_.load_cached = [](void* context, const void* key, size_t key_size,
                         void (*read)(void*, const void*, size_t), void* data) {
    try {
      const auto pass_on = [&](std::string_view value) { read(data, value.data(), value.size()); };
      const bool found =
          self(context).cache_->load(self(context).cache_key(key, key_size), pass_on);
      return found ? TENON_OK : TENON_REFUSED;
    } catch (const std::bad_alloc&) {
      return TENON_REFUSED;
    }
  };
  host_.store_cached = [](void* context, const void* key, size_t key_size, const void* bytes,
                          size_t size) {
    try {
      self(context).cache_->store(self(context).cache_key(key, key_size),
                                  {static_cast<const char*>(bytes), size});
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): an entry may vanish anyway
    }
  };
}

std::string Backend::cache_key(const void* key, size_t size) const {
  return (name() + '\0').append(static_cast<const char*>(key), size);
}

void Backend::open() {
  // The plugin may keep pointers into the config.
  std::vector<TenonOption> pairs;
  if (const auto options = config_->options.find(name()); options != config_->options.end()) {
    for (const auto& [key, value] : options->second) {
      pairs.push_back({key.c_str(), value.c_str()});
      identity_ += fmt::format("\n{}={}", key, value);
    }
  }
  identity_ += '\0';

  TenonReason reason{};
  const TenonStatus status =
      table_.open(&host_, pairs.data(), static_cast<int32_t>(pairs.size()), &handle_, &reason);
  if (status == TENON_REFUSED) throw Unavailable(text_of(reason));
  if (status != TENON_OK) throw Error(text_of(reason));
}

void Backend::read_properties() {
  TenonProperties properties{sizeof properties};
  if (table_.describe != nullptr) table_.describe(handle_, &properties);
  transfer_cost_ = {amount(properties.partition_seconds), amount(properties.byte_seconds)};
  info_.device = properties.device != nullptr ? properties.device : "";
  info_.devices = texts(properties.devices);
  info_.float_tolerance = amount(properties.float_tolerance);
  info_.code_tolerance = std::max(properties.code_tolerance, 0);
  if (table_.custom_shapes != nullptr) info_.custom_operators = texts(properties.custom_operators);
  info_.has_memory = table_.memory != nullptr;
}

planner::Answer Backend::ask(const TenonGraph& graph, int32_t node) const {
  TenonSupport support{sizeof support, 0};
  TenonReason reason{};
  if (table_.supports(handle_, &graph, node, &support, &reason) != TENON_OK)
    return {text_of(reason)};
  return {std::nullopt, amount(support.seconds)};
}

std::vector<TensorInfo> Backend::custom_shapes(const TenonGraph& node) const {
  ShapeCollector outputs;
  TenonReason reason{};
  check(table_.custom_shapes(handle_, &node, outputs.abi(), &reason), "find the outputs' shapes",
        reason);
  return outputs.take();
}

std::shared_ptr<void> Backend::allocate(size_t bytes) const {
  void* buffer = nullptr;
  TenonReason reason{};
  check(table_.memory->allocate(handle_, std::max<size_t>(bytes, 1), &buffer, &reason),
        "allocate memory", reason);
  return {buffer, [this](void* unused) { table_.memory->deallocate(handle_, unused); }};
}

void Backend::upload(void* buffer, const void* from, size_t bytes) const {
  if (bytes == 0) return;
  TenonReason reason{};
  check(table_.memory->upload(handle_, buffer, from, bytes, &reason), "upload a tensor", reason);
}

void Backend::download(void* buffer, void* to, size_t bytes) const {
  if (bytes == 0) return;
  TenonReason reason{};
  check(table_.memory->download(handle_, buffer, to, bytes, &reason), "download a tensor", reason);
}

void Backend::check(TenonStatus status, std::string_view action, const TenonReason& reason) const {
  if (status == TENON_OK) return;
  throw Error(fmt::format("backend '{}' failed to {}: {}", name(), action, text_of(reason)));
}

}  // namespace tenon
