// A header-only C++ layer over plugin.h: views of the graph, and the table of C functions.
//
// A plugin supplies three classes, and throws Refusal to decline or any other exception to fail:
//
//   Backend(const TenonHost&, std::span<const TenonOption>)
//     void check(const Node&) const                    returns if the node is supported
//     std::unique_ptr<Program> create(const Graph&) const
//   and optionally
//     double estimate(const Node&) const               a supported node's time, in seconds
//     Properties properties() const
//     std::vector<Form> custom_shapes(const Node&) const
//     void* allocate(size_t) const                     these four are TenonMemory's
//     void deallocate(void* handle) const
//     void upload(void* handle, const void* from, size_t) const
//     void download(void* handle, void* to, size_t) const
//   Program
//     size_t scratch_bytes() const
//     std::unique_ptr<Instance> setup(std::byte* scratch) const
//   Instance
//     void run(const TenonRun&)
//
// and returns table<Backend>(name, host_abi_version) from tenon_plugin().
#pragma once

#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/numerics.h>
#include <tenon/plugin.h>
#include <tenon/types.hpp>

namespace tenon::plugin {

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* refusal) {
  if (!condition) throw Refusal(refusal);
}

// False if it stands for an absent input.
class Tensor {
 public:
  Tensor() = default;
  Tensor(const TenonGraph& graph, int32_t index)
      : raw_(index == TENON_ABSENT ? nullptr : graph.tensors[index]), index_(index) {}

  explicit operator bool() const { return raw_ != nullptr; }
  int32_t index() const { return index_; }
  const char* name() const { return raw_->name; }
  TenonType type() const { return raw_->type; }
  int rank() const { return raw_->rank; }
  std::span<const int64_t> dims() const { return {raw_->dims, static_cast<size_t>(raw_->rank)}; }
  // A negative axis counts from the end.
  int64_t dim(int axis) const { return raw_->dims[axis < 0 ? axis + rank() : axis]; }
  // The product of axes [first, last).
  int64_t extent(int first, int last) const {
    return std::accumulate(raw_->dims + first, raw_->dims + last, int64_t{1}, std::multiplies{});
  }
  int64_t count() const { return extent(0, rank()); }
  size_t bytes() const { return byte_count(type(), count()); }
  uint64_t constant() const { return raw_->constant; }
  const TenonQuantization* quantization() const { return raw_->quantization; }

  // The quantisation of a channel or block, over the type's whole range.
  numerics::Codes codes(int64_t position = 0) const {
    const TenonQuantization& q = *raw_->quantization;
    const int64_t i = q.count == 1 ? 0 : position;
    return {q.scales[i], q.zero_points[i], lowest_code(type()), highest_code(type())};
  }

 private:
  const TenonTensor* raw_ = nullptr;
  int32_t index_ = TENON_ABSENT;
};

class Node {
 public:
  Node(const TenonGraph& graph, int32_t index) : graph_(&graph), raw_(graph.nodes[index]) {}

  TenonOp op() const { return raw_->op; }
  uint32_t revision() const { return raw_->revision; }
  const char* name() const { return raw_->name; }
  int input_count() const { return raw_->input_count; }
  int output_count() const { return raw_->output_count; }
  Tensor input(int i) const {
    return {*graph_, i < input_count() ? raw_->inputs[i] : TENON_ABSENT};
  }
  Tensor output(int i = 0) const { return {*graph_, raw_->outputs[i]}; }
  float clamp_min() const { return raw_->clamp_min; }
  float clamp_max() const { return raw_->clamp_max; }
  // The codes that a result quantised per tensor may take.
  numerics::Codes output_codes() const {
    return numerics::clamped(output().codes(), clamp_min(), clamp_max());
  }
  template <class Attributes>
  const Attributes& attributes() const {
    return *static_cast<const Attributes*>(raw_->attributes);
  }
  bool is_custom(std::string_view name) const {
    return op() == TENON_OP_CUSTOM && attributes<TenonCustom>().name == name;
  }

