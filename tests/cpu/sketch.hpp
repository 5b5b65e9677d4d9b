// Draws a random graph, and holds the CPU backends' results on it against the reference's.
#pragma once

#include <functional>
#include <vector>

#include <tenon/tenon.hpp>

#include "tests/support/random.hpp"

namespace tenon::test {

// A drawing runs twice from one seed: first to learn the inputs that it asks for, and then on them.
class Sketch : public Random {
 public:
  Sketch(uint64_t seed, Builder& builder, Type type, const Values* inputs)
      : Random(seed), builder(builder), type(type), inputs_(inputs) {}

  Builder& builder;
  const Type type;  // of the activations

  bool is_quantized() const { return !is_float(type); }
  // For activations of about this size.
  Encoding encoding(float range = 2);
  // Odd and even, below, at and above each vector width.
  int64_t channels() {
    return pick<int64_t>({1, 2, 3, 4, 5, 8, 9, 12, 16, 17, 24, 32, 35, 48, 70});
  }
  Shape shape(int rank, int64_t largest = 7);
  // An encoding for the result, and sometimes a clamp.
  Result result(float range = 4);

  // Random elements, as an input of the graph or as a constant.
  Value input(const Shape& shape) { return input(shape, encoding()); }
  Value input(const Shape& shape, const Encoding& encoding);
  Value input(const Tensor& elements, const Encoding& encoding);
  Value constant(const Shape& shape, const Encoding& encoding);
  Value operand(const Shape& shape, const Encoding& encoding) {
    return chance() ? input(shape, encoding) : constant(shape, encoding);
  }

  std::vector<TensorInfo> declared;
  std::vector<Tensor> data;

 private:
  Tensor elements(const Shape& shape, Type element_type);
  Value as_constant(const Tensor& elements, const Encoding& encoding);

  const Values* inputs_;
};

using Drawing = std::function<Values(Sketch&)>;

// The common types twice as often as the others.
inline const std::vector<Type> kEveryType{TENON_FLOAT32, TENON_INT8,  TENON_UINT8,   TENON_FLOAT32,
                                          TENON_INT8,    TENON_UINT8, TENON_FLOAT16, TENON_INT16};

struct Trials {
  int count = 40;
  std::vector<Type> types{TENON_FLOAT32, TENON_INT8, TENON_UINT8};
  std::vector<int> strip_rows{1, 3};  // besides the scheduler's own choice
  int winograd = 0;
  float tolerance = 1e-5F;  // for float32, as a share of the largest result
};

// On every instruction set, the CPU backend alone runs each drawn graph. Integers match the
// reference exactly, and floats closely; no result depends on the threads or the strips. Every
// input and output ends at a guard page.
void expect_matches_reference(const Drawing& drawing, const Trials& trials = {});

}  // namespace tenon::test
