// tenon tune
#include <algorithm>
#include <fmt/core.h>
#include <mutex>

#include <tenon/config_file.hpp>

#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"
#include "frontends/cli/tournament.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

Names preferring(const std::string& first, Names rest) {
  std::erase(rest, first);
  rest.insert(rest.begin(), first);
  return rest;
}

// Every attempt has a runtime of its own, which would give the same warnings again.
Config warning_once(Config config) {
  config.log = [](TenonLogLevel level, std::string_view text) {
    static std::mutex mutex;
    static std::set<std::string> told;
    const std::lock_guard lock(mutex);
    if (level == TENON_LOG_WARNING && told.emplace(text).second) tell(text);
  };
  return config;
}

// Tenon's default backends. The user's follow them, for the sake of their custom operators.
Config trusted(Config config) {
  Names backends;
  std::ranges::transform(Runtime().chosen(), std::back_inserter(backends), &BackendInfo::name);
  std::ranges::copy(config.backends, std::back_inserter(backends));
  for (Config::Overrides* overrides : {&config.operator_backends, &config.node_backends}) {
    for (auto& [target, own] : *overrides)
      own.insert(own.begin(), backends.begin(), backends.end());
  }
  config.backends = backends;
  config.cheapest = false;
  return config;
}

// Tries each backend first; then the planner's own mix; then moves parts of the best plan so far.
class Search {
 public:
  Search(const Options& options, const Config& given, const Model& model)
      : given_(given),
        candidates_(candidates_of(given)),
        tournament_(options, model, trusted(given)) {
    for (const BackendInfo& backend : Runtime().chosen()) {
      if (has(candidates_, backend.name)) usual_.push_back(backend.name);
    }
  }

  const Tournament& run() {
    try_orders();
    if (!tournament_.best()) throw Error(tournament_.attempts().front().failure);
    const std::string leader = tournament_.best()->config.backends.front();
    for (const std::string& backend : candidates_) {
      if (backend == leader || is_last_resort(backend)) continue;
      try_operators_on(backend);
      try_ends_on(backend);
    }
    return tournament_;
  }

 private:
  static Names candidates_of(const Config& config) {
    if (!config.backends.empty()) return config.backends;
    Names names;
    for (const BackendInfo& backend : Runtime(config).backends()) {
      if (backend.available) names.push_back(backend.name);
    }
    return names;
  }

  // The reference is never faster than the CPU's own plugin, and takes long to show it.
  bool is_last_resort(const std::string& backend) const {
    return backend == "reference" && usual_.size() > 1;
  }

  // The user's own overrides stand.
  bool is_pinned(const PlannedNode& node) const {
    return given_.node_backends.contains(node.name) || given_.operator_backends.contains(node.op) ||
           given_.operator_backends.contains(node.op.substr(0, node.op.find('.')));
  }

  void offer(const std::string& label, const Config& config) {
    bar_.show(done_++, expected_, label);
    tournament_.offer(label, config);
  }

  void try_orders() {
    Names everyone = usual_;
    for (const std::string& backend : candidates_) {
      if (!has(usual_, backend)) everyone.push_back(backend);
    }
    Names leaders = everyone;
    std::erase_if(leaders, [this](const std::string& name) { return is_last_resort(name); });
    expected_ += leaders.size() + 1;
    Config config = given_;
    config.cheapest = false;
    for (const std::string& backend : leaders) {
      // The reference takes any node, so nothing after it would be used.
      config.backends = preferring(backend, has(usual_, "reference") ? usual_ : everyone);
      offer(joined(config.backends), config);
    }
    config.backends = everyone;
    config.cheapest = true;
    offer("the cheapest by estimates", config);
  }

  void try_operators_on(const std::string& backend) {
    std::set<std::string> operators;
    for (const PlannedNode& node : tournament_.best()->plan.nodes) {
      if (node.backend != backend && !is_pinned(node)) operators.insert(node.op);
    }
    expected_ += operators.size();
    for (const std::string& op : operators) {
      Config config = tournament_.best()->config;
      config.operator_backends[op] = preferring(backend, config.backends);
      offer(fmt::format("+ {} on {}", op, backend), config);
    }
  }

  void try_ends_on(const std::string& backend) {
    constexpr size_t kParts = 4;
    const Tournament::Entrant start = *tournament_.best();
    const std::span<const PlannedNode> nodes = start.plan.nodes;
    if (nodes.size() < kParts) return;
    expected_ += 2 * (kParts - 1);
    for (size_t parts = 1; parts < kParts; ++parts) {
      const size_t count = nodes.size() * parts / kParts;
      for (const bool is_first : {true, false}) {
        Config config = start.config;
        for (const PlannedNode& node : is_first ? nodes.first(count) : nodes.last(count)) {
          if (is_pinned(node)) continue;
          config.node_backends[node.name] = preferring(backend, config.backends);
        }
        offer(fmt::format("+ the {} {} on {}", is_first ? "first" : "last", counted(count, "node"),
                          backend),
              config);
      }
    }
  }

  Config given_;
  Names candidates_;
  Names usual_;  // those that Tenon takes by default
  Tournament tournament_;
  ProgressBar bar_;
  size_t done_ = 0;
  size_t expected_ = 0;
};

}  // namespace

void print_text(const Tuning& tuning) {
  Table table("rrll");
  table.add({"ms", "of the best", "", "backends"});
  for (const Attempt& attempt : tuning.attempts) {
    if (!attempt.failure.empty()) {
      table.add({"", "", "failed",
                 attempt.label + ": " + attempt.failure.substr(0, attempt.failure.find('\n'))});
      continue;
    }
    table.add({fmt::format("{:.4f}", attempt.ms),
               attempt.best_ms > 0 ? fmt::format("{:.2f}", attempt.ms / attempt.best_ms) : "",
               attempt.won ? "leads" : "", attempt.label});
  }
  table.print();
  fmt::print("\nThe last to lead is in {}; use it with --config.\n", printable(tuning.file));
}

void tune(const Options& options) {
  fs::path file = options.written_config;
  if (file.empty()) {
    file = fs::path(options.model).filename().replace_extension(".toml");
    if (fs::exists(file)) {
      throw Error(fmt::format("'{}' exists; to replace it, name it with --write", file.string()));
    }
  }
  Tuning tuning{.file = file};
  {
    Search search(options, warning_once(make_config(options)), Model::load(options.model));
    const Tournament& tournament = search.run();
    tuning.attempts = tournament.attempts();
    write_file(file, {"# Written by `tenon tune`, for one model on one machine.\n",
                      to_toml(tournament.best()->config, file.parent_path())});
  }
  report(tuning, options.json);
}

}  // namespace tenon::cli
