#include "frontends/conformance/watched_plugin.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <dlfcn.h>
#include <fmt/core.h>
#include <mutex>
#include <thread>
#include <utility>

#include "frontends/conformance/guarded.hpp"

namespace tenon::conformance::watched_plugin {
namespace {

constexpr size_t kMargin = 256;

// The ABI's functions have no argument that could carry this.
struct Watch {
  TenonPlugin inner{};
  TenonPlugin outer{};
  std::function<void(const char*)> announce;
  std::atomic<bool> pairs_runs = false;
  std::atomic<int> arrivals = 0;
  std::mutex mutex;
  std::optional<std::string> complaint;
} watch;

void complain(std::string text) {
  const std::lock_guard lock(watch.mutex);
  if (!watch.complaint) watch.complaint = std::move(text);
}

struct Program {
  const TenonGraph* graph = nullptr;
  TenonProgram* inner = nullptr;
  size_t scratch_bytes = 0;
};

struct Instance {
  const Program* program = nullptr;
  std::shared_ptr<void> scratch;
  TenonInstance* inner = nullptr;
  int runs = 0;
};

// What the plugin sees in place of one of the core's buffers. A device's buffer is left as it is.
class StandIn {
 public:
  StandIn(const TenonBuffer& buffer, const TenonTensor& tensor, Guard side) : buffer_(buffer) {
    if (buffer.kind != TENON_BUFFER_HOST) return;
    const size_t bytes =
        byte_count(tensor.type, element_count({tensor.dims, static_cast<size_t>(tensor.rank)}));
    memory_ = guarded_bytes(bytes + kMargin, side);
    auto* first = static_cast<uint8_t*>(memory_.get());
    original = {static_cast<uint8_t*>(buffer.handle) + buffer.offset, bytes};
    copy = {first + (side == Guard::kAfter ? kMargin : 0), bytes};
    margin_ = {first + (side == Guard::kAfter ? 0 : bytes), kMargin};
    buffer_ = {TENON_BUFFER_HOST, first, side == Guard::kAfter ? kMargin : 0};
  }

  const TenonBuffer& buffer() const { return buffer_; }
  bool has_clean_margin() const {
    return std::ranges::count(margin_, kUntouched) == std::ssize(margin_);
  }

  std::span<uint8_t> original;
  std::span<uint8_t> copy;

