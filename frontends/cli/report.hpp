// What the subcommands find, as text for people and as JSON.
#pragma once

#include <tenon/tenon.hpp>

namespace tenon::cli {

// The spans of one name and backend, per run.
struct ProfileRow {
  std::string name;
  std::string backend;
  double ms = 0;  // summed over workers; the median of the runs
  double share = 0;
  int64_t multiply_accumulates = 0;
  int64_t bytes_moved = 0;

  double gmacs_per_second() const { return ms > 0 ? multiply_accumulates / ms / 1e6 : 0; }
};

struct Benchmark {
  std::vector<TensorInfo> inputs;  // with the shapes that were timed
  int threads = 0;
  double load_ms = 0;
  double first_run_ms = 0;
  size_t runs = 0;
  double min_ms = 0;
  double median_ms = 0;
  double p90_ms = 0;
  std::vector<ProfileRow> profile;
};

void print_text(const Model& model);
void print_text(const Plan& plan);
void print_text(const std::vector<BackendInfo>& backends);
void print_text(const Benchmark& benchmark);

void print_json(const Model& model);
void print_json(const Plan& plan);
void print_json(const std::vector<BackendInfo>& backends);
void print_json(const Benchmark& benchmark);

template <class Finding>
void report(const Finding& finding, bool as_json) {
  as_json ? print_json(finding) : print_text(finding);
}

// In Chrome's trace event format.
std::string trace_json(const std::vector<Span>& spans);

}  // namespace tenon::cli
