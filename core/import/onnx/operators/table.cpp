#include "core/import/onnx/operators/table.hpp"

#include <algorithm>

namespace tenon::onnx {

bool Operator::takes(std::string_view attribute) const {
  for (std::string_view rest = attributes; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (word == attribute) return true;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return false;
}

const std::map<std::string_view, const Operator*>& operator_table() {
  static const auto table = [] {
    std::map<std::string_view, const Operator*> rows;
    for (const Family family :
         {attention_operators(),       convolution_operators(),     einsum_operators(),
          elementwise_operators(),     fused_attention_operators(), indexing_operators(),
          integer_product_operators(), matrix_operators(),          normalization_operators(),
          packed_weight_operators(),   pooling_operators(),         qlinear_operators(),
          quantizing_operators(),      recurrent_operators(),       reduction_operators(),
          resize_operators(),          sampling_operators(),        sequence_operators(),
          shape_operators(),           signal_operators()}) {
      for (const Operator& row : family) rows.emplace(row.name, &row);
    }
    return rows;
  }();
  return table;
}

Values lower_widened(Lower lower, Builder& b, const Call& call) {
  const Type type = b.type(call[0]);
  if (!is_float(type) || bit_width(type) != 16) return lower(b, call);
  Values outputs = lower(b, call.widened());
  for (Value& output : outputs) {
    if (output && b.type(output) == TENON_FLOAT32) output = b.convert(output, type);
  }
  return outputs;
}

}  // namespace tenon::onnx
