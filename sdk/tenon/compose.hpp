// Operators that are not in Tenon's set, written once in terms of those that are.
//
// Spatial functions are channels-last, negative axes count from the end, and bad arguments throw
// Error. Functions that only move elements take any encoding. Those that compute take floats,
// unless they have a Result: then they also take quantised tensors, and round only once.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include <tenon/builder.hpp>

namespace tenon::compose {

// ---- Constants

// int64, of rank 1.
TENON_API Value integers(Builder& b, const std::vector<int64_t>& elements);
TENON_API Value fill(Builder& b, const Shape& shape, double real, const Encoding& encoding);
// int64 0, 1, 2... along `axis` of a tensor of `rank`, whose other axes have size 1.
TENON_API Value iota(Builder& b, int64_t count, int64_t axis = 0, int rank = 1);
// start, start + step... short of limit. Reads its three one-element arguments.
TENON_API Value range(Builder& b, Value start, Value limit, Value step);

// ---- Arithmetic

// A value, or a number that takes the type of the value beside it.
struct Operand {
  Operand(Value x) : value(x) {}  // NOLINT(google-explicit-constructor)
  Operand(double x) : real(x) {}  // NOLINT(google-explicit-constructor)

  Value value;
  double real = 0;
};

TENON_API Value binary(Builder& b, TenonBinaryKind kind, Operand x, Operand y);
TENON_API Value select(Builder& b, Value condition, Operand x, Operand y);

inline Value add(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_ADD, x, y); }
inline Value sub(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_SUB, x, y); }
inline Value mul(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_MUL, x, y); }
inline Value div(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_DIV, x, y); }
inline Value min(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_MIN, x, y); }
inline Value max(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_MAX, x, y); }
inline Value less(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_LESS, x, y); }
inline Value equal(Builder& b, Operand x, Operand y) { return binary(b, TENON_BINARY_EQUAL, x, y); }

// Applies `body` to x as float32 (float64 stays so), and stores what it gives as `result` says.
TENON_API Value in_float(Builder& b, Value x, const Result& result,
                         const std::function<Value(Value)>& body);

// x / max(sqrt(sum of squares over `axes`), epsilon)
TENON_API Value l2_normalize(Builder& b, Value x, const Axes& axes, float epsilon,
                             const Result& result = {});
// The root of each window's mean square.
TENON_API Value l2_pool(Builder& b, Value x, const Window& window, const Result& result = {});

// x / (bias + alpha * sum of squares from `before` below to `after` above along the axis)^beta
struct LocalResponse {
  int64_t before = 0;
  int64_t after = 0;
  float bias = 1;
  float alpha = 1;
  float beta = 1;
  int64_t axis = -1;
};
TENON_API Value local_response_normalize(Builder& b, Value x, const LocalResponse& op,
                                         const Result& result = {});

// ---- Shapes

// Without `axes`, drops every axis of size 1.
TENON_API Value squeeze(Builder& b, Value x, const std::optional<Axes>& axes = {});
// `axes` are positions in the result.
TENON_API Value unsqueeze(Builder& b, Value x, const Axes& axes);
// To a matrix: the axes before `axis`, which may equal the rank, and the rest.
TENON_API Value flatten(Builder& b, Value x, int64_t axis);
TENON_API Value move_axis(Builder& b, Value x, int64_t from, int64_t to);
inline Value channels_last(Builder& b, Value x) { return move_axis(b, x, 1, -1); }
inline Value channels_first(Builder& b, Value x) { return move_axis(b, x, -1, 1); }
// The shape that numpy gives an elementwise function of the two.
TENON_API Shape broadcast_shape(const Shape& first, const Shape& second);

// ---- Pieces

// Python's x[begin:end:step]: negative bounds count from the end, and are then clamped.
struct Range {
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t step = 1;
};
// One range for each of the first axes.
TENON_API Value strided_slice(Builder& b, Value x, std::span<const Range> ranges);
TENON_API Value slice_axis(Builder& b, Value x, int64_t axis, int64_t begin, int64_t size);
// x at one position of an axis, without that axis.
TENON_API Value pick(Builder& b, Value x, int64_t axis, int64_t position);
TENON_API Value reverse(Builder& b, Value x, const Axes& axes);
// `sizes` add up to the axis' size.
TENON_API Values split(Builder& b, Value x, int64_t axis, const Shape& sizes);
TENON_API Values unstack(Builder& b, Value x, int64_t axis);
TENON_API Value stack(Builder& b, const Values& inputs, int64_t axis,
                      const std::optional<Encoding>& encoding = {});
TENON_API Value tile(Builder& b, Value x, const Shape& repeats);

// ---- Blocks

enum class BlockOrder : uint8_t {
  kBlockMajor,    // depth is (row, column, channel): TensorFlow's order, and ONNX's DCR
  kChannelMajor,  // depth is (channel, row, column): PyTorch's order, and ONNX's CRD
};
// These two take [N, H, W, C].
TENON_API Value depth_to_space(Builder& b, Value x, int64_t block,
                               BlockOrder order = BlockOrder::kBlockMajor);
