// The worker pool, the default thread count, and sessions on several threads.
#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <latch>
#include <sched.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "core/runtime/cpu_limits.hpp"
#include "core/runtime/processor.hpp"
#include "core/runtime/worker_pool.hpp"
#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

using Threads = Mocked;
using Work = std::function<void(int32_t worker)>;

// The pool is told of this many CPUs, so that it has workers on any machine.
constexpr int kCpus = 4;

void call_work(void* work, int32_t worker) { (*static_cast<Work*>(work))(worker); }

void run_on_pool(int count, Work work) {
  run_workers(count, {allowed_cpus().mask, kCpus}, call_work, &work);
}

void on_threads(int count, const Work& work) {
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) threads[i] = std::jthread(work, i);
}

// The scheduler's state letter for each worker thread of this process.
std::string worker_states() {
  std::string states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id;
    std::string name;
    std::string state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (name == "(tenon-worker)") states += state;
  }
  return states;
}

// Returns only if every worker joins in, which a real job may not count on.
void meet(int count, const Work& work) {
  std::latch all(count);
  run_on_pool(count, [&](int32_t worker) {
    work(worker);
    all.arrive_and_wait();
  });
}

TEST(Workers, EachHasItsOwnIndexAndTheCallersFloatMode) {
  const processor::FlushedDenormals flushed;
  std::array<bool, kCpus> is_flushed{};
  meet(kCpus, [&](int32_t worker) {
    const volatile float tiny = 1e-40F;
    is_flushed.at(worker) = std::bit_cast<uint32_t>(tiny * 2) == 0;
  });
  EXPECT_THAT(is_flushed, testing::Each(true));
}

TEST(Workers, SleepWhenIdleAndWakeAgain) {
  for (int round = 0; round < 2; ++round) {
    meet(kCpus, [](int32_t) {});
    for (int wait = 0; wait < 2000 && worker_states().find('R') != std::string::npos; ++wait) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    EXPECT_THAT(worker_states(), testing::MatchesRegex("SSS+"));
  }
}

TEST(Workers, ManyCallersShareABoundedNumber) {
  meet(kCpus, [](int32_t) {});
  const size_t workers = worker_states().size();
  on_threads(5, [](int32_t) {
    for (int run = 0; run < 500; ++run) {
      std::array<int, 64> done{};
      std::atomic<size_t> next = 0;
      run_on_pool(16, [&](int32_t) {
        for (size_t task = next++; task < done.size(); task = next++) ++done[task];
      });
      ASSERT_EQ(std::ranges::count(done, 1), done.size());
    }
  });
  EXPECT_EQ(worker_states().size(), workers);
}

TEST(Workers, ACallerNeverWaitsForBusyOnes) {
  meet(kCpus, [](int32_t worker) {
    if (worker != 0) return;
    std::vector<int32_t> ran;
    run_on_pool(kCpus, [&](int32_t inner) { ran.push_back(inner); });
    EXPECT_THAT(ran, ElementsAre(0));
  });
}

TEST_F(Threads, ASessionAndThePoolWorkAfterFork) {
  Work nothing = [](int32_t) {};
  hooks.run = [&](const TenonRun&) {
    hooks.host->run_workers(hooks.host->context, 2, call_work, &nothing);
  };
  const Session session(Runtime(config({"mock"}, 2)), negation());
  run_floats(session, {1});
  meet(kCpus, nothing);

  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(kCpus, nothing);
    _exit(run_floats(session, {1, 2}) == Floats{-1, -2} ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(Threads, RunsWithoutStateAreParallel) {
  std::latch all_running(3);
  hooks.run = [&](const TenonRun&) { all_running.arrive_and_wait(); };
  const Session session(runtime(), negation());
  on_threads(
      3, [&](int32_t i) { EXPECT_THAT(run_floats(session, {1.F + i}), ElementsAre(-1.F - i)); });
  EXPECT_EQ(hooks.programs_created, 1);
}

TEST_F(Threads, RunsWithStateTakeTurns) {
  hooks.run = [](const TenonRun&) { std::this_thread::yield(); };
  const Session session(runtime(), accumulator());
  on_threads(4, [&](int32_t) {
    for (int run = 0; run < 100; ++run) run_floats(session, {1});
  });
  EXPECT_THAT(run_floats(session, {0}), ElementsAre(400));
}

TEST_F(Threads, StagesArePlannedEvictedAndReleasedUnderConcurrentRuns) {
  const Session session(runtime(), prefix());
  on_threads(4, [&](int32_t thread) {
    for (int64_t count = 1; count < 300; ++count) {
      const auto y = session.run({tensor_of(Floats(300 + thread, 1)), scalar_of(count)});
      ASSERT_EQ(values_of(y[0]), Floats(count, -2));
      if (thread == 0 && count % 100 == 0) session.release_memory();
    }
  });
}

TEST(DefaultThreads, FollowAffinity) {
  on_threads(1, [](int32_t) {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(Runtime().threads(), 1);
  });
}

TEST(DefaultThreads, FollowTheTightestVersion2Quota) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pod/cpu.max", "200000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2);
  EXPECT_EQ(default_thread_count(root.path()), std::min(2, allowed_cpus().count));
  root.write("sys/fs/cgroup/pod/app/cpu.max", "50000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
  EXPECT_EQ(default_thread_count(root.path()), 1);
}

TEST(DefaultThreads, FollowAVersion1QuotaAtAContainersMountPoint) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/4f2a\n0::/\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(cpu_quota(root.path()), 1.5);
}

TEST(DefaultThreads, LeaveOutLittleCores) {
  const TemporaryFolder root;
  const Cpus cpus = allowed_cpus();
  const auto rate_all_but_one = [&](const char* capacity) {
    for (int cpu = 0, seen = 0; seen < cpus.count; ++cpu) {
      if (!CPU_ISSET_S(cpu, sizeof cpus.mask, cpus.mask.data())) continue;
      root.write("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cpu_capacity",
                 ++seen == cpus.count ? "1024\n" : capacity);
    }
  };
  rate_all_but_one("397\n");
  EXPECT_EQ(default_thread_count(root.path()), 1);
  rate_all_but_one("870\n");
  EXPECT_EQ(default_thread_count(root.path()), cpus.count);
}

TEST(DefaultThreads, NeedNeitherProcNorSys) {
  EXPECT_EQ(default_thread_count(TemporaryFolder().path()), allowed_cpus().count);
}

}  // namespace
}  // namespace tenon::test
