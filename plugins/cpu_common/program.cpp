#include "plugins/cpu_common/program.hpp"

#include <chrono>
#include <thread>

namespace tenon::cpu {
namespace {

// After this many turns of waiting, the worker that is waited for may need this core.
constexpr int kSpinsBeforeYield = 2000;

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Program::Program(const plugin::Graph& graph, const TenonHost& host, const Machine& machine,
                 const Tuning& tuning)
    : host_(host), machine_(machine), pipeline_(Lowering::lower(graph, machine, tuning)) {
  const Dataflow flow(pipeline_);
  schedule_ = make_schedule(flow, machine, tuning, host.thread_count);
  memory_ = plan_memory(pipeline_, flow, schedule_);
  workers_ = schedule_.workers();
}

std::unique_ptr<Instance> Program::setup(std::byte* scratch) const {
  return std::make_unique<Instance>(*this, scratch);
}

Instance::Instance(const Program& program, Pointer scratch) : program_(program), scratch_(scratch) {
  for (size_t worker = 0; worker < program.workers_; ++worker) {
    const auto add_view = [&](const Map& map) {
      const Buffer& buffer = program.pipeline_.buffers[map.buffer];
      const int64_t ring = program.schedule_.ring_rows[map.buffer];
      View view{nullptr, map.row_stride(), map.pixel_stride,
                static_cast<uint32_t>(ring < map.rows ? ring : 0)};
      if (buffer.kind == Buffer::Kind::kInternal) {
        view.base = (ring > 0 ? worker_memory(worker) : scratch) +
                    program.memory_.offsets[map.buffer] + map.offset;
      } else if (buffer.kind == Buffer::Kind::kFixed) {
        view.base = const_cast<Pointer>(buffer.data) + map.offset;
      } else {
        bindings_.push_back({views_.size(), &buffer, map.offset});
      }
      views_.push_back(view);
    };
    for (const Stage& stage : program.pipeline_.stages) {
      if (worker == 0) first_view_.push_back(views_.size());
      for (const Stage::Input& input : stage.inputs) add_view(input.map);
      for (const Map& output : stage.outputs) add_view(output);
    }
    if (worker == 0) first_view_.push_back(views_.size());
  }
  size_t tasks = 0;
  for (const Group& group : program.schedule_.groups) tasks += group.tasks.size();
  if (program.workers_ > 1) marks_ = std::vector<Mark>(tasks);
}

Pointer Instance::worker_memory(size_t worker) const {
  return scratch_ + program_.memory_.shared_bytes + worker * program_.memory_.worker_bytes;
}

void Instance::run(const TenonRun& run) {
  run_ = &run;
  for (const Binding& binding : bindings_) {
    const TenonBuffer* buffers =
        binding.buffer->kind == Buffer::Kind::kInput ? run.inputs : run.outputs;
    views_[binding.view].base =
        plugin::host_bytes(buffers[binding.buffer->position]) + binding.offset;
  }
  if (program_.workers_ == 1) {
    for (const Group& group : program_.schedule_.groups) {
      for (const Task& task : group.tasks) run_task(task, 0);
    }
    return;
  }
  ++run_number_;

  const TenonHost& host = program_.host_;
  host.run_workers(
      host.context, static_cast<int32_t>(program_.workers_),
      [](void* self, int32_t worker) { static_cast<Instance*>(self)->work(worker); }, this);
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// A task's mark has a cache line to itself, and passing a line between cores can take a quarter of
// a microsecond. So a worker asks for its next mark ahead, and looks at another's only to wait for
// it.
void Instance::work(size_t worker) {
  const uint64_t claimed = 2 * run_number_;
  std::span<Mark> previous;
  Mark* next = marks_.data();
  for (const Group& group : program_.schedule_.groups) {
    const size_t count = group.tasks.size();
    const std::span<Mark> marks(std::exchange(next, next + count), count);
    // The caller is always there, and has the data that a lone task follows on from.
    const bool takes_part = count > 1 || worker == 0;
    if (takes_part) wait_for(previous);
    previous = marks;
    for (size_t turn = 0; takes_part && turn < count; ++turn) {
      const size_t index = (worker + turn) % count;
      std::atomic<uint64_t>& mark = marks[index].value;
      uint64_t seen = mark.load(std::memory_order_relaxed);
      if (seen >= claimed ||
          !mark.compare_exchange_strong(seen, claimed, std::memory_order_relaxed))
        continue;
      if (&group != &program_.schedule_.groups.back() && worker < (&group)[1].tasks.size())
        __builtin_prefetch(next + worker, 1);
      try {
        if (!failed_.load(std::memory_order_relaxed)) run_task(group.tasks[index], worker);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      mark.store(claimed + 1, std::memory_order_release);
    }
  }
}

void Instance::wait_for(std::span<const Mark> marks) const {
  int64_t spins = 0;
  for (const Mark& mark : marks) {
    while (mark.value.load(std::memory_order_acquire) <= 2 * run_number_)
      ++spins < kSpinsBeforeYield ? program_.machine_.relax() : std::this_thread::yield();
  }
}

void Instance::run_task(const Task& task, size_t worker) {
  const View* views = views_.data() + worker * first_view_.back();
  const bool is_profiled = run_->record_span != nullptr;
  for (const Strip& strip : task.strips) {
    const Stage& stage = program_.pipeline_.stages[strip.stage];
    const View* inputs = views + first_view_[strip.stage];
    const int64_t begin_ns = is_profiled ? now_ns() : 0;
    stage.run({strip.rows, task.part, task.parts, inputs, inputs + stage.inputs.size(),
               worker_memory(worker)});
    if (is_profiled) record(strip, task, worker, begin_ns);
  }
}

// Rings stay in cache, so their bytes do not count as moved.
void Instance::record(const Strip& strip, const Task& task, size_t worker, int64_t begin_ns) const {
  const int64_t end_ns = now_ns();
  const Stage& stage = program_.pipeline_.stages[strip.stage];
  const auto moved = [&](const Map& map) {
    return program_.schedule_.ring_rows[map.buffer] == 0 ? map.bytes() : 0;
  };
  size_t bytes = 0;
  for (const Stage::Input& input : stage.inputs) bytes += moved(input.map);
  for (const Map& output : stage.outputs) bytes += moved(output);
  const double share =
      static_cast<double>(strip.rows.size()) / static_cast<double>(stage.rows() * task.parts);
  const TenonSpan span{
      sizeof(TenonSpan),
      static_cast<int32_t>(worker),
      stage.name.c_str(),
      begin_ns,
      end_ns,
      static_cast<int64_t>(share * static_cast<double>(stage.multiply_accumulates)),
      static_cast<int64_t>(share * static_cast<double>(bytes))};
  run_->record_span(run_->recorder, &span);
}

}  // namespace tenon::cpu
