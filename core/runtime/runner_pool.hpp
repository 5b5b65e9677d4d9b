// Lends a session's runners to the threads that call it.
#pragma once

#include <list>
#include <mutex>

#include "core/runtime/runner.hpp"

namespace tenon {

// A model with state has a single runner, which holds that state, and callers take turns with it.
class RunnerPool {
 public:
  RunnerPool(Plans& plans, Site* initial_state) : plans_(&plans), initial_state_(initial_state) {}

  class Lease {
   public:
    explicit Lease(RunnerPool& pool) : pool_(&pool), lock_(pool.mutex_) {
      if (pool.idle_.empty()) pool.idle_.emplace_front(*pool.plans_, pool.initial_state_);
      held_.splice(held_.begin(), pool.idle_, pool.idle_.begin());
      if (pool.initial_state_ == nullptr) lock_.unlock();
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    // To the front, so that the runner whose memory is in cache goes out next.
    ~Lease() {
      if (!lock_) lock_.lock();
      pool_->idle_.splice(pool_->idle_.begin(), held_);
    }

    Runner* operator->() { return &held_.front(); }

   private:
    RunnerPool* pool_;
    std::unique_lock<std::mutex> lock_;
    std::list<Runner> held_;
  };

  void release_idle_memory() {
    const std::lock_guard lock(mutex_);
    for (Runner& runner : idle_) runner.release_memory();
  }

 private:
  Plans* plans_;
  Site* initial_state_;
  std::mutex mutex_;
  std::list<Runner> idle_;
};

}  // namespace tenon
