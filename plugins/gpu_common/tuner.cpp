#include "plugins/gpu_common/tuner.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fmt/core.h>

#include "plugins/gpu_common/schedule.hpp"

namespace tenon::gpu {

std::string_view kernel_text_digest();  // made by tenon_embed()

namespace {

using Clock = std::chrono::steady_clock;

// A short tuning tries this many methods of each step, and stops early on a slow model.
constexpr size_t kShortList = 6;
constexpr std::chrono::seconds kShortTime{2};
constexpr int kRuns = 7;

// The first of a step's methods whose name matches, or else its likeliest.
template <class Matches>
size_t find_method(const Step& step, const Matches& matches) {
  const auto found = std::ranges::find_if(step.methods, matches, &Method::name);
  return found == step.methods.end() ? 0 : found - step.methods.begin();
}

struct Mean {
  double total = 0;
  int count = 0;

  double value() const { return total / count; }
};

// Each step's median time. `bound` keeps the buffers from one call to the next.
std::vector<double> time_steps(const Schedule& schedule, const Pipeline& pipeline,
                               Schedule::Bound& bound) {
  bound.recording = nullptr;
  bound = schedule.bind(&bound, true);
  for (const Edge& edge : pipeline.inputs) {
    std::memset(bound.input->host() + schedule.offset(edge.block), 0,
                pipeline.blocks[edge.block].bytes);
  }
  std::vector<std::array<double, kRuns>> samples(pipeline.steps.size());
  for (int run = 0; run < kRuns; ++run) {
    bound.recording->run();
    const std::vector<double> seconds = bound.recording->seconds();
    for (size_t i = 0; i < seconds.size(); ++i)
      samples[schedule.entries()[i].step][run] += seconds[i];
  }
  std::vector<double> medians;
  for (auto& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[kRuns / 2]);
  }
  return medians;
}

}  // namespace

Tuner::Tuner(const Context& context)
    : context_(context),
      tuning_(context.options.tuning.value_or(
          context.traits().software ? Options::Tuning::kOff : Options::Tuning::kShort)) {}

std::vector<size_t> Tuner::choose(const Pipeline& pipeline) {
  const std::string& forced = context_.options.method;
  std::vector<size_t> choices(pipeline.steps.size());
  if (!forced.empty()) {
    std::ranges::transform(pipeline.steps, choices.begin(), [&](const Step& step) {
      return find_method(
          step, [&](const std::string& name) { return name.find(forced) != std::string::npos; });
    });
    return choices;
  }
  if (tuning_ == Options::Tuning::kOff) return choices;

  const std::scoped_lock lock(mutex_);
  std::vector<size_t> unknown;
  for (size_t index = 0; index < choices.size(); ++index) {
    const Step& step = pipeline.steps[index];
    if (step.methods.size() > 1 && !recall(step.problem)) unknown.push_back(index);
  }
  if (!unknown.empty()) tune(pipeline, unknown);
  return chosen_methods(pipeline);
}

std::vector<size_t> Tuner::chosen_methods(const Pipeline& pipeline) const {
  std::vector<size_t> choices(pipeline.steps.size());
  std::ranges::transform(pipeline.steps, choices.begin(), [&](const Step& step) -> size_t {
    const auto chosen = chosen_.find(step.problem);
    if (chosen == chosen_.end()) return 0;
    return find_method(step, [&](const std::string& name) { return name == chosen->second; });
  });
  return choices;
}

// Round n gives each of `steps` its nth method.
void Tuner::tune(const Pipeline& pipeline, const std::vector<size_t>& steps) {
  const bool is_short = tuning_ == Options::Tuning::kShort;
  size_t rounds = 0;
  std::vector<Launch> launches;
  for (const size_t step : steps) {
    const std::vector<Method>& methods = pipeline.steps[step].methods;
    const size_t count = is_short ? std::min(kShortList, methods.size()) : methods.size();
    rounds = std::max(rounds, count);
    for (size_t i = 0; i < count; ++i) {
      std::ranges::move(methods[i].launches(), std::back_inserter(launches));
    }
  }
  context_.kernels.get(context_.host, launches);  // all at once, which keeps every worker busy

  std::map<std::string, std::map<std::string, Mean>> times;  // by problem and method
  std::vector<size_t> choices = chosen_methods(pipeline);
  Schedule::Bound bound;
  const Clock::time_point deadline = Clock::now() + kShortTime;
  for (size_t round = 0; round < rounds; ++round) {
    if (is_short && round > 0 && Clock::now() > deadline) break;
    for (const size_t step : steps) {
      choices[step] = round < pipeline.steps[step].methods.size() ? round : 0;
    }
    const std::vector<double> seconds = time_steps({context_, pipeline, choices}, pipeline, bound);
    for (const size_t index : steps) {
      const Step& step = pipeline.steps[index];
      const std::string& method = step.methods[choices[index]].name;
      Mean& mean = times[step.problem][method];
      mean = {mean.total + seconds[index], mean.count + 1};
      context_.log(TENON_LOG_DEBUG, fmt::format("{}: {} takes {:.2f} us", step.problem, method,
                                                seconds[index] * 1e6));
    }
  }
  for (const auto& [problem, means] : times) {
    const auto best =
        std::ranges::min_element(means, {}, [](const auto& entry) { return entry.second.value(); });
    chosen_[problem] = best->first;
    plugin::DiskCache(context_.host).store(key_of(problem), std::as_bytes(std::span(best->first)));
  }
}

std::string Tuner::key_of(const std::string& problem) const {
  return fmt::format("tuning {} {}\n{}\n{}", static_cast<int>(tuning_), kernel_text_digest(),
                     context_.traits().identity, problem);
}

bool Tuner::recall(const std::string& problem) {
  if (chosen_.contains(problem)) return true;
  const auto stored = plugin::DiskCache(context_.host).load(key_of(problem));
  if (stored)
    chosen_[problem].assign(reinterpret_cast<const char*>(stored->data()), stored->size());
  return stored.has_value();
}

}  // namespace tenon::gpu
