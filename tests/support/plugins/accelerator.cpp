#include "tests/support/plugins/accelerator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include <tenon/plugin.hpp>

namespace tenon::test {
namespace {

using namespace plugin;

// The device's whole instruction set. Operands are tensor indices.
struct Instruction {
  int32_t multiplies;
  int32_t a;
  int32_t b;
  int32_t result;
  float clamp_min;
  float clamp_max;
};

class Chip {
 public:
  void* allocate(size_t bytes) {
    const std::lock_guard lock(mutex_);
    ++accelerator_counts.allocations;
    ++accelerator_counts.buffers_alive;
    buffers_[++last_handle_].resize(bytes / sizeof(float) + 1);
    return std::bit_cast<void*>(last_handle_);
  }
  void deallocate(void* handle) {
    const std::lock_guard lock(mutex_);
    accelerator_counts.buffers_alive -=
        static_cast<int>(buffers_.erase(std::bit_cast<uintptr_t>(handle)));
  }
  void upload(void* handle, const void* from, size_t bytes) {
    ++accelerator_counts.uploads;
    std::memcpy(elements(handle), from, bytes);
  }
  void download(void* handle, void* to, size_t bytes) {
    ++accelerator_counts.downloads;
    std::memcpy(to, elements(handle), bytes);
  }

  void execute(const Instruction& step, std::span<void* const> handles, int64_t count) {
    const float* a = elements(handles[step.a]);
    const float* b = elements(handles[step.b]);
    float* result = elements(handles[step.result]);
    for (int64_t i = 0; i < count; ++i) {
      const float exact = std::clamp(step.multiplies != 0 ? a[i] * b[i] : a[i] + b[i],
                                     step.clamp_min, step.clamp_max);
      result[i] = std::bit_cast<float>(std::bit_cast<uint32_t>(exact) & kept_bits);
    }
  }

  uint32_t kept_bits = ~0U;

 private:
  float* elements(void* handle) {
    const std::lock_guard lock(mutex_);
    return buffers_.at(std::bit_cast<uintptr_t>(handle)).data();
  }

  std::mutex mutex_;
  std::map<uintptr_t, std::vector<float>> buffers_;
  uintptr_t last_handle_ = 0;
};

struct Buffer {
  Buffer(Chip& chip, size_t bytes)
      : handle(chip.allocate(bytes), [&chip](void* done) { chip.deallocate(done); }) {}