  // As the model writes them.
  int64_t multiply_accumulates() const {
    const Tensor weights = input(1);
    switch (op()) {
      case TENON_OP_CONV: return output().count() * weights.extent(1, weights.rank());
      case TENON_OP_CONV_TRANSPOSE: return input(0).extent(0, weights.rank() - 1) * weights.count();
      case TENON_OP_MATMUL: return output().count() * input(0).dim(-1);
      case TENON_OP_LSTM:
      case TENON_OP_GRU: return input(0).count() * weights.dim(-1);
      default: return 0;
    }
  }
  // Of its inputs and outputs.
  int64_t bytes_moved() const {
    size_t bytes = 0;
    for (int i = 0; i < input_count(); ++i) bytes += input(i) ? input(i).bytes() : 0;
    for (int i = 0; i < output_count(); ++i) bytes += output(i).bytes();
    return static_cast<int64_t>(bytes);
  }
  // A plain estimate of its time, from a device's rates.
  double seconds_at(double multiply_accumulates_per_second, double bytes_per_second) const {
    return static_cast<double>(multiply_accumulates()) / multiply_accumulates_per_second +
           static_cast<double>(bytes_moved()) / bytes_per_second;
  }

 private:
  const TenonGraph* graph_;
  const TenonNode* raw_;
};

namespace detail {

// A function that the host calls back, and whose exception must not pass through the host.
template <class Signature>
struct Callback {
  template <class... Arguments>
  bool attempt(Arguments... arguments) noexcept {
    try {
      (*body)(arguments...);
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }
  template <class T>
  T* checked(T* result) const {
    if (failure) std::rethrow_exception(failure);
    if (result == nullptr) throw std::bad_alloc();
    return result;
  }

  const std::function<Signature>* body;
  std::exception_ptr failure = nullptr;
};

}  // namespace detail

// A constant's bytes, for as long as this object lives. Usable within create() only.
using Borrowed = std::shared_ptr<const std::byte>;

// A partition, with the host's services for its weights.
class Graph {
 public:
  Graph(const TenonHost& host, const TenonGraph& graph) : host_(&host), raw_(&graph) {}

  int32_t tensor_count() const { return raw_->tensor_count; }
  int32_t node_count() const { return raw_->node_count; }
  Tensor tensor(int32_t index) const { return {*raw_, index}; }
  Node node(int32_t index) const { return {*raw_, index}; }
  std::span<const int32_t> inputs() const {
    return {raw_->inputs, static_cast<size_t>(raw_->input_count)};
  }
  std::span<const int32_t> outputs() const {
    return {raw_->outputs, static_cast<size_t>(raw_->output_count)};
  }

  // A constant's bytes, for as long as the program lives.
  const std::byte* keep(const Tensor& constant) const {
    const void* bytes = host_->acquire_constant(raw_, constant.index());
    if (bytes == nullptr) throw std::runtime_error(std::string("cannot read ") + constant.name());
    return static_cast<const std::byte*>(bytes);
  }

  Borrowed borrow(const Tensor& constant) const {
    return {keep(constant), [*this, index = constant.index()](const std::byte*) {
              host_->release_constant(raw_, index);
            }};
  }

  // `key` must name all that `fill` depends on.
  const std::byte* cached(std::span<const int64_t> key, size_t bytes,
                          const std::function<void(std::byte*)>& fill) const {
    detail::Callback<void(std::byte*)> call{&fill};
    const auto trampoline = [](void* data, void* weights) {
      auto& self = *static_cast<decltype(call)*>(data);
      return self.attempt(static_cast<std::byte*>(weights)) ? TENON_OK : TENON_FAILED;
    };
    return static_cast<const std::byte*>(call.checked(
        host_->cached_weights(raw_, key.data(), key.size_bytes(), bytes, trampoline, &call)));
  }

  // The same for an object of the plugin's own, of about `bytes` bytes, such as weights on a
  // device. It lives as long as any program that asked for it. One key must not serve two types.
  template <class Object>
  Object& cached_object(std::span<const int64_t> key, size_t bytes,
                        const std::function<std::unique_ptr<Object>()>& make) const {
    require(TENON_HAS(TenonHost, host_, cached_object), "the host is too old for this plugin");
    const std::function<void(void**)> make_into = [&](void** made) { *made = make().release(); };
    detail::Callback<void(void**)> call{&make_into};
    const auto trampoline = [](void* data) {
      void* made = nullptr;
      static_cast<decltype(call)*>(data)->attempt(&made);
      return made;
    };
    const auto dispose = [](void* object) { delete static_cast<Object*>(object); };
    return *static_cast<Object*>(call.checked(host_->cached_object(
        raw_, key.data(), key.size_bytes(), bytes, trampoline, dispose, &call)));
  }

