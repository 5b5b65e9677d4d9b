// The reference backend with one fault, which the option "fault" names. The option "node" confines
// it to partitions with a node whose name starts so, and "tolerance" and "steps" declare a
// precision.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include <tenon/plugin.hpp>

extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version);

namespace {

using namespace std::chrono_literals;

const TenonPlugin& reference() { return *tenon_reference_plugin(TENON_ABI_VERSION); }

struct Record {
  const TenonGraph* graph = nullptr;
  char* scratch = nullptr;
  int runs = 0;
};

std::map<std::string, std::string> settings;
const TenonHost* services = nullptr;
std::mutex mutex;
std::map<const void*, Record> records;  // of programs and of instances

Record& record_of(const void* handle) {
  const std::lock_guard lock(mutex);
  return records[handle];
}

std::string setting(const std::string& key) {
  return settings.contains(key) ? settings.at(key) : "";
}
bool is(const char* fault) { return setting("fault") == fault; }

std::span<char> bytes_of(const TenonBuffer& buffer, const TenonTensor& tensor) {
  const int64_t count =
      std::accumulate(tensor.dims, tensor.dims + tensor.rank, int64_t{1}, std::multiplies());
  return {static_cast<char*>(buffer.handle) + buffer.offset, tenon::byte_count(tensor.type, count)};
}

TenonStatus open(const TenonHost* host, const TenonOption* options, int32_t count,
                 TenonBackend** backend, TenonReason* reason) {
  settings.clear();
  for (int32_t i = 0; i < count; ++i) settings[options[i].key] = options[i].value;
  services = host;
  if (is("crash_in_open")) std::abort();
  return reference().open(host, nullptr, 0, backend, reason);
}

void close(TenonBackend* backend) {
  if (is("crash_in_close")) std::abort();
  reference().close(backend);
}

void describe(TenonBackend* /*backend*/, TenonProperties* properties) {
  properties->float_tolerance = std::stod("0" + setting("tolerance"));
  properties->code_tolerance = std::stoi("0" + setting("steps"));
}

TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t node,
                     TenonSupport* support, TenonReason* reason) {
  if (is("any_revision")) return TENON_OK;
  return is("claims_nothing") ? TENON_REFUSED
                              : reference().supports(backend, graph, node, support, reason);
}

TenonStatus create(TenonBackend* backend, const TenonGraph* partition, TenonProgram** program,
                   size_t* scratch_bytes, TenonReason* reason) {
  if (is("create_fails")) return TENON_FAILED;
  const TenonStatus status = reference().create(backend, partition, program, scratch_bytes, reason);
  if (status == TENON_OK) record_of(*program) = {partition};
  return status;
}

TenonStatus setup(const TenonProgram* program, void* scratch, TenonInstance** instance,
                  TenonReason* reason) {
  Record& shared = record_of(program);
  if (is("one_setup") && shared.runs++ > 0) return TENON_FAILED;
  const TenonStatus status = reference().setup(program, scratch, instance, reason);
  if (status == TENON_OK) record_of(*instance) = {shared.graph, static_cast<char*>(scratch)};
  return status;
}

// Stands for a plugin whose instances share a buffer.
bool overlaps_another_run() {
  static std::atomic<int> running = 0;
  const bool was_second = running++ > 0;
  std::this_thread::sleep_for(40ms);
  --running;
  return was_second;
}

void spoil_values(std::span<char> output, TenonType type, float factor) {
  if (type == TENON_FLOAT32) {
    for (float& x : std::span(reinterpret_cast<float*>(output.data()), output.size() / 4))
      x *= factor;
  } else if (type == TENON_INT8 || type == TENON_UINT8) {
    output.back() ^= 1;
  }
}

TenonStatus run(TenonInstance* instance, const TenonRun* run, TenonReason* reason) {
  Record& record = record_of(instance);
  const TenonGraph& graph = *record.graph;
  const auto confined = std::count_if(graph.nodes, graph.nodes + graph.node_count, [](auto* node) {
    return std::string_view(node->name).starts_with(setting("node"));
  });
  if (confined == 0) return reference().run(instance, run, reason);

  const TenonTensor& result = *graph.tensors[graph.outputs[0]];
  const std::span<char> input = bytes_of(run->inputs[0], *graph.tensors[graph.inputs[0]]);
  const std::span<char> output = bytes_of(run->outputs[0], result);
  static thread_local std::string first_output;
  const TenonStatus status = reference().run(instance, run, reason);
  if (record.runs++ == 0) first_output.assign(output.begin(), output.end());

  if (is("wrong") || (is("fused") && graph.node_count > 1) ||
      (is("race") && overlaps_another_run())) {
    spoil_values(output, result.type, 1.01F);
  }
  if (is("stale") && first_output.size() == output.size())
    std::ranges::copy(first_output, output.begin());
  if (is("writes_past")) *(output.data() + output.size()) = 0;
  if (is("writes_before")) *(output.data() - 1) = 0;
  if (is("writes_input")) input[0] ^= 1;
  if (is("writes_past_scratch")) record.scratch[0] = 0;
  if (is("reads_past"))
    std::ignore = char{*static_cast<volatile char*>(input.data() + input.size())};
  if (is("talkative")) services->log(services->context, TENON_LOG_WARNING, "running");
  if (is("crash")) std::abort();
  if (is("exit")) std::_Exit(0);
  if (is("hang")) std::this_thread::sleep_for(1h);
  if (is("slow")) std::this_thread::sleep_for(confined * 5ms);
  return is("never_fails") ? TENON_OK : status;
}

// A device whose handles point to host memory, so that run() may ignore a buffer's kind.
TenonStatus allocate(TenonBackend* /*backend*/, size_t bytes, void** handle,
                     TenonReason* /*reason*/) {
  *handle = new char[bytes]();
  return TENON_OK;
}

void deallocate(TenonBackend* /*backend*/, void* handle) { delete[] static_cast<char*>(handle); }

TenonStatus upload(TenonBackend* /*backend*/, void* handle, const void* from, size_t bytes,
                   TenonReason* /*reason*/) {
  std::memcpy(handle, from, is("short_upload") ? bytes / 2 : bytes);
  return TENON_OK;
}

TenonStatus download(TenonBackend* /*backend*/, void* handle, void* to, size_t bytes,
                     TenonReason* /*reason*/) {
  std::memcpy(to, handle, bytes);
  return TENON_OK;
}

}  // namespace

const TenonPlugin* tenon_plugin(uint32_t /*host_abi_version*/) {
  static const TenonMemory memory{sizeof memory, allocate, deallocate, upload, download};
  static const TenonPlugin table{
      sizeof table, PLUGIN_NAME,         open, close,    supports, create, reference().destroy,
      setup,        reference().release, run,  describe, nullptr,  &memory};
  return &table;
}