  std::shared_ptr<void> handle;
};

std::vector<Instruction> compile(const Graph& graph, const DiskCache& cache) {
  std::vector<Instruction> code;
  for (int32_t i = 0; i < graph.node_count(); ++i) {
    const Node node = graph.node(i);
    code.push_back({node.attributes<TenonBinary>().kind == TENON_BINARY_MUL, node.input(0).index(),
                    node.input(1).index(), node.output().index(), node.clamp_min(),
                    node.clamp_max()});
  }
  // The source is its own machine code, so that a damaged entry would give wrong results.
  const std::span bytes = std::as_writable_bytes(std::span(code));
  const std::string source(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (const auto saved = cache.load(source)) {
    std::ranges::fill(bytes, std::byte{0});
    std::copy_n(saved->begin(), std::min(saved->size(), bytes.size()), bytes.begin());
  } else {
    ++accelerator_counts.compilations;
    cache.store(source, bytes);
  }
  return code;
}

class Program {
 public:
  Program(Chip& chip, const Graph& graph, const DiskCache& cache)
      : chip_(chip), graph_(graph), code_(compile(graph, cache)), weights_(graph.tensor_count()) {
    for (int32_t i = 0; i < graph.tensor_count(); ++i) {
      const Tensor tensor = graph.tensor(i);
      if (tensor.constant() == 0) continue;
      const auto upload = [&] {
        auto buffer = std::make_unique<Buffer>(chip, tensor.bytes());
        chip.upload(buffer->handle.get(), graph.borrow(tensor).get(), tensor.bytes());
        return buffer;
      };
      const std::array key{static_cast<int64_t>(tensor.constant())};
      weights_[i] = graph.cached_object<Buffer>(key, tensor.bytes(), upload).handle.get();
    }
  }

  struct Instance {
    void run(const TenonRun& run) {
      const Graph& graph = program->graph_;
      Chip& chip = program->chip_;
      handles = own_handles;
      const auto each = [&](std::span<const int32_t> tensors, const TenonBuffer* buffer,
                            const auto& on_host) {
        for (const int32_t i : tensors) {
          if (buffer->kind == TENON_BUFFER_DEVICE) {
            handles[i] = buffer->handle;
          } else {
            on_host(handles[i], host_bytes(*buffer), graph.tensor(i).bytes());
          }
          ++buffer;
        }
      };
      each(graph.inputs(), run.inputs, [&](auto... arguments) { chip.upload(arguments...); });
      each(graph.outputs(), run.outputs, [](auto...) {});
      for (const Instruction& step : program->code_)
        chip.execute(step, handles, graph.tensor(step.result).count());
      each(graph.outputs(), run.outputs, [&](auto... arguments) { chip.download(arguments...); });
    }

    const Program* program;
    std::vector<Buffer> buffers = {};
    std::vector<void*> own_handles = {};  // by tensor
    std::vector<void*> handles = {};      // in this run
  };

  static size_t scratch_bytes() { return 0; }

  std::unique_ptr<Instance> setup(std::byte* /*scratch*/) const {
    auto instance = std::make_unique<Instance>(Instance{this, {}, weights_, weights_});
    for (int32_t i = 0; i < graph_.tensor_count(); ++i) {
      if (weights_[i] != nullptr) continue;
      instance->own_handles[i] =
          instance->buffers.emplace_back(chip_, graph_.tensor(i).bytes()).handle.get();
    }
    return instance;
  }

 private:
  Chip& chip_;
  Graph graph_;
  std::vector<Instruction> code_;
  std::vector<void*> weights_;  // by tensor
};

class Backend {
 public:
  Backend(const TenonHost& host, std::span<const TenonOption> options) : cache_(host) {
    for (const auto& [name, value] : options) {
      const std::string key = name;
      if (key == "precision" && value == std::string_view("bfloat16")) {
        chip_->kept_bits = 0xFFFF0000;
        properties_.float_tolerance = 0x1p-7;
      } else if (key == "byte_seconds") {
        properties_.byte_seconds = std::stod(value);
      } else if (key == "partition_seconds") {
        properties_.partition_seconds = std::stod(value);
      } else {
        throw std::invalid_argument("unknown option '" + key + "'");
      }
    }
  }

  Properties properties() const { return properties_; }
  static double estimate(const Node& /*node*/) { return 1e-9; }

  static void check(const Node& node) {
    require(node.op() == TENON_OP_BINARY, "it takes only binary operators");
    const TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
    require(kind == TENON_BINARY_ADD || kind == TENON_BINARY_MUL, "it only adds and multiplies");
    require(node.input(0).type() == TENON_FLOAT32 && node.output().type() == TENON_FLOAT32,
            "it takes only float32");
    require(std::ranges::equal(node.input(0).dims(), node.input(1).dims()),
            "it does not broadcast");
  }

  std::unique_ptr<Program> create(const Graph& graph) const {
    return std::make_unique<Program>(*chip_, graph, cache_);
  }

  void* allocate(size_t bytes) const { return chip_->allocate(bytes); }
  void deallocate(void* handle) const { chip_->deallocate(handle); }
  void upload(void* handle, const void* from, size_t bytes) const {
    chip_->upload(handle, from, bytes);
  }
  void download(void* handle, void* to, size_t bytes) const { chip_->download(handle, to, bytes); }

 private:
  std::unique_ptr<Chip> chip_ = std::make_unique<Chip>();
  DiskCache cache_;
  Properties properties_{.device = "chip 0", .devices = {"chip 0", "chip 1"}};
};

}  // namespace
}  // namespace tenon::test

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return tenon::plugin::table<tenon::test::Backend>("accelerator", host_abi_version);
}
