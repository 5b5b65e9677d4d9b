// The subcommands, and the command line that they are given.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenon::cli {

// A malformed command line, as opposed to an input that Tenon refuses.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string config;
  std::vector<std::string> backends;
  std::optional<int> threads;
  std::vector<std::string> plugins;
  std::vector<std::string> backend_options;  // BACKEND.KEY=VALUE
  bool json = false;

  std::string model;
  std::string signature;
  std::vector<std::string> inputs;  // [NAME=]FILE
  std::vector<std::string> shapes;  // [NAME=]1x3x224x224
  std::vector<std::string> outputs;
  std::vector<float> mean;
  std::vector<float> deviation;

  std::string output_dir;
  std::string labels;
  int top = 5;

  int runs = 0;  // 0: as many as fit in `seconds`
  double seconds = 1;
  bool profile = false;
  std::string trace;

  bool lists_nodes = false;
  std::string html;

  std::vector<std::string> against;
  std::optional<double> tolerance;
  std::optional<int> steps;

  double seconds_each = 0.25;
  std::string written_config;

  std::string checked_plugin;
  std::vector<std::string> only;
  std::vector<std::string> cases;
  double effort = 1;
  double timeout = 60;
};

void run(const Options& options);
void bench(const Options& options);
void info(const Options& options);
void plan(const Options& options);
void backends(const Options& options);
void compare(const Options& options);
void tune(const Options& options);
void check_plugin(const Options& options);

}  // namespace tenon::cli
