// TFLite's operators apart from any file, and their lowering onto a Builder. The importer, the
// delegate and NNAPI all go through it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/builder.hpp>

namespace tenon::tflite {

// These two are numbered as in the file format, which lacks NNAPI's sigmoid for recurrent layers.
enum class Activation : uint8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSigmoid = 6 };
enum class PaddingScheme : uint8_t { kSame, kValid };

// The options of all builtins. Each reads the few that it has.
struct Options {
  Activation activation = Activation::kNone;

  // Windows, blocks and resizing
  PaddingScheme padding = PaddingScheme::kSame;
  int32_t stride_d = 0, stride_h = 0, stride_w = 0;
  int32_t dilation_d = 1, dilation_h = 1, dilation_w = 1;
  int32_t filter_h = 0, filter_w = 0;
  int32_t block_size = 0;
  bool align_corners = false;
  bool half_pixel_centers = false;
  bool symmetric = false;  // a mirror that repeats the edge

  // Axes and shapes
  int32_t axis = 0;
  int32_t batch_axis = 0;
  int32_t batch_rank = 0;
  bool keep_dims = false;
  Shape dims;  // a new shape, or the axes to squeeze
  bool exclusive = false;
  bool reverse = false;

  // Strided slices
  int32_t begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
  bool end_is_offset = false;

  // Arithmetic
  bool transpose_a = false, transpose_b = false;
  float alpha = 0, beta = 0, bias = 0;
  int32_t radius = 0;
  bool approximate = false;
  std::vector<float> boundaries;
  float min = 0, max = 0;
  int32_t bits = 0;
  bool narrow_range = false;

  // Recurrent layers
  float cell_clip = 0, projection_clip = 0;
  bool time_major = false;
  bool merge_outputs = false;
  int32_t rank = 0;

  // Control flow and variables
  int32_t subgraph = 0;         // what is called: IF's first branch, WHILE's condition
  int32_t second_subgraph = 0;  // IF's other branch, WHILE's body
  std::string container, shared_name;

  // A custom operator's, in a form of its own.
  std::span<const std::byte> custom;
};

// A complex64 element is held as the uint64 of the same bytes, so whatever only moves elements
// needs no other case for it.
inline constexpr Type kComplexBits = TENON_UINT64;

// What an operator needs from its caller besides lower().
enum class Role : uint8_t {
  kComputes,
  kMoves,       // takes complex elements too
  kComplex,     // takes or gives complex elements
  kPadded,      // gives an extra value: how many rows of its first output to keep
  kRecurrent,   // updates the inputs that hold its state
  kArgMaxPool,  // gives an extra value: its second output as int32, which kUnpool takes as well
  kUnpool,
  // The rest have no lowering.
  kIf,
  kWhile,
  kComposite,
  kCallOnce,
  kVariableHandle,
  kReadVariable,
  kAssignVariable,
};

class Call;

struct OperatorKind {  // NOLINT(clang-analyzer-optin.performance.Padding): in the table's order
  int32_t code = 0;
  std::string_view name;
  Values (*lowering)(Builder&, Call&) = nullptr;
  Role role = Role::kComputes;

  bool is_supported() const { return lowering != nullptr || role != Role::kComputes; }
};

inline constexpr int32_t kCustomCode = 32;

// Every builtin of the format and every custom operator that Tenon takes.
TENON_API std::span<const OperatorKind> operator_kinds();
// Null if unknown. The name matters only with kCustomCode.
TENON_API const OperatorKind* find_operator_kind(int32_t code, std::string_view custom_name);
// By its name in the format, as "CONV_2D". Throws if there is none.
TENON_API const OperatorKind& operator_kind(std::string_view name);

struct Operator {
  const OperatorKind* kind = nullptr;
  Options options;
  std::vector<Encoding> outputs;  // as declared
};

// Gives the outputs in their declared encodings, then any extra value of the operator's role. An
// input that holds a recurrent layer's state is replaced by its next value.
TENON_API Values lower(Builder& b, const Operator& op, Values& inputs);

// Throws for an activation that is not a clamp.
TENON_API Clamp clamp_of(Activation activation);

// The same real values in `encoding`; or the same codes, if just one of the two has a scale.
TENON_API Value conform(Builder& b, Value x, const Encoding& encoding);

}  // namespace tenon::tflite
