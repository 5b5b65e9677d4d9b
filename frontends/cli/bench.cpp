// tenon bench
#include <algorithm>

#include "frontends/cli/peak.hpp"
#include "frontends/cli/report.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"
#include "frontends/cli/timing.hpp"

namespace tenon::cli {
namespace {

// Calls `body` --runs times, or else for --seconds and at least a few times.
void repeat(const Options& options, const std::function<void()>& body) {
  constexpr int kFewestRuns = 5;
  constexpr int kMostRuns = 10'000'000;
  const auto start = Clock::now();
  for (int i = 0; i < (options.runs > 0 ? options.runs : kMostRuns); ++i) {
    if (options.runs == 0 && i >= kFewestRuns && ms_since(start) >= options.seconds * 1000) break;
    body();
  }
}

// Gathers runs' spans by name, in order of first appearance.
class Profiler {
 public:
  void add_run(const std::vector<Span>& spans) {
    ++runs_;
    for (const Span& span : spans) {
      const auto [entry, is_new] = positions_.try_emplace({span.name, span.backend}, rows_.size());
      if (is_new) rows_.push_back({{span.name, span.backend}, {}});
      auto& [totals, ms_by_run] = rows_[entry->second];
      ms_by_run.resize(runs_);
      ms_by_run.back() += static_cast<double>(span.end_ns - span.begin_ns) / 1e6;
      totals.multiply_accumulates += span.multiply_accumulates;
      totals.bytes_moved += span.bytes_moved;
    }
  }

  std::vector<ProfileRow> summary() const {
    std::vector<ProfileRow> summary;
    double total_ms = 0;
    for (auto [row, ms_by_run] : rows_) {
      ms_by_run.resize(runs_);
      row.ms = quantile(ms_by_run, 0.5);
      row.multiply_accumulates /= runs_;
      row.bytes_moved /= runs_;
      total_ms += row.ms;
      summary.push_back(row);
    }
    for (ProfileRow& row : summary) row.share = total_ms > 0 ? row.ms / total_ms : 0;
    return summary;
  }

 private:
  std::map<std::pair<std::string, std::string>, size_t> positions_;
  std::vector<std::pair<ProfileRow, std::vector<double>>> rows_;
  int64_t runs_ = 0;
};

}  // namespace

void bench(const Options& options) {
  Benchmark result;
  const auto start = Clock::now();
  const Runtime runtime = make_runtime(options);
  const Session session = make_session(runtime, options);
  result.load_ms = ms_since(start);
  result.threads = runtime.threads();

  const std::vector<Tensor> tensors = Inputs(session, options).given_or_made_up();
  const std::vector<TensorView> inputs(tensors.begin(), tensors.end());
  result.inputs = session.inputs(options.signature);
  for (size_t i = 0; i < tensors.size(); ++i) {
    result.inputs[i] = {result.inputs[i].name, result.inputs[i].encoding, tensors[i].shape()};
  }

  std::vector<Tensor> outputs;
  const auto time_run = [&] {
    const auto begin = Clock::now();
    session.run(inputs, outputs, options.signature);
    return ms_since(begin);
  };
  result.first_run_ms = time_run();
  std::vector<double> times;
  repeat(options, [&] { times.push_back(time_run()); });
  result.runs = times.size();
  result.min_ms = quantile(times, 0);
  result.median_ms = quantile(times, 0.5);
  result.p90_ms = quantile(times, 0.9);

  if (options.profile) {
    Profiler profiler;
    repeat(options, [&] { profiler.add_run(session.profile(inputs, options.signature)); });
    result.profile = profiler.summary();
    std::vector<Shape> shapes(tensors.size());
    std::ranges::transform(tensors, shapes.begin(), &Tensor::shape);
    add_peaks(result.profile, session.prepare(shapes, options.signature), make_config(options));
  }
  if (!options.trace.empty()) {
    write_file(options.trace, {trace_json(session.profile(inputs, options.signature))});
  }
  report(result, options.json);
}

}  // namespace tenon::cli
