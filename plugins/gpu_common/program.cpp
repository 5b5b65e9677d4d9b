#include "plugins/gpu_common/program.hpp"

#include <bit>
#include <chrono>
#include <numeric>

#include "plugins/gpu_common/elements.hpp"
#include "plugins/gpu_common/parallel.hpp"

namespace tenon::gpu {
namespace {

// One core takes longer to copy an image than a GPU takes for several layers.
template <class Convert>
void in_parts(const TenonHost& host, const Tensor& tensor, const Convert& convert) {
  constexpr int64_t kPart = 8192;
  constexpr int64_t kPartsForEachWorker = 3;
  constexpr int64_t kMostWorkers = 8;
  const int64_t count = tensor.count();
  const int64_t parts = divide_up(count, kPart);
  parallel_for(host, parts, std::min(kMostWorkers, parts / kPartsForEachWorker),
               [&](int64_t i) { convert(Stretch{i * kPart, std::min(count, (i + 1) * kPart)}); });
}

}  // namespace

std::unique_ptr<Instance> Program::setup(std::byte* scratch) const {
  return std::make_unique<Instance>(*this, scratch);
}

void Instance::run(const TenonRun& run) {
  const Pipeline& pipeline = program_.pipeline_;
  const auto floats = [&](const Buffer& buffer, int32_t block) {
    return reinterpret_cast<float*>(buffer.host() + program_.schedule_.offset(block));
  };
  for (size_t i = 0; i < pipeline.inputs.size(); ++i) {
    const Edge& edge = pipeline.inputs[i];
    in_parts(program_.host_, edge.tensor, [&](Stretch part) {
      widen(edge.tensor, part, plugin::host_bytes(run.inputs[i]),
            floats(*bound_.input, edge.block));
    });
  }
  if (run.record_span != nullptr) {
    run_profiled(run);
  } else {
    bound_.recording->run();
  }
  for (const Verdict& verdict : pipeline.verdicts) {
    if (std::bit_cast<int32_t>(*floats(*bound_.output, verdict.block)) != 0) {
      throw std::runtime_error(verdict.failure);
    }
  }
  for (size_t i = 0; i < pipeline.outputs.size(); ++i) {
    const Edge& edge = pipeline.outputs[i];
    in_parts(program_.host_, edge.tensor, [&](Stretch part) {
      narrow(edge.tensor, part, floats(*bound_.output, edge.block),
             plugin::host_bytes(run.outputs[i]));
    });
  }
}

// The device's clock gives only lengths, so the spans are laid end to end, up to the run's end.
void Instance::run_profiled(const TenonRun& run) {
  if (!timed_.recording) timed_ = program_.schedule_.bind(scratch_, true);
  timed_.recording->run();
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  const std::vector<double> seconds = timed_.recording->seconds();
  const auto nanoseconds = [](double time) { return static_cast<int64_t>(time * 1e9); };
  int64_t begin = now.count() - nanoseconds(std::reduce(seconds.begin(), seconds.end()));

  const Pipeline& pipeline = program_.pipeline_;
  std::vector<bool> counted(pipeline.steps.size());
  for (size_t i = 0; i < seconds.size(); ++i) {
    const Schedule::Entry& entry = program_.schedule_.entries()[i];
    const Step& step = pipeline.steps[entry.step];
    const std::string name = step.methods[program_.choices_[entry.step]].name + " " + step.name;
    TenonSpan span{sizeof span, 0, name.c_str(), begin, begin + nanoseconds(seconds[i])};
    if (!counted[entry.step]) span.multiply_accumulates = step.multiply_accumulates;
    counted[entry.step] = true;
    for (const Range& range : entry.dispatch.ranges) {
      span.bytes_moved += static_cast<int64_t>(range.bytes);
    }
    run.record_span(run.recorder, &span);
    begin = span.end_ns;
  }
}

}  // namespace tenon::gpu
