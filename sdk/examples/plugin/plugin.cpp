// A complete backend: four of Tenon's operators in float32, and one custom operator of its own.
// <tenon/operators.h> defines each operator's operands and attributes.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <tenon/custom_options.hpp>
#include <tenon/node_program.hpp>

namespace {

using namespace tenon::plugin;

// x * sigmoid(beta * x). In an .onnx file it is the operator "Swish" of the domain "com.example".
constexpr const char* kSwish = "com.example.Swish";

// A node may carry a fused ReLU or clip.
float clamped(const Node& node, float value) {
  return std::clamp(value, node.clamp_min(), node.clamp_max());
}

void check_types(const Node& node) {
  const auto is_float32 = [](const Tensor& tensor) {
    return !tensor || tensor.type() == TENON_FLOAT32;
  };
  for (int i = 0; i < node.input_count(); ++i)
    require(is_float32(node.input(i)), "it takes only float32");
  require(is_float32(node.output()), "it gives only float32");
}

// Refusals are shown by `tenon plan`, so each says what the plugin would need.
void check_node(const Node& node) {
  check_types(node);
  switch (node.op()) {
    case TENON_OP_UNARY:
      return require(node.attributes<TenonUnary>().kind == TENON_UNARY_IDENTITY,
                     "its only unary operator is a clamp");
    case TENON_OP_BINARY:
      require(node.attributes<TenonBinary>().kind == TENON_BINARY_ADD, "it only adds");
      return require(std::ranges::equal(node.input(0).dims(), node.input(1).dims()),
                     "it does not broadcast");
    case TENON_OP_MATMUL:
      return require(node.input(1).constant() != 0 && node.input(1).rank() == 2,
                     "the weights must be a constant matrix");
    case TENON_OP_SOFTMAX:
      return require(node.attributes<TenonSoftmax>().logarithm == 0, "it takes no logarithm");
    default: return require(node.is_custom(kSwish), "it has no kernel for this operator");
  }
}

template <class Function>
Kernel elementwise(const Node& node, Function function) {
  return [=](const Operands& operands) {
    std::ranges::transform(operands.input<float>(), operands.output<float>().begin(),
                           [&](float x) { return clamped(node, function(x)); });
  };
}

Kernel add(const Node& node) {
  return [=](const Operands& operands) {
    std::ranges::transform(operands.input<float>(0), operands.input<float>(1),
                           operands.output<float>().begin(),
                           [&](float a, float b) { return clamped(node, a + b); });
  };
}

// The weights with one row for each output. The host keeps one copy for all sessions and shapes.
const float* packed_weights(const Graph& graph, const Node& node) {
  const Tensor weights = node.input(1);
  const bool has_such_rows = node.attributes<TenonMatmul>().b_transposed != 0;
  const auto pack = [&](std::byte* packed) {
    const Borrowed original = graph.borrow(weights);
    for (int64_t i = 0; i < weights.count(); ++i) {
      const int64_t to =
          has_such_rows ? i : i % weights.dim(1) * weights.dim(0) + i / weights.dim(1);
      std::memcpy(packed + to * sizeof(float), original.get() + i * sizeof(float), sizeof(float));
    }
  };
  const std::array<int64_t, 2> key{static_cast<int64_t>(weights.constant()), has_such_rows};
  return reinterpret_cast<const float*>(graph.cached(key, weights.bytes(), pack));
}

Kernel matmul(const Graph& graph, const Node& node) {
  const float* weights = packed_weights(graph, node);
  const int64_t depth = node.input(0).dim(-1);
  const int64_t columns = node.output().dim(-1);
  return [=](const Operands& operands) {
    const std::span bias = operands.input<float>(2);
    const std::span result = operands.output<float>();
    for (int64_t i = 0; i < std::ssize(result); ++i) {
      const float* row = operands.input<float>().data() + i / columns * depth;
      const float start = bias.empty() ? 0 : bias[i % columns];
      result[i] =
          clamped(node, std::inner_product(row, row + depth, weights + i % columns * depth, start));
    }
  };
}

Kernel softmax(const Node& node) {
  const float beta = node.attributes<TenonSoftmax>().beta;
  const auto width = static_cast<size_t>(node.output().dim(-1));
  return [=](const Operands& operands) {
    for (size_t start = 0; start < operands.input<float>().size(); start += width) {
      const std::span row = operands.output<float>().subspan(start, width);
      std::ranges::transform(operands.input<float>().subspan(start, width), row.begin(),
                             [&](float x) { return beta * x; });
      const float peak = std::ranges::max(row);
      float sum = 0;
      for (float& y : row) sum += y = std::exp(y - peak);
      for (float& y : row) y /= sum;
    }
  };
}

Kernel swish(const Node& node) {
  const float beta =
      tenon::number_option(tenon::options_of(node.attributes<TenonCustom>()), "beta", 1.0F);
  return elementwise(node, [beta](float x) { return x / (1 + std::exp(-beta * x)); });
}

struct Backend {
  Backend(const TenonHost& host, std::span<const TenonOption> options) {
    if (!options.empty())
      throw std::invalid_argument(std::string("unknown option '") + options[0].key + "'");
    host.log(host.context, TENON_LOG_INFO, "opened");
  }

  static Properties properties() { return {.device = "plain C++", .custom_operators = {kSwish}}; }
  static std::vector<Form> custom_shapes(const Node& node) { return {Form::of(node.input(0))}; }

  static void check(const Node& node) { check_node(node); }
  static double estimate(const Node& node) { return node.seconds_at(1e9, 4e9); }

  static std::unique_ptr<NodeProgram> create(const Graph& graph) {
    return std::make_unique<NodeProgram>(graph, [&](const Node& node) {
      switch (node.op()) {
        case TENON_OP_UNARY: return elementwise(node, [](float x) { return x; });
        case TENON_OP_BINARY: return add(node);
        case TENON_OP_MATMUL: return matmul(graph, node);
        case TENON_OP_SOFTMAX: return softmax(node);
        default: return swish(node);
      }
    });
  }
};

}  // namespace

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return table<Backend>("example", host_abi_version);
}