 private:
  const TenonHost* host_;
  const TenonGraph* raw_;
};

// The host's cache on disk. A key must name all that its entry depends on.
class DiskCache {
 public:
  explicit DiskCache(const TenonHost& host) : host_(&host) {}

  std::optional<std::vector<std::byte>> load(std::string_view key) const {
    std::optional<std::vector<std::byte>> entry;
    const std::function keep = [&](const std::byte* bytes, size_t size) {
      entry.emplace(bytes, bytes + size);
    };
    detail::Callback<void(const std::byte*, size_t)> call{&keep};
    const auto read = [](void* data, const void* bytes, size_t size) {
      static_cast<decltype(call)*>(data)->attempt(static_cast<const std::byte*>(bytes), size);
    };
    if (exists()) host_->load_cached(host_->context, key.data(), key.size(), read, &call);
    return entry;
  }
  void store(std::string_view key, std::span<const std::byte> bytes) const {
    if (!exists()) return;
    host_->store_cached(host_->context, key.data(), key.size(), bytes.data(), bytes.size());
  }

 private:
  bool exists() const { return TENON_HAS(TenonHost, host_, store_cached); }

  const TenonHost* host_;
};

// As TenonProperties describes them.
struct Properties {
  double partition_seconds = 0;
  double byte_seconds = 0;
  double float_tolerance = 0;
  int32_t code_tolerance = 0;
  std::string device = {};
  std::vector<std::string> devices = {};
  std::vector<std::string> custom_operators = {};
};

// An output of a custom operator.
struct Form {
  static Form of(const Tensor& like) {
    return {like.type(), {like.dims().begin(), like.dims().end()}};
  }

  TenonType type = TENON_FLOAT32;
  std::vector<int64_t> dims;
};

inline std::byte* host_bytes(const TenonBuffer& buffer) {
  return static_cast<std::byte*>(buffer.handle) + buffer.offset;
}

namespace detail {

template <class Body>
TenonStatus guarded(TenonReason* reason, const Body& body) {
  const auto report = [reason](TenonStatus status, const std::exception& error) {
    static_cast<void>(std::snprintf(reason->text, sizeof reason->text, "%s", error.what()));
    return status;
  };
  try {
    body();
    return TENON_OK;
  } catch (const Refusal& refusal) {
    return report(TENON_REFUSED, refusal);
  } catch (const std::exception& error) {
    return report(TENON_FAILED, error);
  }
}

// Properties, in the form that the host reads.
class Description {
 public:
  void write(Properties properties, TenonProperties& out) {
    kept_ = std::move(properties);
    for (const std::string& name : kept_.devices) devices_.push_back(name.c_str());
    for (const std::string& name : kept_.custom_operators) operators_.push_back(name.c_str());
    devices_.push_back(nullptr);
    operators_.push_back(nullptr);
    out = {out.size,
           kept_.partition_seconds,
           kept_.byte_seconds,
           kept_.float_tolerance,
           kept_.code_tolerance,
           kept_.device.c_str(),
           devices_.data(),
           operators_.data()};
  }

 private:
  Properties kept_;
  std::vector<const char*> devices_;
  std::vector<const char*> operators_;
};

template <class Backend>
struct Slots {
  using Program =
      typename decltype(std::declval<Backend>().create(std::declval<Graph>()))::element_type;
  using Instance = typename decltype(std::declval<Program>().setup(nullptr))::element_type;

  struct Opened {
    const TenonHost* host;
    Backend backend;
    Description description = {};
  };
  static Backend& self(TenonBackend* backend) {
    return reinterpret_cast<Opened*>(backend)->backend;
  }

  static TenonStatus open(const TenonHost* host, const TenonOption* options, int32_t count,
                          TenonBackend** backend, TenonReason* reason) {
    return guarded(reason, [&] {
      *backend = reinterpret_cast<TenonBackend*>(
          new Opened{host, Backend(*host, std::span(options, static_cast<size_t>(count)))});
    });
  }
  static void close(TenonBackend* backend) { delete reinterpret_cast<Opened*>(backend); }

