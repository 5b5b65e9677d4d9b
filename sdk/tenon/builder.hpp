// Builds a graph for one set of input shapes. Every value's shape is known as soon as it exists, so
// shape arithmetic is ordinary C++.
//
// Each method checks its operator's rules (operators.h) and throws Error naming the tensor and the
// rule broken. Negative axes count from the end. An operator whose inputs are all constant gives a
// constant, which is computed only if something reads it, and once per model.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <tenon/operators.h>
#include <tenon/tensor.hpp>

namespace tenon {

// A tensor of the graph being built, or a list of them. False if it stands for an absent input.
struct Value {
  int32_t id = TENON_ABSENT;

  explicit operator bool() const { return id != TENON_ABSENT; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;
using Axes = std::vector<int64_t>;

struct Clamp {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool operator==(const Clamp&) const = default;
};

// How an arithmetic operator's result is stored.
struct Result {
  std::optional<Encoding> encoding;  // by default, as the first input is
  Clamp clamp;
};

enum class Padding : uint8_t {
  kExplicit,
  kSameUpper,  // the output has ceil(size / stride) positions, and an odd pad goes at the end
  kSameLower,
};

// One entry per spatial axis. Empty means 1 for strides and dilations, and 0 for pads.
struct Window {
  Shape size;  // a convolution takes it from the weights
  Shape stride;
  Shape dilation;
  Shape pad_begin;
  Shape pad_end;
  Padding padding = Padding::kExplicit;
};

// Where each output position of one axis reads: [size, taps] sources and weights. Without weights
// there is one tap.
struct Resampling {
  std::vector<int32_t> sources;
  std::vector<float> weights;
  int32_t taps = 1;
};

// Elements that outlive every use of the model, such as part of its mapped file.
struct StoredConstant {
  Encoding encoding;
  Shape shape;
  std::span<const std::byte> bytes;  // need not be aligned
};

class TENON_API Builder {
 public:
  struct TENON_INTERNAL State;
  explicit Builder(State& state) : state_(&state) {}

  // References stay valid for as long as the builder does.
  const Shape& shape(Value x) const;
  const Encoding& encoding(Value x) const;
  Type type(Value x) const { return encoding(x).type; }
  int rank(Value x) const { return static_cast<int>(shape(x).size()); }
  int64_t dim(Value x, int64_t axis) const { return shape(x)[checked_axis(axis, rank(x))]; }
  // In [0, rank), or an Error.
  static int checked_axis(int64_t axis, int rank);

  // Copies the elements; equal constants are one.
  Value constant(const TensorView& elements);
  template <class T>
  Value constant(const std::vector<T>& elements, const Shape& shape) {
    expect_count(elements.size(), shape);
    return constant({kTypeOf<T>, shape, elements.data()});
  }
  // Uses the elements in place; their address is their identity.
  Value constant(const StoredConstant& stored);
  // Of rank 0.
  Value scalar(double real, const Encoding& encoding = TENON_FLOAT32);
  bool is_constant(Value x) const;

  // A value's elements, for shapes, axes and the like. If they depend on a run's data, the steps
  // before this one run first, and a plan is kept for each content seen (see recipe.hpp).
  Tensor read(Value x);
  std::vector<int64_t> read_integers(Value x);
  std::vector<double> read_reals(Value x);

  // Gives the nodes that this step adds from here on a name, for plans and for Config's overrides.
  // With "" they are numbered, as "conv_3", which is how Model::build() begins.
  void name_nodes(std::string_view name);

  // A sequence, whose length is known while building.
  Value list(Values items);
  bool is_list(Value x) const;
  const Values& items(Value list) const;

  Value conv(Value x, Value weights, Value bias, const Window& window, int64_t groups = 1,
             const Result& result = {});
  // "Same" padding gives size * stride positions.
  Value conv_transpose(Value x, Value weights, Value bias, const Window& window, int64_t groups = 1,
                       const Result& result = {});
  // With numpy's rules for rank 1.
  Value matmul(Value a, Value b, Value bias = {}, bool b_transposed = false,
               const Result& result = {});
  Value pool(TenonPoolKind kind, Value x, const Window& window, const Result& result = {});
  std::array<Value, 2> arg_max_pool(Value x, const Window& window);
  Value unpool(Value values, Value positions, const Window& window);
  // One Resampling per spatial axis.
  Value resize(Value x, std::span<const Resampling> axes);

  Value unary(const TenonUnary& op, Value x, const Result& result = {});
  Value unary(TenonUnaryKind kind, Value x, const Result& result = {}) {
    return unary({kind, 0, 0}, x, result);
  }
  Value clamp(Value x, Clamp bounds) { return unary(TENON_UNARY_IDENTITY, x, {{}, bounds}); }
  // These two broadcast as numpy does.
  Value binary(TenonBinaryKind kind, Value a, Value b, const Result& result = {});
  Value select(Value condition, Value a, Value b);
  // The same real values, stored another way.
  Value convert(Value x, const Encoding& encoding);
  // The same bytes, read another way. The last axis takes up any change of width.
  Value reinterpret(Value x, const Encoding& encoding);

  // No axes means no reduction.
  Value reduce(TenonReduceKind kind, Value x, const Axes& axes, bool keep_axes,
               const Result& result = {});
  Value arg_reduce(TenonReduceKind kind, Value x, int64_t axis, bool keep_axis, bool last = false);
  Value softmax(Value x, int64_t axis = -1, const TenonSoftmax& op = {1, 0},
                const Result& result = {});
  Value normalize(Value x, Value scale, Value bias, const TenonNormalize& op);
  Value cumulate(Value x, const TenonCumulate& op);
  std::array<Value, 2> top_k(Value x, int64_t k, int64_t axis = -1, bool smallest = false);

  // One size may be -1. Constants may be quantised per channel here and in transpose().
  Value reshape(Value x, Shape shape);
  Value transpose(Value x, const Axes& order);
  // y[i...] = x[begin + i * step...], within bounds. An empty `step` means 1.
  Value slice(Value x, const Shape& begin, const Shape& size, const Shape& step = {});
  // Inputs are converted to `encoding`, which by default is the first one's.
  Value concat(const Values& inputs, int64_t axis, const std::optional<Encoding>& encoding = {});
  // A negative amount crops.
  Value pad(Value x, const Shape& begin, const Shape& end, TenonPadMode mode = TENON_PAD_CONSTANT,
            Value value = {});
  Value broadcast(Value x, const Shape& shape);
  Value gather(Value x, Value indices, int64_t axis, int64_t batch_rank = 0);
  Value gather_nd(Value x, Value indices);
  Value scatter_nd(Value x, Value indices, Value updates,
                   std::optional<TenonReduceKind> combine = {});

  std::array<Value, 3> non_max_suppression(Value boxes, Value scores, const TenonSuppression& op);
  std::array<Value, 3> lstm(Value projected, Value weights, Value h, Value c,
                            const TenonRecurrent& op);
  std::array<Value, 2> gru(Value projected, Value weights, Value bias, Value h,
                           const TenonRecurrent& op);
  Value fourier(Value x, bool inverse);

  // An operator that the Config or a chosen plugin brings. `declared` may give its first outputs
  // their quantisation, and must agree with its shape rule on their types.
  Values custom(std::string_view name, const Values& inputs, std::string_view options = {},
                std::span<const Encoding> declared = {});

 private:
  static void expect_count(size_t count, const Shape& shape);

  State* state_;
};

}  // namespace tenon
