// A compiled partition, and one binding of it to scratch memory.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <vector>

#include "plugins/cpu_common/memory.hpp"

namespace tenon::cpu {

class Instance;

class Program {
 public:
  Program(const plugin::Graph& graph, const TenonHost& host, const Machine& machine,
          const Tuning& tuning);

  size_t scratch_bytes() const { return memory_.shared_bytes + workers_ * memory_.worker_bytes; }
  std::unique_ptr<Instance> setup(std::byte* scratch) const;

 private:
  friend class Instance;

  const TenonHost& host_;
  const Machine& machine_;
  Pipeline pipeline_;
  Schedule schedule_;
  MemoryPlan memory_;
  size_t workers_ = 1;
};

// Workers claim tasks, each its own band first, and wait only for tasks that are claimed. So any
// number of them finishes, and the caller alone is enough.
class Instance {
 public:
  Instance(const Program& program, Pointer scratch);

  void run(const TenonRun& run);

 private:
  // Twice the number of the last run in which a task was claimed, and 1 more once it has ended.
  // Processors fetch cache lines in pairs.
  struct alignas(2 * kLineBytes) Mark {
    std::atomic<uint64_t> value{0};
  };
  // A view of one of the caller's buffers, which may move from run to run.
  struct Binding {
    size_t view;
    const Buffer* buffer;
    size_t offset;
  };

  Pointer worker_memory(size_t worker) const;
  void work(size_t worker);
  void run_task(const Task& task, size_t worker);
  void record(const Strip& strip, const Task& task, size_t worker, int64_t begin_ns) const;
  void wait_for(std::span<const Mark> marks) const;

  const Program& program_;
  Pointer scratch_;
  std::vector<View> views_;         // for each worker, each stage's inputs and then its outputs
  std::vector<size_t> first_view_;  // of each stage, and then the count for one worker
  std::vector<Binding> bindings_;
  const TenonRun* run_ = nullptr;
  uint64_t run_number_ = 0;
  std::vector<Mark> marks_;  // for each task
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

}  // namespace tenon::cpu
