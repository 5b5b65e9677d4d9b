#include "frontends/cli/tournament.hpp"

#include "frontends/cli/agreement.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/timing.hpp"

namespace tenon::cli {
namespace {

constexpr int kFewestTurns = 3;
constexpr double kTurnMs = 10;
// As shares of the best's time.
constexpr double kClearWin = 0.95;
constexpr double kHopeless = 3;

}  // namespace

Tournament::Tournament(const Options& options, Model model, const Config& trusted)
    : options_(&options), model_(std::move(model)), trusted_(trusted) {
  const Session session(trusted_, model_, {.outputs = options.outputs});
  inputs_ = Inputs(session, options).given_or_made_up();
  expected_ = session.run({inputs_.begin(), inputs_.end()}, options.signature);
}

void Tournament::offer(const std::string& label, const Config& config) {
  try {
    const Runtime runtime(config);
    const Session session(runtime, model_, {.outputs = options_->outputs});
    std::vector<Shape> shapes;
    std::ranges::transform(inputs_, std::back_inserter(shapes), &Tensor::shape);
    Entrant challenger{config, session, session.prepare(shapes, options_->signature)};
    std::map<int, std::string> assignment;
    for (const PlannedNode& node : challenger.plan.nodes) assignment[node.id] = node.backend;
    // The later stages of a plan may still differ.
    if (challenger.plan.complete && !assignments_.insert(assignment).second) return;
    check_results(runtime, session);
    if (attempts_.emplace_back(race(label, session)).won) best_ = std::move(challenger);
  } catch (const Error& error) {
    attempts_.push_back({.label = label, .failure = error.what()});
  }
}

// On the session's first run, because a model may have state.
void Tournament::check_results(const Runtime& runtime, const Session& session) const {
  const std::vector<Tensor> got =
      session.run({inputs_.begin(), inputs_.end()}, options_->signature);
  Parting parting;
  if (Agreement(*options_, runtime, trusted_).holds(got, expected_, parting)) return;
  throw Error("its results differ: " + parting.deviation);
}

void Tournament::time_turn(const Session& session, std::vector<double>& times) const {
  const std::vector<TensorView> inputs(inputs_.begin(), inputs_.end());
  std::vector<Tensor> outputs;
  session.run(inputs, outputs, options_->signature);
  const auto start = Clock::now();
  do {
    const auto begin = Clock::now();
    session.run(inputs, outputs, options_->signature);
    times.push_back(ms_since(begin));
  } while (ms_since(start) < kTurnMs);
}

Attempt Tournament::race(const std::string& label, const Session& challenger) const {
  Attempt attempt{label};
  std::vector<double> times;
  std::vector<double> best_times;
  const auto start = Clock::now();
  for (int turn = 0; turn < kFewestTurns || ms_since(start) < options_->seconds_each * 1000;
       ++turn) {
    time_turn(challenger, times);
    if (!best_) continue;
    time_turn(best_->session, best_times);
    if (std::ranges::min(times) > kHopeless * quantile(best_times, 0.5)) break;
  }
  attempt.ms = quantile(times, 0.5);
  if (best_) attempt.best_ms = quantile(best_times, 0.5);
  attempt.won = !best_ || attempt.ms < kClearWin * attempt.best_ms;
  return attempt;
}

}  // namespace tenon::cli
