#pragma once

#include <vector>

#include <tenon/tenon.hpp>

#include "frontends/tflite_delegate/claim.hpp"

namespace tenon::delegate {

// Stands in LiteRT's graph for one part, and runs it in place on LiteRT's tensors.
class Kernel {
 public:
  Kernel(const Runtime& runtime, Part part);

  // Plans for the inputs' shapes, and sizes the outputs; or, if their sizes depend on data, makes
  // them dynamic.
  void prepare(litert::Context& context);
  void invoke(litert::Context& context);

 private:
  void read_inputs(const litert::Context& context);

  Session session_;
  std::vector<int> input_indices_;
  std::vector<int> output_indices_;
  std::vector<Shape> input_shapes_;
  std::vector<TensorView> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace tenon::delegate
