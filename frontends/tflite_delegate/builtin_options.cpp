#include "frontends/tflite_delegate/builtin_options.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <variant>

namespace tenon::delegate {
namespace {

using O = tflite::Options;
using tflite::Activation;
using tflite::PaddingScheme;

enum class Special : uint8_t {
  kIgnored,     // an int that changes no real result, or repeats what the tensors declare
  kZero,        // an int of which Tenon takes only the default
  kMirrorMode,  // an int
  kDims,        // eight ints, then how many are used
  kBoundaries,  // a count, then a pointer to floats
};
using enum Special;

using Field =
    std::variant<Special, bool O::*, int32_t O::*, float O::*, Activation O::*, PaddingScheme O::*>;

struct Layout {
  std::vector<std::string_view> builtins;
  std::vector<Field> fields;  // in order, up to the last that matters
};

const std::vector<Layout>& layouts() {
  static const std::vector<Layout> kLayouts{
      {{"CONV_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_w, &O::dilation_h}},
      {{"DEPTHWISE_CONV_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, kIgnored, &O::activation, &O::dilation_w,
        &O::dilation_h}},
      {{"CONV_3D", "CONV_3D_TRANSPOSE"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::stride_d, &O::dilation_w, &O::dilation_h,
        &O::dilation_d, &O::activation}},
      {{"TRANSPOSE_CONV"}, {&O::padding, &O::stride_w, &O::stride_h, &O::activation}},
      {{"AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::filter_w, &O::filter_h, &O::activation}},
      {{"FULLY_CONNECTED"}, {&O::activation, kZero, &O::keep_dims}},
      {{"BATCH_MATMUL"}, {&O::transpose_a, &O::transpose_b}},
      {{"ADD", "SUB", "MUL", "DIV", "L2_NORMALIZATION", "RNN"}, {&O::activation}},
      {{"SOFTMAX"}, {&O::beta}},
      {{"LEAKY_RELU"}, {&O::alpha}},
      {{"GELU"}, {&O::approximate}},
      {{"LOCAL_RESPONSE_NORMALIZATION"}, {&O::radius, &O::bias, &O::alpha, &O::beta}},
      {{"FAKE_QUANT"}, {&O::min, &O::max, &O::bits, &O::narrow_range}},
      {{"BUCKETIZE"}, {kBoundaries}},
      {{"MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL"},
       {&O::keep_dims}},
      {{"CUMSUM"}, {&O::exclusive, &O::reverse}},
      {{"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}, {&O::align_corners, &O::half_pixel_centers}},
      {{"SPACE_TO_DEPTH", "DEPTH_TO_SPACE"}, {&O::block_size}},
      {{"RESHAPE", "SQUEEZE"}, {kDims}},
      {{"CONCATENATION"}, {&O::axis, &O::activation}},
      {{"PACK", "UNPACK"}, {kIgnored, &O::axis}},
      {{"ONE_HOT"}, {&O::axis}},
      {{"GATHER"}, {&O::axis, &O::batch_rank}},
      {{"REVERSE_SEQUENCE"}, {&O::axis, &O::batch_axis}},
      {{"MIRROR_PAD"}, {kMirrorMode}},
      {{"STRIDED_SLICE"},
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_axis_mask,
        &O::end_is_offset}},
      {{"SVDF"}, {&O::rank, &O::activation}},
      {{"UNIDIRECTIONAL_SEQUENCE_RNN"}, {&O::time_major, &O::activation}},
      {{"BIDIRECTIONAL_SEQUENCE_RNN"}, {&O::time_major, &O::activation, &O::merge_outputs}},
      {{"LSTM"}, {&O::activation, &O::cell_clip, &O::projection_clip, kZero}},
      {{"UNIDIRECTIONAL_SEQUENCE_LSTM"},
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::time_major}},
      {{"BIDIRECTIONAL_SEQUENCE_LSTM"},
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::merge_outputs, &O::time_major}},
  };
  return kLayouts;
}

// Walks a C struct. Each call gives false if Tenon cannot honour the field's value.
class FieldReader {
 public:
  FieldReader(const void* stored, O& options)
      : stored_(static_cast<const std::byte*>(stored)), options_(&options) {}

  template <class T>
  bool operator()(T O::* member) {
    options_->*member = next<T>();
    return true;
  }

  bool operator()(Activation O::* member) {
    const auto code = next<uint32_t>();
    if (code > static_cast<uint32_t>(Activation::kTanh)) return false;
    options_->*member = static_cast<Activation>(code);
    return true;
  }

  bool operator()(PaddingScheme O::* member) {
    const auto code = next<int32_t>();
    options_->*member = code == 1 ? PaddingScheme::kSame : PaddingScheme::kValid;
    return code == 1 || code == 2;
  }

  bool operator()(Special field) {
    if (field == kDims) {
      const auto dims = next<std::array<int32_t, 8>>();
      options_->dims.assign(dims.begin(), dims.begin() + std::min(next<uint32_t>(), 8U));
      return true;
    }
    const auto value = next<int32_t>();
    if (field == kMirrorMode) options_->symmetric = value == 2;
    if (field == kBoundaries) {
      const auto* first = next<const float*>();
      options_->boundaries.assign(first, first + value);
    }
    return field != kZero || value == 0;
  }

 private:
  template <class T>
  T next() {
    offset_ = (offset_ + alignof(T) - 1) / alignof(T) * alignof(T);
    T value;
    std::memcpy(static_cast<void*>(&value), stored_ + offset_, sizeof(T));
    offset_ += sizeof(T);
    return value;
  }

  const std::byte* stored_;
  size_t offset_ = 0;
  O* options_;
};

}  // namespace

bool read_builtin_options(std::string_view builtin, const void* stored, O& options) {
  const auto layout = std::ranges::find_if(
      layouts(), [&](const Layout& one) { return std::ranges::count(one.builtins, builtin) != 0; });
  if (layout == layouts().end() || stored == nullptr) return true;
  FieldReader reader(stored, options);
  return std::ranges::all_of(layout->fields,
                             [&](const Field& field) { return std::visit(reader, field); });
}

}  // namespace tenon::delegate
