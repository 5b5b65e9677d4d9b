// The reference backend: every operator in every type, plainly written. It is the oracle for other
// backends, their last resort, and the core's constant folder.
#include <ctime>

#include "plugins/reference/kernels.hpp"

namespace tenon::reference {
namespace {

Kernel* kernel_of(TenonOp op) {
  switch (op) {
    case TENON_OP_BINARY: return emit_binary;
    case TENON_OP_UNARY: return emit_unary;
    case TENON_OP_CONVERT: return emit_convert;
    case TENON_OP_CONV: return emit_conv;
    case TENON_OP_CONV_TRANSPOSE: return emit_conv_transpose;
    case TENON_OP_MATMUL: return emit_matmul;
    case TENON_OP_POOL: return emit_pool;
    case TENON_OP_ARG_MAX_POOL: return emit_arg_max_pool;
    case TENON_OP_UNPOOL: return emit_unpool;
    case TENON_OP_RESIZE: return emit_resize;
    case TENON_OP_REDUCE: return emit_reduce;
    case TENON_OP_CUMULATE: return emit_cumulate;
    case TENON_OP_SOFTMAX: return emit_softmax;
    case TENON_OP_NORMALIZE: return emit_normalize;
    case TENON_OP_ARG_REDUCE: return emit_arg_reduce;
    case TENON_OP_TOP_K: return emit_top_k;
    case TENON_OP_NON_MAX_SUPPRESSION: return emit_non_max_suppression;
    case TENON_OP_RESHAPE: return emit_reshape;
    case TENON_OP_TRANSPOSE: return emit_transpose;
    case TENON_OP_SLICE: return emit_slice;
    case TENON_OP_CONCAT: return emit_concat;
    case TENON_OP_PAD: return emit_pad;
    case TENON_OP_BROADCAST: return emit_broadcast;
    case TENON_OP_SELECT: return emit_select;
    case TENON_OP_GATHER: return emit_gather;
    case TENON_OP_GATHER_ND: return emit_gather_nd;
    case TENON_OP_SCATTER_ND: return emit_scatter_nd;
    case TENON_OP_LSTM: return emit_lstm;
    case TENON_OP_GRU: return emit_gru;
    case TENON_OP_FOURIER: return emit_fourier;
    case TENON_OP_CUSTOM: throw plugin::Refusal("the operator is custom");
  }
  throw plugin::Refusal("the operator is newer than this plugin");
}

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

struct CompiledNode {
  Node node;
  Steps steps;

  void run(const Frame& frame) const {
    try {
      for (const auto& step : steps) step->run(frame);
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string("node '") + node.name() + "': " + error.what());
    }
  }

  void profile(const Frame& frame) const {
    TenonSpan span{.size = sizeof(TenonSpan),
                   .name = node.name(),
                   .multiply_accumulates = node.multiply_accumulates(),
                   .bytes_moved = node.bytes_moved()};
    span.begin_ns = now_ns();
    run(frame);
    span.end_ns = now_ns();
    frame.run->record_span(frame.run->recorder, &span);
  }
};

struct Instance {
  std::span<const CompiledNode> nodes;
  std::byte* scratch;

  void run(const TenonRun& run) const {
    for (const CompiledNode& node : nodes) {
      if (run.record_span == nullptr) {
        node.run({scratch, &run});
      } else {
        node.profile({scratch, &run});
      }
    }
  }
};

class Program {
 public:
  explicit Program(const plugin::Graph& graph) {
    Compiler compiler(graph);
    for (int32_t i = 0; i < graph.node_count(); ++i) {
      const Node node = graph.node(i);
      compiler.begin(i);
      kernel_of(node.op())(compiler, node);
      nodes_.push_back({node, compiler.end()});
    }
    scratch_bytes_ = compiler.scratch_bytes();
  }

  size_t scratch_bytes() const { return scratch_bytes_; }
  std::unique_ptr<Instance> setup(std::byte* scratch) const {
    return std::make_unique<Instance>(Instance{nodes_, scratch});
  }

 private:
  std::vector<CompiledNode> nodes_;
  size_t scratch_bytes_ = 0;
};

struct Backend {
  Backend(const TenonHost& /*host*/, std::span<const TenonOption> options) {
    if (!options.empty()) {
      throw std::invalid_argument(std::string("unknown option '") + options.front().key + "'");
    }
  }

  static void check(const Node& node) { kernel_of(node.op()); }
  static double estimate(const Node& node) { return node.seconds_at(2e9, 1e9); }
  static std::unique_ptr<Program> create(const plugin::Graph& graph) {
    return std::make_unique<Program>(graph);
  }
};

}  // namespace
}  // namespace tenon::reference

extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version) {
  return tenon::plugin::table<tenon::reference::Backend>("reference", host_abi_version);
}