  static TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t index,
                              [[maybe_unused]] TenonSupport* support, TenonReason* reason) {
    return guarded(reason, [&] {
      const Node node(*graph, index);
      require(node.revision() == 1, "the operator's revision is newer than this plugin");
      self(backend).check(node);
      if constexpr (requires { &Backend::estimate; })
        support->seconds = self(backend).estimate(node);
    });
  }

  static TenonStatus create(TenonBackend* backend, const TenonGraph* partition,
                            TenonProgram** program, size_t* scratch_bytes, TenonReason* reason) {
    return guarded(reason, [&] {
      const auto& opened = *reinterpret_cast<Opened*>(backend);
      auto created = opened.backend.create(Graph(*opened.host, *partition));
      *scratch_bytes = created->scratch_bytes();
      *program = reinterpret_cast<TenonProgram*>(created.release());
    });
  }
  static void destroy(TenonProgram* program) { delete reinterpret_cast<Program*>(program); }

  static TenonStatus setup(const TenonProgram* program, void* scratch, TenonInstance** instance,
                           TenonReason* reason) {
    return guarded(reason, [&] {
      *instance = reinterpret_cast<TenonInstance*>(reinterpret_cast<const Program*>(program)
                                                       ->setup(static_cast<std::byte*>(scratch))
                                                       .release());
    });
  }
  static void release(TenonInstance* instance) { delete reinterpret_cast<Instance*>(instance); }

  static TenonStatus run(TenonInstance* instance, const TenonRun* run, TenonReason* reason) {
    return guarded(reason, [&] { reinterpret_cast<Instance*>(instance)->run(*run); });
  }

  static void describe(TenonBackend* backend, TenonProperties* properties) {
    auto& opened = *reinterpret_cast<Opened*>(backend);
    TenonReason reason;
    if (guarded(&reason, [&] {
          opened.description.write(opened.backend.properties(), *properties);
        }) != TENON_OK) {
      opened.host->log(opened.host->context, TENON_LOG_WARNING, reason.text);
    }
  }

  static TenonStatus custom_shapes(TenonBackend* backend, const TenonGraph* graph,
                                   const TenonShapes* shapes, TenonReason* reason) {
    return guarded(reason, [&] {
      for (const Form& form : self(backend).custom_shapes(Node(*graph, 0))) {
        shapes->add_output(shapes->context, form.type, static_cast<int32_t>(form.dims.size()),
                           form.dims.data());
      }
    });
  }

  static TenonStatus allocate(TenonBackend* backend, size_t bytes, void** handle,
                              TenonReason* reason) {
    return guarded(reason, [&] { *handle = self(backend).allocate(bytes); });
  }
  static void deallocate(TenonBackend* backend, void* handle) { self(backend).deallocate(handle); }
  static TenonStatus upload(TenonBackend* backend, void* handle, const void* from, size_t bytes,
                            TenonReason* reason) {
    return guarded(reason, [&] { self(backend).upload(handle, from, bytes); });
  }
  static TenonStatus download(TenonBackend* backend, void* handle, void* to, size_t bytes,
                              TenonReason* reason) {
    return guarded(reason, [&] { self(backend).download(handle, to, bytes); });
  }

  static TenonPlugin table(const char* name) {
    TenonPlugin slots{sizeof slots, name,    open, close,   supports, create, destroy,
                      setup,        release, run,  nullptr, nullptr,  nullptr};
    if constexpr (requires { &Backend::properties; }) slots.describe = describe;
    if constexpr (requires { &Backend::custom_shapes; }) slots.custom_shapes = custom_shapes;
    if constexpr (requires { &Backend::allocate; }) {
      static constexpr TenonMemory kMemory{sizeof kMemory, allocate, deallocate, upload, download};
      slots.memory = &kMemory;
    }
    return slots;
  }
};

}  // namespace detail

template <class Backend>
const TenonPlugin* table(const char* name, uint32_t host_abi_version) {
  static const TenonPlugin slots = detail::Slots<Backend>::table(name);
  return host_abi_version == TENON_ABI_VERSION ? &slots : nullptr;
}

}  // namespace tenon::plugin
