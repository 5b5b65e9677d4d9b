// Keeps the fastest of the configs that it is offered for one model.
#pragma once

#include <optional>
#include <set>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/report.hpp"

namespace tenon::cli {

class Tournament {
 public:
  struct Entrant {
    Config config;
    Session session;
    Plan plan;
  };

  // The results of `trusted` are taken as right.
  Tournament(const Options& options, Model model, const Config& trusted);

  // Times it in turns with the best so far, so that a busy spell slows both. It must be right, and
  // clearly faster, to win. One that gives every node the backend that an earlier one did is passed
  // over.
  void offer(const std::string& label, const Config& config);

  // Empty while none has run.
  const std::optional<Entrant>& best() const { return best_; }
  const std::vector<Attempt>& attempts() const { return attempts_; }

 private:
  void check_results(const Runtime& runtime, const Session& session) const;
  void time_turn(const Session& session, std::vector<double>& times) const;
  Attempt race(const std::string& label, const Session& challenger) const;

  const Options* options_;
  Model model_;
  Runtime trusted_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
  std::set<std::map<int, std::string>> assignments_;
  std::optional<Entrant> best_;
  std::vector<Attempt> attempts_;
};

}  // namespace tenon::cli
