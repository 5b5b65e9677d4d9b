// Draws a random graph, with its inputs, from a seed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

#include "frontends/conformance/random.hpp"

namespace tenon::conformance {

// What a drawing's activations are.
struct Activations {
  // Integers of 8 and 16 bits are quantised.
  Activations(Type type)  // NOLINT(google-explicit-constructor)
      : Activations(type, is_integer(type) && bit_width(type) <= 16) {}
  Activations(Type type, bool quantized) : type(type), quantized(quantized) {}

  Type type;
  bool quantized;
  // Floats have 8 significant bits, so that a backend which stores them in 16 bits finds the same
  // ties, signs and whole numbers in them.
  bool coarse = false;
};

// A drawing runs twice from one seed: first to learn the inputs that it asks for, and then on them.
class Sketch : public Random {
 public:
  Sketch(uint64_t seed, Builder& builder, Activations activations, const Values* inputs)
      : Random(seed),
        builder(builder),
        type(activations.type),
        activations_(activations),
        inputs_(inputs) {}

  Builder& builder;
  const Type type;  // of the activations

  bool is_quantized() const { return activations_.quantized; }
  // For activations of about this size.
  Encoding encoding(float range = 2);
  // Odd and even, below, at and above each vector width.
  int64_t channels() {
    return pick<int64_t>({1, 2, 3, 4, 5, 8, 9, 12, 16, 17, 24, 32, 35, 48, 70});
  }
  Shape shape(int rank, int64_t largest = 7);
  // An encoding for the result, and sometimes a clamp.
  Result result(float range = 4);

  // Random elements, as an input of the graph or as a constant. An input's must suit the graph in
  // any order.
  Value input(const Shape& shape) { return input(shape, encoding()); }
  Value input(const Shape& shape, const Encoding& encoding);
  Value input(const Tensor& elements, const Encoding& encoding);
  // Plain, of the activations' type, in [low, high).
  Value input(const Shape& shape, float low, float high);
  Value constant(const Shape& shape, const Encoding& encoding);
  Value operand(const Shape& shape, const Encoding& encoding) {
    return chance() ? input(shape, encoding) : constant(shape, encoding);
  }

  std::vector<TensorInfo> declared;
  std::vector<Tensor> data;

 private:
  Tensor elements(const Shape& shape, Type element_type);
  Tensor stored_as(Type element_type, const Tensor& floats) const;
  Value as_constant(const Tensor& elements, const Encoding& encoding);

  Activations activations_;
  const Values* inputs_;
};

using Drawing = std::function<Values(Sketch&)>;

struct Drawn {
  Model model;
  std::vector<Tensor> inputs;  // each ends at a guard page

  std::vector<Shape> shapes() const;
};

Drawn draw(const Drawing& drawing, uint64_t seed, Activations activations);

// As "float32", or "int8q" if quantised.
std::string describe(const Encoding& encoding);
// A line for each node, with its tensors and its backend.
std::string describe(const Plan& plan);

}  // namespace tenon::conformance
