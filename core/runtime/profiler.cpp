#include "core/runtime/profiler.hpp"

#include <algorithm>
#include <chrono>

namespace tenon {

// On Linux the steady clock is CLOCK_MONOTONIC, which plugins use.
int64_t Profiler::now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Profiler::record(const TenonSpan& span) {
  const std::lock_guard lock(mutex_);
  spans_.push_back({span.name == nullptr ? "" : span.name, backend_, span.worker,
                    span.begin_ns - origin_ns_, span.end_ns - origin_ns_, span.multiply_accumulates,
                    span.bytes_moved});
}

void Profiler::run(const Program& program, TenonInstance* instance, TenonRun run) {
  backend_ = program.backend().name();
  run.recorder = this;
  run.record_span = [](void* self, const TenonSpan* span) {
    static_cast<Profiler*>(self)->record(*span);
  };
  const size_t earlier_spans = spans_.size();
  const int64_t begin_ns = now_ns();
  program.run(instance, run);
  const int64_t end_ns = now_ns();
  if (spans_.size() == earlier_spans) {
    record({sizeof(TenonSpan), 0, program.description().c_str(), begin_ns, end_ns});
  }
}

std::vector<Span> Profiler::finish() && {
  std::ranges::sort(spans_, {},
                    [](const Span& span) { return std::pair(span.begin_ns, span.end_ns); });
  return std::move(spans_);
}

}  // namespace tenon
