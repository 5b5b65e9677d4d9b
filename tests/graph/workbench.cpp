#include "tests/graph/workbench.hpp"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>

#include <tenon/compose.hpp>

#include "core/passes/optimize.hpp"

namespace tenon::test {
namespace {

using graph::Form;
using graph::Graph;
using graph::TensorId;

// The rules of operators.h that a rewrite could break without the reference kernels minding.
void expect_valid(const Graph& graph) {
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const graph::Node& node = graph.nodes[index];
    SCOPED_TRACE(display_name(node));
    const Form& in = graph.tensors[node.inputs[0]];
    const Form& out = graph.tensors[node.outputs[0]];
    const bool moves = node.op >= TENON_OP_TRANSPOSE && node.op <= TENON_OP_SCATTER_ND;
    const bool aligns = node.op == TENON_OP_BINARY || node.op == TENON_OP_SELECT ||
                        node.op == TENON_OP_CONCAT || node.op == TENON_OP_BROADCAST;
    for (const TensorId id : node.inputs) {
      if (id == TENON_ABSENT) continue;
      const graph::GraphTensor& operand = graph.tensors[id];
      EXPECT_LT(operand.producer, static_cast<graph::NodeId>(index));
      EXPECT_TRUE(!aligns || operand.rank() == out.rank());
      EXPECT_TRUE(node.op != TENON_OP_BINARY || operand.type() == in.type());
      EXPECT_TRUE(node.op != TENON_OP_CONCAT || operand.encoding == out.encoding);
    }
    EXPECT_TRUE(!moves || (in.encoding == out.encoding && node.clamp == Clamp{}));
    EXPECT_TRUE(node.op != TENON_OP_RESHAPE || in.bytes() == out.bytes());
  }
}

void expect_close(const std::vector<double>& got, const std::vector<double>& wanted, double step) {
  double largest = 1;
  for (const double value : wanted) largest = std::max(largest, std::abs(value));
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t i = 0; i < got.size(); ++i) {
    ASSERT_NEAR(got[i], wanted[i], 2e-5 * largest + step) << "at element " << i;
  }
}

}  // namespace

Value Workbench::input(const Shape& shape, const Encoding& encoding) {
  input_data_.push_back(random.tensor(encoding.type, shape));
  return state.add_input("input", encoding, shape);
}

Value Workbench::weights(const Shape& shape, const Encoding& encoding) {
  return state.add_literal({encoding, shape}, random.tensor(encoding.type, shape).data());
}

Value Workbench::gains(const Shape& shape) { return constant(random.reals(shape, 0.5F, 1.5F)); }

Value Workbench::to_channels_last(Value x) { return compose::channels_last(*this, x); }

Value Workbench::to_channels_first(Value x) { return compose::channels_first(*this, x); }

Value Workbench::conv_nchw(Value x, Value weights, Value bias, const Window& window) {
  return to_channels_first(conv(to_channels_last(x), to_channels_last(weights), bias, window));
}

Value Workbench::quantize(Value x, const Encoding& encoding) {
  return reinterpret(convert(x, encoding), encoding.type);
}

Value Workbench::dequantize(Value codes, const Encoding& encoding) {
  return convert(reinterpret(codes, encoding), TENON_FLOAT32);
}

std::string Workbench::optimize(const Values& outputs, double step) {
  std::vector<Form> forms;
  for (const Value y : outputs) {
    state.add_output(y);
    forms.push_back(state.tensor(y));
  }
  const auto wanted = evaluate();
  passes::optimize(state.graph, store);
  SCOPED_TRACE(node_names());
  expect_valid(state.graph);
  const auto got = evaluate();
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(forms[i] == state.tensor({state.graph.outputs[i]}));
    expect_close(got[i], wanted[i], step);
  }
  return node_names();
}

std::string Workbench::node_names() const {
  std::string names;
  for (const graph::Node& each : state.graph.nodes) {
    names += (names.empty() ? "" : " ") + display_name(each);
  }
  return names;
}

// Repeats each node on constants, which the store then computes.
std::vector<std::vector<double>> Workbench::evaluate() {
  const Graph& graph = state.graph;
  Builder::State replay(store);
  Values values(graph.tensors.size());
  for (size_t id = 0; id < values.size(); ++id) {
    if (graph.tensors[id].constant) values[id] = replay.add_constant(graph.tensors[id].constant);
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const TensorId id = graph.inputs[i];
    values[id] = replay.add_literal(graph.tensors[id], input_data_[i].data());
  }
  for (const graph::Node& each : graph.nodes) {
    Values operands;
    for (const TensorId id : each.inputs) operands.push_back(id < 0 ? Value{} : values[id]);
    std::vector<Form> forms;
    forms.reserve(each.outputs.size());
    for (const TensorId id : each.outputs) forms.push_back(graph.tensors[id]);
    Value next = replay.add_node(each, operands, forms);
    for (const TensorId id : each.outputs) values[id] = {next.id++};
  }
  std::vector<std::vector<double>> results;
  results.reserve(graph.outputs.size());
  for (const TensorId id : graph.outputs) results.push_back(Builder(replay).read_reals(values[id]));
  return results;
}

Encoding per_channel(int64_t channels, int axis) {
  Quantization q{.axis = axis};
  for (int64_t i = 0; i < channels; ++i) q.scales.push_back(0.001F * static_cast<float>(1 + i % 4));
  return {TENON_INT8, std::move(q)};
}

}  // namespace tenon::test
