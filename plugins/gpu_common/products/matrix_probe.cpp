#include "plugins/gpu_common/products/matrix_probe.hpp"

#include <algorithm>

#include "plugins/gpu_common/schedule.hpp"

namespace tenon::gpu {
namespace {

int64_t attach_emulation(Launch& launch, int threads) {
  launch.shared("int4", "exchange", 2 * threads);
  launch.include("emulated_matrices");
  return 2 * threads;
}

bool passes_probe(const Context& context) {
  constexpr int kCount = Launch::kDefaultThreads * 4;
  Launch launch("matrix_probe");
  launch.use_cooperative_matrices();
  attach_emulation(launch, Launch::kDefaultThreads);
  launch.writes("errors", View::dense(0, Storage::kFloat, {kCount}));
  launch.set_groups(1);

  Pipeline pipeline;
  pipeline.blocks.push_back({Role::kOutput, block_bytes(kCount, Storage::kFloat)});
  pipeline.steps.push_back(Step::of(std::move(launch)));
  const Schedule schedule(context, pipeline, std::vector<size_t>(1));
  const Schedule::Bound bound = schedule.bind(&schedule, false);
  bound.recording->run();
  const auto* errors = reinterpret_cast<const float*>(bound.output->host());
  return std::count(errors, errors + kCount, 0.0F) == kCount;
}

}  // namespace

bool can_multiply_matrices(const Context& context) {
  if (context.options.matrices == Options::Matrices::kEmulated) return true;
  if (context.options.matrices == Options::Matrices::kOff ||
      !context.traits().cooperative_matrices) {
    return false;
  }
  if (passes_probe(context)) return true;
  context.log(TENON_LOG_INFO, "the device orders its cooperative matrices in an unknown way");
  return false;
}

int64_t attach_matrices(Launch& launch, const Context& context, int threads) {
  if (context.options.matrices == Options::Matrices::kEmulated) {
    return attach_emulation(launch, threads);
  }
  launch.use_cooperative_matrices();
  return 0;
}

}  // namespace tenon::gpu
