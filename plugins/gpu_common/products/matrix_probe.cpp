#include "plugins/gpu_common/products/matrix_probe.hpp"

#include "plugins/gpu_common/schedule.hpp"

namespace tenon::gpu {
namespace {

constexpr int kThreads = 32;
constexpr int kGiven = 12;  // elements for each thread

using Left = std::array<std::array<int, 16>, 16>;
using Sums = std::array<std::array<float, 8>, 16>;

struct Cell {
  int row;
  int column;
};

// Of element i of a thread's part of A or of the sums.
Cell cell_of(int thread, int i) {
  return {thread / 4 + i / 2 % 2 * 8, thread % 4 * 2 + i % 2 + i / 4 * 8};
}

// `a` times the matrix in which each element is the number of its own place among the threads.
Sums times_places(const Context& context, const Left& a) {
  Launch launch("matrix_probe", kThreads);
  attach_matrices(launch, context, kThreads);
  launch.reads("elements", View::dense(0, Storage::kFloat, {kThreads, kGiven}));
  launch.writes("sums", View::dense(1, Storage::kFloat, {kThreads, 4}));
  launch.set_groups(1);
  const Pipeline pipeline{
      .blocks = {{Role::kInput, block_bytes(kThreads * kGiven, Storage::kFloat)},
                 {Role::kOutput, sizeof(Sums)}},
      .steps = {Step::of(std::move(launch))}};
  const Schedule schedule(context, pipeline, std::vector<size_t>(1));
  const Schedule::Bound bound = schedule.bind(&schedule, false);

  auto* given = reinterpret_cast<float*>(bound.input->host());
  for (int thread = 0; thread < kThreads; ++thread) {
    for (int i = 0; i < 8; ++i) {
      *given++ = static_cast<float>(a[cell_of(thread, i).row][cell_of(thread, i).column]);
    }
    for (int i = 0; i < 4; ++i) *given++ = static_cast<float>(thread * 4 + i);
  }
  bound.recording->run();
  const auto* taken = reinterpret_cast<const float*>(bound.output->host());
  Sums sums{};
  for (int i = 0; i < kThreads * 4; ++i) {
    sums[cell_of(i / 4, i % 4).row][cell_of(i / 4, i % 4).column] = taken[i];
  }
  return sums;
}

}  // namespace

std::optional<MatrixOrder> probe_matrices(const Context& context) {
  const Options::Matrices wanted = context.options.matrices;
  if (wanted == Options::Matrices::kOff ||
      (wanted == Options::Matrices::kAuto && !context.traits().cooperative_matrices)) {
    return std::nullopt;
  }
  Left identity{};
  Left scrambled{};
  for (int row = 0; row < 16; ++row) {
    identity[row][row] = 1;
    for (int k = 0; k < 16; ++k) scrambled[row][k] = (row * 16 + k) * (row * 16 + k) % 509;
  }
  const Sums places = times_places(context, identity);
  const Sums sums = times_places(context, scrambled);

  MatrixOrder order{};
  bool agrees = true;
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      float sum = 0;
      for (int k = 0; k < 16; ++k) sum += static_cast<float>(scrambled[row][k]) * places[k][column];
      const float place = places[row][column];
      agrees = agrees && sum == sums[row][column] && place >= 0 && place < kThreads * 4;
      if (agrees) order[row][column] = static_cast<uint8_t>(place);
    }
  }
  if (agrees) return order;
  context.log(TENON_LOG_INFO, "the device orders its cooperative matrices in an unknown way");
  return std::nullopt;
}

int64_t attach_matrices(Launch& launch, const Context& context, int threads) {
  if (context.options.matrices != Options::Matrices::kEmulated) {
    launch.use_cooperative_matrices();
    return 0;
  }
  launch.shared("int4", "exchange", 2 * threads);
  launch.include("emulated_matrices");
  return 2 * threads;
}

}  // namespace tenon::gpu
