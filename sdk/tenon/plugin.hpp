// A header-only C++ layer over plugin.h: views of the graph, and the table of C functions.
//
// A plugin supplies three classes, and throws Refusal to decline or any other exception to fail:
//
//   Backend(const TenonHost&, std::span<const TenonOption>)
//     void check(const Node&) const                    returns if the node is supported
//     std::unique_ptr<Program> create(const Graph&) const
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
#include <span>
#include <stdexcept>
#include <string>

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

 private:
  const TenonGraph* graph_;
  const TenonNode* raw_;
};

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
    struct Call {
      const std::function<void(std::byte*)>* fill;
      std::exception_ptr failure;
    } call{&fill, nullptr};
    const auto trampoline = [](void* data, void* weights) {
      auto& call = *static_cast<Call*>(data);
      try {
        (*call.fill)(static_cast<std::byte*>(weights));
        return TENON_OK;
      } catch (...) {
        call.failure = std::current_exception();
        return TENON_FAILED;
      }
    };
    const void* weights =
        host_->cached_weights(raw_, key.data(), key.size_bytes(), bytes, trampoline, &call);
    if (call.failure) std::rethrow_exception(call.failure);
    if (weights == nullptr) throw std::bad_alloc();
    return static_cast<const std::byte*>(weights);
  }

 private:
  const TenonHost* host_;
  const TenonGraph* raw_;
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

template <class Backend>
struct Slots {
  using Program =
      typename decltype(std::declval<Backend>().create(std::declval<Graph>()))::element_type;
  using Instance = typename decltype(std::declval<Program>().setup(nullptr))::element_type;

  struct Opened {
    const TenonHost* host;
    Backend backend;
  };

  static TenonStatus open(const TenonHost* host, const TenonOption* options, int32_t count,
                          TenonBackend** backend, TenonReason* reason) {
    return guarded(reason, [&] {
      *backend = reinterpret_cast<TenonBackend*>(
          new Opened{host, Backend(*host, std::span(options, static_cast<size_t>(count)))});
    });
  }
  static void close(TenonBackend* backend) { delete reinterpret_cast<Opened*>(backend); }

  static TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t index,
                              TenonSupport* /*support*/, TenonReason* reason) {
    return guarded(reason, [&] {
      const Node node(*graph, index);
      require(node.revision() == 1, "the operator's revision is newer than this plugin");
      reinterpret_cast<Opened*>(backend)->backend.check(node);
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
};

}  // namespace detail

template <class Backend>
const TenonPlugin* table(const char* name, uint32_t host_abi_version) {
  using Slots = detail::Slots<Backend>;
  static const TenonPlugin slots{sizeof(TenonPlugin), name,          Slots::open,    Slots::close,
                                 Slots::supports,     Slots::create, Slots::destroy, Slots::setup,
                                 Slots::release,      Slots::run};
  return host_abi_version == TENON_ABI_VERSION ? &slots : nullptr;
}

}  // namespace tenon::plugin
