#include "plugins/gpu_common/operators/team.hpp"

#include <algorithm>
#include <bit>

#include "plugins/gpu_common/context.hpp"

namespace tenon::gpu {
namespace {

constexpr int kThreads = 256;
// What keeps one compute unit of a GPU busy.
constexpr int64_t kThreadsPerUnit = 512;
// The threads whose reads fill one memory transaction.
constexpr int64_t kCoalesced = 8;

int64_t power_above(int64_t value) { return std::bit_ceil(static_cast<uint64_t>(value)); }
int exponent_of(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

}  // namespace

void attach_combining(Launch& launch, TenonReduceKind kind) {
  launch.include("combine");
  launch.append(kind == TENON_REDUCE_MAX       ? "#define KIND GREATEST\n"
                : kind == TENON_REDUCE_MIN     ? "#define KIND LEAST\n"
                : kind == TENON_REDUCE_PRODUCT ? "#define KIND PRODUCT\n"
                                               : "#define KIND SUM\n");
}

Team::Team(const Lowering& lowering, int64_t items, int64_t steps, int64_t neighbours)
    : items_(items) {
  const DeviceTraits& traits = lowering.context.traits();
  threads_ = traits.max_threads >= kThreads ? kThreads : Launch::kDefaultThreads;
  const int64_t wanted_threads = traits.compute_units * kThreadsPerUnit;
  const int64_t needed = power_above(divide_up(steps, kMaxSteps));
  spacing_ =
      std::min({power_above(neighbours), kCoalesced, std::max<int64_t>(threads_ / needed, 1)});

  int64_t members = divide_up(wanted_threads, items);
  if (!traits.software) members = std::max(members, kCoalesced / spacing_);
  members = std::max(std::min(members, divide_up(steps, 4)), needed);
  size_ = std::min(power_above(members), threads_ / spacing_);
  leaves_room_ = items * size_ < wanted_threads;
}

Launch Team::launch(std::string_view kernel, TenonReduceKind kind) const {
  Launch launch(kernel, threads_);
  launch.integer("items", items_);
  launch.set_groups(divide_up(items_ * size_, threads_));
  launch.integer("team_shift", exponent_of(size_));
  launch.integer("spacing_shift", exponent_of(spacing_));
  launch.shared("float4", "partials", threads_);
  launch.shared("float4", "subtotals", threads_);
  attach_combining(launch, kind);
  launch.include("team");
  return launch;
}

}  // namespace tenon::gpu
