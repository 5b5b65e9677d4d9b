#include "core/runtime/worker_pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "core/runtime/processor.hpp"

namespace tenon {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than a host's work between back-to-back runs, and a small part of a video frame.
constexpr std::chrono::microseconds kPollingTime{500};

// Polls for some microseconds, then offers the CPU to other threads and gives up.
template <class Condition>
bool poll_briefly(const Condition& holds) {
  constexpr int kPolls = 1024;
  for (int i = 0; i < kPolls; ++i) {
    if (holds()) return true;
    processor::pause();
  }
  sched_yield();
  return false;
}

struct Post {
  Job job = nullptr;
  void* data = nullptr;
  int32_t index = 0;
  processor::FloatMode float_mode = 0;
};

// Aligned to a pair of cache lines, which processors prefetch together.
class alignas(128) Worker {
 public:
  // These two leave the worker reserved for the caller, if they succeed.
  bool reserve() { return advance(kFree, kReserved); }
  bool start(const Cpus& cpus) {
    sem_init(&alarm_, 0, 0);
    state_ = kReserved;
    // The host's signals are not for us, but a fault in a plugin must still reach its handlers.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int kept : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, kept);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, serve, this) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (!started) return false;
    pthread_setaffinity_np(thread, sizeof cpus.mask, cpus.mask.data());
    pthread_detach(thread);
    return true;
  }

  // `next` chains the workers of one caller.
  void post(const Post& post, Worker* next) {
    post_ = post;
    next_ = next;
    state_ = kPosted;
    if (asleep_ && asleep_.exchange(false)) sem_post(&alarm_);
  }
  Worker* next() const { return next_; }

  // Takes the post back or waits for its end, and frees the worker.
  void finish() {
    if (advance(kPosted, kFree)) return;
    while (!poll_briefly([this] { return state_ == kDone; })) {
    }
    state_.store(kFree, std::memory_order_release);
  }

  void forget_thread() {
    state_ = kNoThread;
    asleep_ = false;
  }

 private:
  enum State : uint8_t { kNoThread, kFree, kReserved, kPosted, kRunning, kDone };

  bool advance(State from, State to) { return state_.compare_exchange_strong(from, to); }

  [[noreturn]] static void* serve(void* worker) {
    pthread_setname_np(pthread_self(), "tenon-worker");
    auto& self = *static_cast<Worker*>(worker);
    for (;;) {
      self.await_post();
      if (!self.advance(kPosted, kRunning)) continue;
      processor::set_float_mode(self.post_.float_mode);
      self.post_.job(self.post_.data, self.post_.index);
      self.state_.store(kDone, std::memory_order_release);
    }
  }

  // May return with no post: one that came too late is a sign of more, and so worth polling for.
  void await_post() {
    const auto posted = [this] { return state_ == kPosted; };
    const Clock::time_point deadline = Clock::now() + kPollingTime;
    while (Clock::now() < deadline) {
      if (poll_briefly(posted)) return;
    }
    asleep_ = true;
    if (!posted()) sem_wait(&alarm_);
    asleep_ = false;
  }

  std::atomic<State> state_ = kNoThread;
  std::atomic<bool> asleep_ = false;
  Post post_;
  Worker* next_ = nullptr;
  sem_t alarm_{};
};

// Holds no lock and is never destroyed, so fork() and exit() are safe at any moment.
class Pool {
 public:
  int size() const { return size_; }
  Worker& operator[](int i) { return workers_[i]; }

  // A new worker, reserved; or null at the limit, or if the system has no thread to give.
  Worker* grow(const Cpus& cpus) {
    const int limit = std::min(cpus.count, kMaxThreads) - 1;
    int index = size_;
    do {
      if (index >= limit) return nullptr;
    } while (!size_.compare_exchange_weak(index, index + 1));
    return workers_[index].start(cpus) ? &workers_[index] : nullptr;
  }

  void forget_threads() {
    for (int i = 0; i < size_; ++i) workers_[i].forget_thread();
    size_ = 0;
  }

 private:
  std::atomic<int> size_ = 0;
  std::array<Worker, kMaxThreads> workers_;
};

constinit Pool pool;

// The child of a fork() has none of its parent's threads.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { pool.forget_threads(); });

}  // namespace

void run_workers(int count, const Cpus& cpus, Job job, void* data) {
  Post post{job, data, 1, processor::float_mode()};
  Worker* helpers = nullptr;
  const auto enlist = [&](Worker& worker) {
    worker.post(post, helpers);
    helpers = &worker;
    ++post.index;
  };
  // Always in one order, so that a thread keeps its index, and its cache, from run to run.
  for (int i = 0; i < pool.size() && post.index < count; ++i) {
    if (pool[i].reserve()) enlist(pool[i]);
  }
  while (post.index < count) {
    Worker* started = pool.grow(cpus);
    if (started == nullptr) break;
    enlist(*started);
  }

  job(data, 0);

  while (helpers != nullptr) {
    Worker* next = helpers->next();
    helpers->finish();
    helpers = next;
  }
}

}  // namespace tenon
