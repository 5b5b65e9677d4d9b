#include "frontends/conformance/check.hpp"

#include <algorithm>

#include "frontends/conformance/isolation.hpp"
#include "frontends/conformance/trial.hpp"
#include "frontends/conformance/watched_plugin.hpp"

namespace tenon::conformance {
namespace {

constexpr size_t kMostFailures = 25;
constexpr int kMostHangs = 2;

// What the child tells its parent: a message's first field, and then the others.
enum class News : char {
  kCall,        // the plugin's function that it is about to call
  kOpened,      // name, device
  kCustom,      // the name of one of its custom operators
  kCase,        // the next one begins
  kGraph,       // its description; the case is wanted
  kNode,        // operator, type, and a refusal if there is one
  kClaimed,     // it will run
  kUncompared,  //
  kFailed,      // reason
  kClosing,     // no case is left
};

// The child's side.
class Examiner {
 public:
  Examiner(const Check& check, Send send) : check_(&check), send_(std::move(send)) {}

  void examine(std::span<const Case> cases) const {
    reporting_failure([&] {
      const Contest contest = open();
      tell(News::kOpened, {contest.plugin.name, contest.plugin.device});
      for (const std::string& name : contest.plugin.custom_operators) tell(News::kCustom, {name});
      for (const Case& one : cases) {
        tell(News::kCase);
        reporting_failure([&] { examine(contest, one); });
        watched_plugin::pair_runs(false);
        watched_plugin::take_complaint();
      }
      tell(News::kClosing);
      tell(News::kCall, {"close()"});
    });
  }

 private:
  void tell(News news, Message fields = {}) const {
    fields.insert(fields.begin(), std::to_string(static_cast<int>(news)));
    send_(fields);
  }

  void reporting_failure(const std::function<void()>& body) const {
    try {
      body();
    } catch (const std::exception& error) {
      tell(News::kFailed, {error.what()});
    }
  }

  Contest open() const {
    const auto announce = [this](const char* call) { tell(News::kCall, {call}); };
    announce("loading");
    const Config& given = check_->config;
    Config config{.backends = {watched_plugin::load(check_->plugin, announce), "reference"},
                  .threads = given.threads,
                  .plugins = given.plugins,
                  .options = given.options,
                  .origins = given.origins,
                  .cache_dir = given.cache_dir,
                  .cache_bytes = given.cache_bytes,
                  .static_plugins = {watched_plugin::entry}};
    announce("open()");
    const Runtime runtime(config);
    return {Runtime({.backends = {"reference"}, .threads = 1}), runtime, runtime.chosen().front()};
  }

  void examine(const Contest& contest, const Case& one) const {
    const std::string& name = contest.plugin.name;
    Trial trial(contest, one);
    const Plan surveyed = trial.survey();
    if (!is_wanted(one, surveyed, check_->only)) return;
    tell(News::kGraph, {describe(surveyed)});
    const auto is_claimed = [&](const Plan& plan) {
      return std::ranges::count(plan.nodes, name, &PlannedNode::backend) != 0;
    };
    const Plan& plan = is_claimed(surveyed) ? trial.prepare() : surveyed;
    for (const PlannedNode& node : plan.nodes) {
      Message fields{node.op, describe(node.inputs[0].encoding)};
      if (node.backend != name) fields.push_back(node.refusals.at(name));
      tell(News::kNode, fields);
    }
    if (!is_claimed(plan)) return;
    tell(News::kClaimed);
    if (!trial.is_comparable()) tell(News::kUncompared);
    trial.run();
  }

  const Check* check_;
  Send send_;
};

// The parent's side.
class Recorder {
 public:
  Recorder(std::span<const Case> cases, std::function<void(size_t, size_t)> progress)
      : cases_(cases), progress_(std::move(progress)) {}

  std::span<const Case> remaining() const { return cases_.subspan(begun_); }

  // These two give whether to go on.
  bool receive(const Message& message) {
    switch (static_cast<News>(std::stoi(message[0]))) {
      case News::kCall: call_ = message[1]; break;
      case News::kOpened:
        verdict.plugin = message[1];
        verdict.device = message[2];
        break;
      case News::kCustom: verdict.custom_operators.insert(message[1]); break;
      case News::kCase:
        progress_(begun_, cases_.size());
        current_ = {cases_[begun_++].name()};
        break;
      case News::kGraph:
        ++verdict.cases;
        current_.graph = message[1];
        break;
      case News::kNode: count_node(message); break;
      case News::kClaimed: ++verdict.claimed; break;
      case News::kUncompared: ++verdict.uncompared; break;
      case News::kFailed: fail(message[1]); break;
      case News::kClosing:
        current_ = {};
        is_closing_ = true;
        break;
    }
    return !verdict.stopped_early;
  }

  bool receive(const Ending& ending) {
    const bool was_in_case = !current_.name.empty();
    const bool has_said_why = !was_in_case && !current_.reason.empty();
    if (ending.kind == Ending::Kind::kStopped || has_said_why) return false;
    if (ending.kind != Ending::Kind::kExited || !is_closing_) fail(ending.text + " in " + call_);
    if (ending.kind == Ending::Kind::kHung && ++hangs_ == kMostHangs) stop();
    current_ = {};
    return was_in_case && !remaining().empty() && !verdict.stopped_early;
  }

  Verdict verdict;

 private:
  void count_node(const Message& message) {
    Coverage& coverage = verdict.coverage[message[1]];
    ++coverage.offered;
    if (message.size() > 3) {
      coverage.refusals.try_emplace(message[2], message[3]);
    } else {
      ++coverage.claimed;
      coverage.claimed_types.insert(message[2]);
    }
  }

  void fail(const std::string& reason) {
    current_.reason = reason;
    verdict.failures.push_back(current_);
    if (verdict.failures.size() == kMostFailures) stop();
  }

  void stop() { verdict.stopped_early = !remaining().empty(); }

  std::span<const Case> cases_;
  std::function<void(size_t, size_t)> progress_;
  size_t begun_ = 0;
  Failure current_;
  std::string call_;
  bool is_closing_ = false;
  int hangs_ = 0;
};

}  // namespace

Verdict check_plugin(const Check& check, const std::function<void(size_t, size_t)>& progress) {
  std::vector<Case> cases;
  std::ranges::transform(check.cases, std::back_inserter(cases), Case::named);
  if (cases.empty()) cases = list_cases(check.effort, check.only);

  Recorder recorder(cases, progress);
  const auto work = [&](const Send& send) { Examiner(check, send).examine(recorder.remaining()); };
  const auto receive = [&](const Message& message) { return recorder.receive(message); };
  while (recorder.receive(isolate(work, receive, check.patience))) {
  }

  Verdict& verdict = recorder.verdict;
  if (verdict.failures.empty() && verdict.claimed == 0) {
    verdict.failures.push_back({.reason = verdict.cases == 0
                                              ? "no case has the operators that were asked for"
                                              : "the plugin claims nothing"});
  }
  return std::move(verdict);
}

}  // namespace tenon::conformance
