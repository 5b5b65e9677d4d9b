// What the subcommands find, as text for people and as JSON.
#pragma once

#include <optional>

#include <tenon/tenon.hpp>

#include "frontends/conformance/check.hpp"

namespace tenon::cli {

// The spans of one name and backend, per run.
struct ProfileRow {
  std::string name;
  std::string backend;
  double ms = 0;  // summed over workers; the median of the runs
  double share = 0;
  int64_t multiply_accumulates = 0;
  int64_t bytes_moved = 0;
  double peak_gmacs_per_second = 0;  // 0 if unknown

  double gmacs_per_second() const { return ms > 0 ? multiply_accumulates / ms / 1e6 : 0; }
  // Above 1 where an algorithm needs fewer multiplies than the model writes.
  std::optional<double> share_of_peak() const {
    if (peak_gmacs_per_second == 0) return std::nullopt;
    return gmacs_per_second() / peak_gmacs_per_second;
  }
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

// Where two choices of backends first give different values.
struct Parting {
  PlannedNode node;
  std::string against;    // the other side's backend for it
  std::string deviation;  // of the worst element
  double error = 0;
  double allowed = 0;
  bool only_together = false;  // it is right when it runs alone
};

struct Comparison {
  size_t nodes = 0;          // that agreed
  double largest_error = 0;  // among their floats
  std::optional<Parting> parting;
};

// One way to run a model that was tried, in turns with the best before it.
struct Attempt {
  std::string label;
  double ms = 0;
  double best_ms = 0;
  bool won = false;
  std::string failure;  // why it has no time
};

struct Tuning {
  std::vector<Attempt> attempts;
  std::string file;
};

struct Conformance {
  conformance::Verdict verdict;
  std::string command;  // for a shell, without the options that choose cases

  std::string repeat(const conformance::Failure& failure) const {
    return failure.name.empty() ? command : command + " --case " + failure.name;
  }
};

void print_text(const Model& model);
void print_text(const Plan& plan);
void print_text(const std::vector<BackendInfo>& backends);
void print_text(const Benchmark& benchmark);
void print_text(const Comparison& comparison);
void print_text(const Tuning& tuning);
void print_text(const Conformance& conformance);

void print_json(const Model& model);
void print_json(const Plan& plan);
void print_json(const std::vector<BackendInfo>& backends);
void print_json(const Benchmark& benchmark);
void print_json(const Comparison& comparison);
void print_json(const Tuning& tuning);
void print_json(const Conformance& conformance);

template <class Finding>
void report(const Finding& finding, bool as_json) {
  as_json ? print_json(finding) : print_text(finding);
}

// What the page of a plan draws. `seconds` holds measured times, by a node's id.
std::string page_json(const std::string& title, const Plan& plan,
                      const std::map<int, double>& seconds);

// In Chrome's trace event format.
std::string trace_json(const std::vector<Span>& spans);

}  // namespace tenon::cli
