// Collects the spans of one run.
#pragma once

#include <mutex>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/runtime/watcher.hpp"

namespace tenon {

class Profiler final : public Watcher {
 public:
  // Runs a partition, and gives it one span if its plugin records none.
  void run(const Program& program, TenonInstance* instance, TenonRun run) override;

  // In order of their beginning, which counts from this object's construction.
  std::vector<Span> finish() &&;

 private:
  static int64_t now_ns();
  void record(const TenonSpan& span);

  int64_t origin_ns_ = now_ns();
  std::string backend_;
  std::mutex mutex_;
  std::vector<Span> spans_;
};

}  // namespace tenon