 private:
  TenonBuffer buffer_;
  std::shared_ptr<void> memory_;
  std::span<uint8_t> margin_;
};

void wait_for_partner() {
  const int arrival = ++watch.arrivals;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (arrival % 2 == 1 && watch.arrivals == arrival &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
}

void try_later_revision(TenonBackend* backend, TenonGraph graph, int32_t index) {
  TenonNode node = *graph.nodes[index];
  node.revision += 1000;
  std::vector<const TenonNode*> nodes(graph.nodes, graph.nodes + graph.node_count);
  nodes[index] = &node;
  graph.nodes = nodes.data();
  TenonSupport support{sizeof support};
  TenonReason reason{};
  if (watch.inner.supports(backend, &graph, index, &support, &reason) == TENON_OK) {
    complain("supports() claims a node whatever its revision");
  }
}

TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t node,
                     TenonSupport* support, TenonReason* reason) {
  watch.announce("supports()");
  const TenonStatus status = watch.inner.supports(backend, graph, node, support, reason);
  if (status == TENON_OK) try_later_revision(backend, *graph, node);
  return status;
}

TenonStatus create(TenonBackend* backend, const TenonGraph* partition, TenonProgram** handle,
                   size_t* scratch_bytes, TenonReason* reason) {
  watch.announce("create()");
  auto program = std::make_unique<Program>(Program{partition});
  const TenonStatus status =
      watch.inner.create(backend, partition, &program->inner, &program->scratch_bytes, reason);
  *scratch_bytes = 0;
  // The core would only warn, and give the nodes to the reference.
  if (status == TENON_FAILED) {
    complain("create() failed, and did not refuse: " +
             std::string(reason->text, strnlen(reason->text, sizeof reason->text)));
  }
  if (status == TENON_OK) *handle = reinterpret_cast<TenonProgram*>(program.release());
  return status;
}

void destroy(TenonProgram* handle) {
  watch.announce("destroy()");
  const std::unique_ptr<Program> program(reinterpret_cast<Program*>(handle));
  watch.inner.destroy(program->inner);
}

TenonStatus setup(const TenonProgram* program_handle, void* /*scratch*/, TenonInstance** handle,
                  TenonReason* reason) {
  watch.announce("setup()");
  const auto* program = reinterpret_cast<const Program*>(program_handle);
  const size_t lines = (program->scratch_bytes + TENON_ALIGNMENT - 1) / TENON_ALIGNMENT;
  auto instance =
      std::make_unique<Instance>(Instance{program, guarded_bytes(lines * TENON_ALIGNMENT)});
  const TenonStatus status =
      watch.inner.setup(program->inner, instance->scratch.get(), &instance->inner, reason);
  if (status == TENON_OK) *handle = reinterpret_cast<TenonInstance*>(instance.release());
  return status;
}

void release(TenonInstance* handle) {
  watch.announce("release()");
  const std::unique_ptr<Instance> instance(reinterpret_cast<Instance*>(handle));
  watch.inner.release(instance->inner);
}

TenonStatus run(TenonInstance* handle, const TenonRun* given, TenonReason* reason) {
  Instance& instance = *reinterpret_cast<Instance*>(handle);
  const TenonGraph& graph = *instance.program->graph;
  const Guard side = instance.runs++ % 2 == 0 ? Guard::kBefore : Guard::kAfter;
  // As floats, NaN and 1e36.
  const uint8_t rubbish = side == Guard::kBefore ? 0xFF : 0x7B;
  std::memset(instance.scratch.get(), rubbish, instance.program->scratch_bytes);

  std::vector<StandIn> stand_ins;
  std::vector<TenonBuffer> buffers;
  for (int32_t i = 0; i < graph.input_count; ++i) {
    const auto& input =
        stand_ins.emplace_back(given->inputs[i], *graph.tensors[graph.inputs[i]], side);
    std::ranges::copy(input.original, input.copy.begin());
    buffers.push_back(input.buffer());
  }
  for (int32_t i = 0; i < graph.output_count; ++i) {
    const auto& output =
        stand_ins.emplace_back(given->outputs[i], *graph.tensors[graph.outputs[i]], side);
    std::ranges::fill(output.copy, rubbish);
    buffers.push_back(output.buffer());
  }
  TenonRun passed_on = *given;
  passed_on.inputs = buffers.data();
  passed_on.outputs = buffers.data() + graph.input_count;

  watch.announce(side == Guard::kBefore
                     ? "run(), with guard pages before its buffers and after its scratch"
                     : "run(), with guard pages after its buffers and its scratch");
  if (watch.pairs_runs) wait_for_partner();
  const TenonStatus status = watch.inner.run(instance.inner, &passed_on, reason);

  for (int32_t i = 0; i < std::ssize(stand_ins); ++i) {
    const StandIn& stand_in = stand_ins[i];
    const bool is_input = i < graph.input_count;
    if (!stand_in.has_clean_margin()) {
      complain(fmt::format("run() wrote {} of its {} {}",
                           side == Guard::kBefore ? "past the end" : "before the start",
                           is_input ? "input" : "output", is_input ? i : i - graph.input_count));
    }
    if (!is_input) {
      std::ranges::copy(stand_in.copy, stand_in.original.begin());
    } else if (!std::ranges::equal(stand_in.copy, stand_in.original)) {
      complain(fmt::format("run() changed its input {}", i));
    }
  }
  return status;
}

// The core reports a function that is missing.
template <class Function>
void interpose(Function*& slot, Function* function) {
  if (slot != nullptr) slot = function;
}

}  // namespace

std::string load(const std::filesystem::path& path, std::function<void(const char*)> announce) {
  watch.announce = std::move(announce);
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr) throw Error(dlerror());
  const auto give_table = reinterpret_cast<TenonPluginEntry>(dlsym(library, "tenon_plugin"));
  if (give_table == nullptr) throw Error("the library does not export tenon_plugin()");
  const TenonPlugin* table = give_table(TENON_ABI_VERSION);
  if (table == nullptr) {
    throw Error(fmt::format("the plugin does not serve ABI version {}", +TENON_ABI_VERSION));
  }
  std::memcpy(&watch.inner, table, std::min<size_t>(table->size, sizeof watch.inner));
  if (watch.inner.name == nullptr) throw Error("the plugin's table has no name");
  watch.outer = watch.inner;
  watch.outer.size = sizeof watch.outer;
  interpose(watch.outer.supports, supports);
  interpose(watch.outer.create, create);
  interpose(watch.outer.destroy, destroy);
  interpose(watch.outer.setup, setup);
  interpose(watch.outer.release, release);
  interpose(watch.outer.run, run);
  return watch.inner.name;
}

const TenonPlugin* entry(uint32_t /*host_abi_version*/) { return &watch.outer; }

void pair_runs(bool paired) {
  watch.pairs_runs = paired;
  watch.arrivals = 0;
}

std::optional<std::string> take_complaint() {
  const std::lock_guard lock(watch.mutex);
  return std::exchange(watch.complaint, std::nullopt);
}

}  // namespace tenon::conformance::watched_plugin
