#include "plugins/gpu_common/tuner.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fmt/core.h>
#include <utility>

#include "plugins/gpu_common/schedule.hpp"

namespace tenon::gpu {

std::string_view kernel_text_digest();  // made by tenon_embed()

namespace {

using Clock = std::chrono::steady_clock;

// A short tuning tries this many methods of each step, and stops early on a slow model.
constexpr size_t kShortList = 5;
constexpr std::chrono::seconds kShortTime{2};
constexpr int kRuns = 7;

template <class Matches>
std::optional<size_t> find_method(const Step& step, const Matches& matches) {
  const auto found = std::ranges::find_if(step.methods, matches, &Method::name);
  if (found == step.methods.end()) return std::nullopt;
  return found - step.methods.begin();
}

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

std::vector<size_t> Tuner::choose(const Pipeline& pipeline) {
  const Options& options = context_.options;
  std::vector<size_t> choices(pipeline.steps.size());
  if (!options.method.empty()) {
    const auto is_forced = [&](const std::string& name) {
      return name.find(options.method) != std::string::npos;
    };
    std::ranges::transform(pipeline.steps, choices.begin(), [&](const Step& step) {
      return find_method(step, is_forced).value_or(0);
    });
    return choices;
  }
  if (options.tuning == Options::Tuning::kOff || context_.traits().software) return choices;

  const std::scoped_lock lock(mutex_);
  std::vector<size_t> unknown;
  for (size_t step = 0; step < choices.size(); ++step) {
    if (pipeline.steps[step].methods.size() == 1) continue;
    if (const auto method = recall(pipeline.steps[step])) {
      choices[step] = *method;
    } else {
      unknown.push_back(step);
    }
  }
  if (!unknown.empty()) tune(pipeline, unknown, choices);
  return choices;
}

// Round n gives every step its nth method.
void Tuner::tune(const Pipeline& pipeline, const std::vector<size_t>& steps,
                 std::vector<size_t>& choices) {
  const bool is_short = context_.options.tuning == Options::Tuning::kShort;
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

  std::map<std::string, std::vector<double>> totals;  // problem -> each method's time
  Schedule::Bound bound;
  const Clock::time_point deadline = Clock::now() + kShortTime;
  for (size_t round = 0; round < rounds; ++round) {
    if (is_short && round > 0 && Clock::now() > deadline) break;
    for (const size_t step : steps) {
      choices[step] = round < pipeline.steps[step].methods.size() ? round : 0;
    }
    const std::vector<double> seconds = time_steps({context_, pipeline, choices}, pipeline, bound);
    for (const size_t index : steps) {
      if (choices[index] != round) continue;
      const Step& step = pipeline.steps[index];
      std::vector<double>& times = totals[step.problem];
      times.resize(round + 1);
      times[round] += seconds[index];
      context_.log(TENON_LOG_DEBUG, fmt::format("{}: {} takes {:.2f} us", step.problem,
                                                step.methods[round].name, seconds[index] * 1e6));
    }
  }
  for (const size_t index : steps) {
    const Step& step = pipeline.steps[index];
    const std::vector<double>& times = totals[step.problem];
    choices[index] = std::ranges::min_element(times) - times.begin();
    remember(step, choices[index]);
  }
}

std::string Tuner::key_of(const Step& step) const {
  return fmt::format("tuning {} {}\n{}\n{}", static_cast<int>(context_.options.tuning),
                     kernel_text_digest(), context_.traits().identity, step.problem);
}

std::optional<size_t> Tuner::recall(const Step& step) {
  auto chosen = chosen_.find(step.problem);
  if (chosen == chosen_.end()) {
    const auto stored = plugin::DiskCache(context_.host).load(key_of(step));
    if (!stored) return std::nullopt;
    const std::string name(reinterpret_cast<const char*>(stored->data()), stored->size());
    chosen = chosen_.emplace(step.problem, name).first;
  }
  return find_method(step, [&](const std::string& name) { return name == chosen->second; });
}

void Tuner::remember(const Step& step, size_t method) {
  const std::string& name = step.methods[method].name;
  if (std::exchange(chosen_[step.problem], name) == name) return;
  plugin::DiskCache(context_.host).store(key_of(step), std::as_bytes(std::span(name)));
}

}  // namespace tenon::gpu
