// The table of ONNX operators. Each file of this folder holds one family's lowerings and rows.
#pragma once

#include <span>

#include <tenon/compose.hpp>

#include "core/import/onnx/call.hpp"

namespace tenon::onnx {

// Lowerings are written in its terms throughout.
using namespace compose;

// Gives the node's outputs. It may stop short of those that the node does not want.
using Lower = Values (*)(Builder& b, const Call& call);

// A step before the lowering, which computes values for it to read (see Lowering in recipe.hpp).
struct Preparation {
  Lower lower = nullptr;
  int value_count = 0;
};

inline constexpr size_t kVariadic = SIZE_MAX;

struct Operator {
  std::string_view name;  // after its domain and a dot, unless that is ONNX's own
  int64_t first_opset;    // it runs from this one to the newest that Tenon knows
  size_t max_inputs;
  Lower lower;
  // Those that the lowering honours or that change nothing, between spaces. Others are refused.
  std::string_view attributes;
  Preparation preparation;

  bool takes(std::string_view attribute) const;
};

// Of a domain in the table. A later one may have changed what any of its operators means.
constexpr int64_t newest_opset(std::string_view domain) { return domain.empty() ? 29 : 1; }

// By name.
const std::map<std::string_view, const Operator*>& operator_table();

// Runs a lowering of many nodes in float32 if its floats have 16 bits, so that it rounds once.
Values lower_widened(Lower lower, Builder& b, const Call& call);
template <Lower kLower>
Values widened(Builder& b, const Call& call) {
  return lower_widened(kLower, b, call);
}

using Family = std::span<const Operator>;
Family attention_operators();
Family convolution_operators();
Family einsum_operators();
Family elementwise_operators();
Family fused_attention_operators();
Family indexing_operators();
Family integer_product_operators();
Family matrix_operators();
Family normalization_operators();
Family packed_weight_operators();
Family pooling_operators();
Family qlinear_operators();
Family quantizing_operators();
Family recurrent_operators();
Family reduction_operators();
Family resize_operators();
Family sampling_operators();
Family sequence_operators();
Family shape_operators();
Family signal_operators();

}  // namespace tenon::onnx