TENON_API Value space_to_depth(Builder& b, Value x, int64_t block,
                               BlockOrder order = BlockOrder::kBlockMajor);
// One block size, and one amount to pad first or crop last, for each axis after the batch that
// takes part.
TENON_API Value space_to_batch(Builder& b, Value x, const Shape& block, const Shape& pad_begin,
                               const Shape& pad_end);
TENON_API Value batch_to_space(Builder& b, Value x, const Shape& block, const Shape& crop_begin,
                               const Shape& crop_end);

// ---- Resizing. A position is where an output samples an input axis of `size`, in its indices.

// Copies the element at each position, which is whole. Those past an edge take the edge.
TENON_API Resampling nearest_resampling(std::span<const double> positions, int64_t size);

struct Filter {
  std::optional<double> cubic;   // the cubic convolution's coefficient; linear without it
  double width = 1;              // above 1, stretches the filter against aliasing
  bool exclude_outside = false;  // taps past an edge count for nothing, instead of as the edge
};
TENON_API Resampling filtered_resampling(std::span<const double> positions, int64_t size,
                                         const Filter& filter = {});

// As TensorFlow Lite and NNAPI resize [N, S..., C] to the spatial `sizes`, in their float32.
struct ImageResize {
  bool linear = false;  // otherwise nearest
  bool align_corners = false;
  bool half_pixel_centers = false;
};
TENON_API Value resize_image(Builder& b, Value x, const Shape& sizes, const ImageResize& op);

// ---- Indexing

// `on` where the new axis' position equals the index, and `off` elsewhere.
TENON_API Value one_hot(Builder& b, Value indices, int64_t depth, int64_t axis, Value on,
                        Value off);
// y[i, j, k] = x[i, indices[i, j, k], k], for axis 1.
TENON_API Value gather_elements(Builder& b, Value x, Value indices, int64_t axis);
// x with x[i, indices[i, j, k], k] = updates[i, j, k], for axis 1.
TENON_API Value scatter_elements(Builder& b, Value x, Value indices, Value updates, int64_t axis,
                                 std::optional<TenonReduceKind> combine = {});
// Reverses the first lengths[i] steps of batch entry i.
TENON_API Value reverse_sequence(Builder& b, Value x, Value lengths, int64_t time_axis,
                                 int64_t batch_axis);

// ---- Results whose size depends on data. One step gives them padded, and the next trims them.

struct Padded {
  Value rows;   // only the first `count` along axis 0 mean anything
  Value count;  // an integer of rank 0
};
// Reads the count, so `padded` must be inputs of the calling step.
TENON_API Value trim(Builder& b, const Padded& padded);

// The int64 coordinates [count, rank] of the elements that are not zero, in row-major order.
TENON_API Padded nonzero(Builder& b, Value x);

// The distinct slices of x along axis 0. All but `inverse` are padded, with one `count`.
struct Unique {
  Value values;
  Value first;        // int64: where each first occurs
  Value occurrences;  // int64: how often
  Value inverse;      // int64: for each slice of x, its place in `values`
  Value count;
};
// In ascending lexicographic order if `sorted`, and otherwise in order of first occurrence.
TENON_API Unique unique(Builder& b, Value x, bool sorted);

// ---- Recurrent layers, on floats x [T, B, I]. Weights may be quantised. Each is one Builder node
// where its options allow, and is otherwise unrolled.

using Activation = std::function<Value(Value)>;

// What all three have, for G gates of H units and an output of P.
struct Recurrence {
  Value input_weights;      // [G * H, I]
  Value recurrent_weights;  // [G * H, P]
  Value bias;               // [G * H], or absent
  bool reverse = false;
  Value lengths;         // [B], or absent; steps past one's length give zeros and keep the state
  Activation gate;       // a sigmoid if null
  Activation candidate;  // tanh if null
  Clamp input_clamp;     // of W x + bias, before R h is added
};

// h = candidate(W x + R h + bias). Gives every h [T, B, H] and the last h.
TENON_API std::array<Value, 2> rnn(Builder& b, Value x, Value h, const Recurrence& op);

// Gates are (update, reset, new).
struct Gru : Recurrence {
  Value recurrent_bias;     // [3H], or absent
  bool reset_after = true;  // the reset gate multiplies R h + recurrent_bias, and not h
};
TENON_API std::array<Value, 2> gru(Builder& b, Value x, Value h, const Gru& op);

// Gates are (input, forget, cell, output). To couple the input and forget gates, give one the
// other's weights, bias and peepholes negated.
struct Lstm : Recurrence {
  Activation output;  // of the cell state; tanh if null
  Value peepholes;    // [3H] for (input, forget, output), or absent
  // [4H], or absent. Each gate is layer-normalised and scaled so, before its bias is added.
  Value norm_scales;
  float norm_epsilon = 0;
  Value projection;       // [P, H], or absent
  Value projection_bias;  // [P], or absent
  float cell_clip = 0;    // these two: no clip unless positive
  float projection_clip = 0;
};
// Gives every h [T, B, P], the last h and the last c.
TENON_API std::array<Value, 3> lstm(Builder& b, Value x, Value h, Value c, const Lstm& op);

}  // namespace tenon::compose
