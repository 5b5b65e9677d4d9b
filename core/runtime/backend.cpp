#include "core/runtime/backend.hpp"

#include <cstdio>
#include <cstring>
#include <fmt/core.h>

#include "core/runtime/weight_loans.hpp"
#include "core/runtime/worker_pool.hpp"

namespace tenon {

std::string text_of(const TenonReason& reason) {
  const std::string_view text(reason.text, strnlen(reason.text, sizeof reason.text));
  return std::string(text.empty() ? "no reason given" : text);
}

void warn(std::string_view text) {
  static_cast<void>(
      std::fprintf(stderr, "tenon: %.*s\n", static_cast<int>(text.size()), text.data()));
}

Backend::Backend(const PluginLibrary& library, Options options, int thread_count)
    : name_(library.name),
      identity_(library.path.string()),
      options_(std::move(options)),
      host_{.size = sizeof host_, .thread_count = thread_count, .context = this},
      table_(library.table) {
  if (table_ == nullptr) throw Unavailable(library.failure);

  host_.log = [](void* self, TenonLogLevel level, const char* text) {
    if (level == TENON_LOG_WARNING) warn(static_cast<Backend*>(self)->name_ + ": " + text);
  };
  host_.run_workers = [](void* context, int32_t count, Job job, void* data) {
    const Backend& self = *static_cast<Backend*>(context);
    run_workers(std::min(count, self.host_.thread_count), self.cpus_, job, data);
  };
  WeightLoans::serve(host_);

  std::vector<TenonOption> pairs;
  for (const auto& [key, value] : options_) {
    pairs.push_back({key.c_str(), value.c_str()});
    identity_ += fmt::format("\n{}={}", key, value);
  }
  identity_ += '\0';

  TenonReason reason{};
  const TenonStatus status =
      table_->open(&host_, pairs.data(), static_cast<int32_t>(pairs.size()), &handle_, &reason);
  if (status == TENON_REFUSED) throw Unavailable(text_of(reason));
  if (status != TENON_OK) throw Error(text_of(reason));
}

std::optional<std::string> Backend::objection(const TenonGraph& graph, int32_t node) const {
  TenonSupport support{sizeof support, 0};
  TenonReason reason{};
  if (table_->supports(handle_, &graph, node, &support, &reason) == TENON_OK) return std::nullopt;
  return text_of(reason);
}

}  // namespace tenon
