#include "frontends/nnapi/operations/table.hpp"

#include <fmt/core.h>

#include "frontends/nnapi/operations/lowerings.hpp"

namespace tenon::nnapi {
namespace lowerings {
namespace {

using enum Role;

constexpr std::string_view kFloats = "FH";
constexpr std::string_view kReals = "FHUS";
constexpr std::string_view kNumbers = "FHUSI";
constexpr std::string_view kAny = "FHUSIBYWZP";
constexpr std::string_view kPool = "x6i?b|x9i?b";
constexpr std::string_view kResize = "xii?b?b?b|xrr?b?b?b";
constexpr bool kHost = true;

// In the order of the API's numbering.
constexpr OperationKind kKinds[] = {
    {"ADD", kNumbers, "xxi", "x", fused, "ADD"},
    {"AVERAGE_POOL_2D", kReals, kPool, "x", average_pool},
    {"CONCATENATION", kReals, "x*i", "x", concatenation, "CONCATENATION"},
    {"CONV_2D", kReals, "xtt4i?b?ii|xtt7i?b?ii", "x", conv},
    {"DEPTHWISE_CONV_2D", kReals, "xtt5i?b?ii|xtt8i?b?ii", "x", depthwise_conv},
    {"DEPTH_TO_SPACE", kReals, "xi?b", "x", move_blocks, "DEPTH_TO_SPACE"},
    {"DEQUANTIZE", "USYP", "x", "F|H", as_builtin, "DEQUANTIZE"},
    {"EMBEDDING_LOOKUP", kNumbers, "Ix", "x", as_builtin, "EMBEDDING_LOOKUP"},
    {"FLOOR", kFloats, "x", "x", as_builtin, "FLOOR"},
    {"FULLY_CONNECTED", kReals, "xxti", "x", fused, "FULLY_CONNECTED"},
    {"HASHTABLE_LOOKUP", kNumbers, "IIx", "xU", hashtable_lookup, "", kComputes, kHost},
    {"L2_NORMALIZATION", kReals, "x?i", "x", l2_normalize},
    {"L2_POOL_2D", kFloats, kPool, "x", l2_pool},
    {"LOCAL_RESPONSE_NORMALIZATION", kFloats, "xi3r?i", "x", local_response_normalize},
    {"LOGISTIC", kReals, "x", "x", as_builtin, "LOGISTIC"},
    {"LSH_PROJECTION", kFloats, "xtxi", "I"},
    {"LSTM", kFloats, "20xirr?4x", "4x", lstm, "LSTM"},
    {"MAX_POOL_2D", kReals, kPool, "x", max_pool},
    {"MUL", kNumbers, "xxi", "x", fused, "MUL"},
    {"RELU", kReals, "x", "x", as_builtin, "RELU"},
    {"RELU1", kReals, "x", "x", as_builtin, "RELU_N1_TO_1"},
    {"RELU6", kReals, "x", "x", as_builtin, "RELU6"},
    {"RESHAPE", kNumbers, "xI", "x", as_builtin, "RESHAPE"},
    {"RESIZE_BILINEAR", kReals, kResize, "x", resize, "RESIZE_BILINEAR"},
    {"RNN", kFloats, "5xi", "xx", rnn, "RNN"},
    {"SOFTMAX", kReals, "xr?i", "x", softmax},
    {"SPACE_TO_DEPTH", kReals, "xi?b", "x", move_blocks, "SPACE_TO_DEPTH"},
    {"SVDF", kFloats, "5xii", "xx", svdf, "SVDF"},
    {"TANH", kReals, "x", "x", as_builtin, "TANH"},
    {"BATCH_TO_SPACE_ND", kReals, "xI?b", "x", batch_to_space},
    {"DIV", "FHI", "xxi", "x", divide, "DIV"},
    {"MEAN", kReals, "xIi", "x", reduce, "MEAN"},
    {"PAD", kReals, "xI", "x", as_builtin, "PAD"},
    {"SPACE_TO_BATCH_ND", kReals, "xII?b", "x", space_to_batch, "SPACE_TO_BATCH_ND"},
    {"SQUEEZE", kReals, "xI", "x", squeeze, "SQUEEZE"},
    {"STRIDED_SLICE", kReals, "x3I3i", "x", strided_slice, "STRIDED_SLICE"},
    {"SUB", kNumbers, "xxi", "x", fused, "SUB"},
    {"TRANSPOSE", kReals, "xI", "x", transpose},
    {"ABS", "FHI", "x", "x", as_builtin, "ABS"},
    {"ARGMAX", kNumbers, "xi", "I", as_builtin, "ARG_MAX"},
    {"ARGMIN", kNumbers, "xi", "I", as_builtin, "ARG_MIN"},
    {"AXIS_ALIGNED_BBOX_TRANSFORM", "FHW", "xtIx", "x", transform_boxes, "", kComputes, kHost},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", kFloats, "48xirrbb8x", "x?x|5x?x", bidirectional_lstm,
     "BIDIRECTIONAL_SEQUENCE_LSTM"},
    {"BIDIRECTIONAL_SEQUENCE_RNN", kFloats, "12xibb", "x?x?x?x", bidirectional_rnn,
     "BIDIRECTIONAL_SEQUENCE_RNN"},
    {"BOX_WITH_NMS_LIMIT", kReals, "xtIrii3r", "xtII", suppress_boxes, "", kPadded, kHost},
    {"CAST", kAny, "x", "x|F|H|I|U", cast, "CAST"},
    {"CHANNEL_SHUFFLE", kReals, "xii", "x", channel_shuffle},
    {"DETECTION_POSTPROCESSING", kFloats, "3x4rb3irrb", "xxII", post_process_detections},
    {"EQUAL", "FHUSIB", "xx", "B", compare, "EQUAL"},
    {"EXP", kFloats, "x", "x", as_builtin, "EXP"},
    {"EXPAND_DIMS", kNumbers, "xi", "x", as_builtin, "EXPAND_DIMS"},
    {"GATHER", kNumbers, "xiI", "x", gather},
    {"GENERATE_PROPOSALS", kReals, "xxttrriirrb", "xtI", generate_proposals, "", kPadded, kHost},
    {"GREATER", "FHUSIB", "xx", "B", compare, "GREATER"},
    {"GREATER_EQUAL", "FHUSIB", "xx", "B", compare, "GREATER_EQUAL"},
    {"GROUPED_CONV_2D", kReals, "xtt5ib|xtt8ib", "x", grouped_conv},
    {"HEATMAP_MAX_KEYPOINT", kReals, "xtb", "xt", heatmap_max_keypoint, "", kComputes, kHost},
    {"INSTANCE_NORMALIZATION", kFloats, "x3rb", "x", instance_normalize},
    {"LESS", "FHUSIB", "xx", "B", compare, "LESS"},
    {"LESS_EQUAL", "FHUSIB", "xx", "B", compare, "LESS_EQUAL"},
    {"LOG", kFloats, "x", "x", as_builtin, "LOG"},
    {"LOGICAL_AND", "B", "xx", "x", as_builtin, "LOGICAL_AND"},
    {"LOGICAL_NOT", "B", "x", "x", as_builtin, "LOGICAL_NOT"},
    {"LOGICAL_OR", "B", "xx", "x", as_builtin, "LOGICAL_OR"},
    {"LOG_SOFTMAX", kFloats, "xri", "x", log_softmax},
    {"MAXIMUM", kNumbers, "xx", "x", as_builtin, "MAXIMUM"},
    {"MINIMUM", kNumbers, "xx", "x", as_builtin, "MINIMUM"},
    {"NEG", "FHI", "x", "x", as_builtin, "NEG"},
    {"NOT_EQUAL", "FHUSIB", "xx", "B", compare, "NOT_EQUAL"},
    {"PAD_V2", kReals, "xIr|xIi", "x", pad_with_value, "PADV2"},
    {"POW", kFloats, "xx", "x", as_builtin, "POW"},
    {"PRELU", kReals, "xx", "x", as_builtin, "PRELU"},
    {"QUANTIZE", kFloats, "x", "U|S", as_builtin, "QUANTIZE"},
    {"QUANTIZED_16BIT_LSTM", "U", "9x4IZx", "Zx"},
    {"RANDOM_MULTINOMIAL", kFloats, "xiI", "I"},
    {"REDUCE_ALL", "B", "xIb", "x", reduce, "REDUCE_ALL"},
    {"REDUCE_ANY", "B", "xIb", "x", reduce, "REDUCE_ANY"},
    {"REDUCE_MAX", kReals, "xIb", "x", reduce, "REDUCE_MAX"},
    {"REDUCE_MIN", kReals, "xIb", "x", reduce, "REDUCE_MIN"},
    {"REDUCE_PROD", kFloats, "xIb", "x", reduce, "REDUCE_PROD"},
    {"REDUCE_SUM", kFloats, "xIb", "x", reduce, "SUM"},
    {"ROI_ALIGN", kReals, "xtIiirriib", "x", roi_align, "", kComputes, kHost},
    {"ROI_POOLING", kReals, "xtIiirrb", "x", roi_pool, "", kComputes, kHost},
    {"RSQRT", kReals, "x", "x", as_builtin, "RSQRT"},
    {"SELECT", kNumbers, "Bxx", "x", as_builtin, "SELECT_V2"},
    {"SIN", kFloats, "x", "x", as_builtin, "SIN"},
    {"SLICE", kNumbers, "xII", "x", as_builtin, "SLICE"},
    {"SPLIT", kNumbers, "xii", "x*", split, "SPLIT"},
    {"SQRT", kFloats, "x", "x", as_builtin, "SQRT"},
    {"TILE", kNumbers, "xI", "x", as_builtin, "TILE"},
    {"TOPK_V2", kNumbers, "xi", "xI", as_builtin, "TOPK_V2"},
    {"TRANSPOSE_CONV_2D", kReals, "xttI4ib|xtt7ib", "x", transpose_conv, "TRANSPOSE_CONV"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", kFloats, "20xirrb4x", "x?xx", sequence_lstm,
     "UNIDIRECTIONAL_SEQUENCE_LSTM"},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", kFloats, "5xii", "x?x", sequence_rnn,
     "UNIDIRECTIONAL_SEQUENCE_RNN"},
    {"RESIZE_NEAREST_NEIGHBOR", kReals, kResize, "x", resize, "RESIZE_NEAREST_NEIGHBOR"},
    {"QUANTIZED_LSTM", "S", "x8Y3Z4IYIx5Z6fif", "xZx"},
    {"IF", "B", "xmm?.*", ".*", nullptr, "", kIf},
    {"WHILE", "B", "mm.*", ".*", nullptr, "", kWhile},
    {"ELU", kFloats, "xr", "x", elu},
    {"HARD_SWISH", kReals, "x", "x", as_builtin, "HARD_SWISH"},
    {"FILL", "FHI", "Ir|Ii", "x", as_builtin, "FILL"},
    {"RANK", kAny, "x", "i", as_builtin, "RANK"},
    {"BATCH_MATMUL", "FHSI", "xxbb", "x", batch_matmul, "BATCH_MATMUL"},
    {"PACK", kNumbers, "ix*", "x", pack, "PACK"},
    {"MIRROR_PAD", kNumbers, "xIi", "x", mirror_pad, "MIRROR_PAD"},
    {"REVERSE", kNumbers, "xI", "x", as_builtin, "REVERSE_V2"},
};

}  // namespace
}  // namespace lowerings

const OperationKind& operation_kind(int32_t code) {
  if (code < 0 || code >= std::ssize(lowerings::kKinds)) {
    throw Error(fmt::format("there is no operation {}", code));
  }
  return lowerings::kKinds[code];
}

}  // namespace tenon::nnapi
