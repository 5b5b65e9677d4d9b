// Reads the builtins' option tables.
#include <type_traits>
#include <variant>

#include "core/import/tflite/file/readers.hpp"

namespace tenon::tflite {
namespace {

using O = Options;

// A field that changes no real result, or that repeats what the tensors declare.
struct Ignored {};
// A one-byte field of which Tenon takes only the default.
struct Zero {};

using Field =
    std::variant<Ignored, Zero, bool O::*, int32_t O::*, float O::*, Activation O::*,
                 PaddingScheme O::*, Shape O::*, std::vector<float> O::*, std::string O::*>;

constexpr Ignored kIgnored;
constexpr Zero kZero;
constexpr int kBidirectionalLstm = 69;

// Each table's fields in order, by the table's number in its union.
const std::map<int, std::vector<Field>>& layouts() {
  static const std::map<int, std::vector<Field>> kLayouts{
      // CONV_2D
      {1,
       {&O::padding, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_w, &O::dilation_h,
        kIgnored}},
      // DEPTHWISE_CONV_2D
      {2,
       {&O::padding, &O::stride_w, &O::stride_h, kIgnored, &O::activation, &O::dilation_w,
        &O::dilation_h}},
      // pools
      {5, {&O::padding, &O::stride_w, &O::stride_h, &O::filter_w, &O::filter_h, &O::activation}},
      {6, {&O::rank, &O::activation, kIgnored}},                        // SVDF
      {7, {&O::activation, kIgnored}},                                  // RNN
      {8, {&O::activation, kZero, &O::keep_dims, kIgnored, kIgnored}},  // FULLY_CONNECTED
      {9, {&O::beta}},                                                  // SOFTMAX
      {10, {&O::axis, &O::activation}},                                 // CONCATENATION
      {11, {&O::activation, kIgnored}},                                 // ADD
      {12, {&O::activation}},                                           // L2_NORMALIZATION
      {13, {&O::radius, &O::bias, &O::alpha, &O::beta}},  // LOCAL_RESPONSE_NORMALIZATION
      {14, {&O::activation, &O::cell_clip, &O::projection_clip, kZero, kIgnored}},  // LSTM
      {15, {kIgnored, kIgnored, &O::align_corners, &O::half_pixel_centers}},  // RESIZE_BILINEAR
      {17, {&O::dims}},                                                       // RESHAPE
      {19, {&O::block_size}},                                                 // SPACE_TO_DEPTH
      {21, {&O::activation}},                                                 // MUL
      {23, {&O::axis, &O::batch_rank}},                                       // GATHER
      {27, {&O::keep_dims}},                                                  // reductions
      {28, {&O::activation, kIgnored}},                                       // SUB
      {29, {&O::activation}},                                                 // DIV
      {30, {&O::dims}},                                                       // SQUEEZE
      {31, {&O::time_major, &O::activation, kIgnored}},  // UNIDIRECTIONAL_SEQUENCE_RNN
      // STRIDED_SLICE
      {32,
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_axis_mask,
        &O::end_is_offset}},
      {35, {kIgnored}},                                                           // SPLIT
      {37, {kIgnored, kIgnored}},                                                 // CAST
      {40, {kIgnored}},                                                           // ARG_MAX
      {49, {&O::padding, &O::stride_w, &O::stride_h, &O::activation, kIgnored}},  // TRANSPOSE_CONV
      {50, {kIgnored}},                                                           // SPARSE_TO_DENSE
      {55, {kIgnored}},                                                           // SHAPE
      {57, {kIgnored}},                                                           // ARG_MIN
      {58, {&O::min, &O::max, &O::bits, &O::narrow_range}},                       // FAKE_QUANT
      {59, {kIgnored, &O::axis}},                                                 // PACK
      {61, {&O::axis}},                                                           // ONE_HOT
      {64, {kIgnored, &O::axis}},                                                 // UNPACK
      {kBidirectionalLstm,
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::merge_outputs, &O::time_major,
        kIgnored}},
      // BIDIRECTIONAL_SEQUENCE_RNN
      {70, {&O::time_major, &O::activation, &O::merge_outputs, kIgnored}},
      // UNIDIRECTIONAL_SEQUENCE_LSTM
      {71,
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::time_major, kIgnored, kIgnored}},
      {74, {&O::align_corners, &O::half_pixel_centers}},    // RESIZE_NEAREST_NEIGHBOR
      {75, {&O::alpha}},                                    // LEAKY_RELU
      {77, {&O::symmetric}},                                // MIRROR_PAD
      {79, {kIgnored}},                                     // SPLIT_V
      {80, {kIgnored}},                                     // UNIQUE
      {87, {&O::axis, &O::batch_axis}},                     // REVERSE_SEQUENCE
      {92, {&O::subgraph, &O::second_subgraph}},            // IF
      {93, {&O::subgraph, &O::second_subgraph}},            // WHILE
      {94, {&O::block_size}},                               // DEPTH_TO_SPACE
      {101, {&O::transpose_a, &O::transpose_b, kIgnored}},  // BATCH_MATMUL
      {102, {&O::exclusive, &O::reverse}},                  // CUMSUM
      {103, {&O::subgraph}},                                // CALL_ONCE
      // CONV_3D and CONV_3D_TRANSPOSE
      {106,
       {&O::padding, &O::stride_d, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_d,
        &O::dilation_w, &O::dilation_h}},
      {111, {&O::container, &O::shared_name}},  // VAR_HANDLE
      {115, {&O::boundaries}},                  // BUCKETIZE
      {116, {&O::approximate}},                 // GELU
      // STABLEHLO_COMPOSITE
      {kSecondUnion + 21, {kIgnored, &O::subgraph, kIgnored, kIgnored, kIgnored}},
  };
  return kLayouts;
}

// Gives false if Tenon cannot honour the field's value.
struct FieldReader {
  const FlatTable& table;
  int position;
  Options& options;

  bool operator()(Ignored /*field*/) const { return true; }
  bool operator()(Zero /*field*/) const { return table.scalar<uint8_t>(position) == 0; }

  template <class T>
  bool operator()(T O::* member) const {
    T& value = options.*member;
    if constexpr (std::is_same_v<T, bool>) {
      value = table.scalar<uint8_t>(position, value) != 0;
    } else if constexpr (std::is_same_v<T, Shape>) {
      value = table.shape(position);
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      value = table.vector<float>(position);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = table.string(position);
    } else {
      value = table.scalar<T>(position, value);
    }
    return true;
  }
};

}  // namespace

bool read_options(int table_type, const FlatTable& table, Options& options) {
  const auto layout = layouts().find(table_type);
  int position = 0;
  if (layout != layouts().end()) {
    if (table_type == kBidirectionalLstm) options.time_major = true;  // this table's default
    for (const Field& field : layout->second) {
      if (!std::visit(FieldReader{table, position++, options}, field)) return false;
    }
  }
  return !table.has_any_from(position) && options.activation <= Activation::kTanh &&
         options.padding <= PaddingScheme::kValid;
}

}  // namespace tenon::tflite
