// Builds a graph on seeded random data, and compares it before and after the passes.
#pragma once

#include <string>
#include <vector>

#include "core/graph/builder_state.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {

// Holds what a Builder needs, ahead of the Builder itself.
struct Workspace {
  graph::ConstantStore store;
  Builder::State state{store};
};

class Workbench : public Workspace, public Builder {
 public:
  explicit Workbench(uint64_t seed = 1) : Builder(state), random(seed) {}

  Value input(const Shape& shape, const Encoding& encoding = TENON_FLOAT32);
  // A random constant; floats lie in [-1, 1).
  Value weights(const Shape& shape, const Encoding& encoding = TENON_FLOAT32);
  // A random float32 constant in [0.5, 1.5).
  Value gains(const Shape& shape);

  // As the ONNX importer lowers these.
  Value to_channels_last(Value x);
  Value to_channels_first(Value x);
  Value conv_nchw(Value x, Value weights, Value bias = {},
                  const Window& window = {.padding = Padding::kSameUpper});
  Value quantize(Value x, const Encoding& encoding);
  Value dequantize(Value codes, const Encoding& encoding);

  // Optimises the graph and gives its nodes' names, with spaces between. It fails the test if an
  // output moves by more than float32 rounding, or by more than `step` where that is given.
  std::string optimize(const Values& outputs, double step = 0);

  // Of the graph as it now is.
  const graph::Node& node(size_t index) const { return state.graph.nodes[index]; }
  const Shape& node_shape(size_t index) const { return shape({node(index).outputs[0]}); }
  std::string node_names() const;

  Random random;

 private:
  // The real values of each output.
  std::vector<std::vector<double>> evaluate();

  std::vector<Tensor> input_data_;
};

inline const Encoding kUint8{TENON_UINT8, 0.02F, 120};
inline const Encoding kCoarseUint8{TENON_UINT8, 0.05F, 100};
inline const Encoding kInt8{TENON_INT8, 0.01F, -3};

// int8, with a scale for each index of the axis.
Encoding per_channel(int64_t channels, int axis = 0);

}  // namespace tenon::test
