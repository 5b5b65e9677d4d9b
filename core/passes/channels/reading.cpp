#include "core/passes/channels/reading.hpp"

#include <algorithm>
#include <cmath>

#include "core/graph/encodings.hpp"
#include "core/graph/shapes.hpp"

namespace tenon::passes {
namespace {

constexpr int64_t kMostWeights = 1 << 18;
constexpr float kNegligible = 0x1p-80F;
constexpr float kOrdinary = 0x1p-20F;

// Most weights read every position, which this learns from their first few elements.
template <class Counts>
std::vector<int32_t> positions_where(const graph::Form& form, int axis, const Counts& counts) {
  const int64_t size = form.shape[axis];
  const int64_t inner = graph::extent(form.shape, axis + 1, form.rank());
  const int64_t total = form.count();
  const auto is_read = [&](int64_t position) {
    for (int64_t first = position * inner; first < total; first += size * inner) {
      for (int64_t i = first; i < first + inner; ++i) {
        if (counts(i)) return true;
      }
    }
    return false;
  };
  std::vector<int32_t> positions;
  for (int32_t position = 0; position < size; ++position) {
    if (is_read(position)) positions.push_back(position);
  }
  return positions;
}

std::vector<int32_t> of_floats(const graph::Form& form, int axis, const float* weights) {
  const bool has_ordinary = std::any_of(weights, weights + form.count(),
                                        [](float w) { return std::abs(w) >= kOrdinary; });
  const float zero = has_ordinary ? kNegligible : 0;
  return positions_where(form, axis, [&](int64_t i) { return !(std::abs(weights[i]) <= zero); });
}

template <class Code>
std::vector<int32_t> of_codes(const graph::Form& form, int axis, const Code* codes) {
  const Quantization& q = *form.encoding.quantization;
  const int64_t channels = std::ssize(q.zero_points);
  const int64_t stride = graph::extent(form.shape, channels > 1 ? q.axis + 1 : 0, form.rank());
  return positions_where(
      form, axis, [&](int64_t i) { return codes[i] != q.zero_points[i / stride % channels]; });
}

}  // namespace

bool can_tell_read_positions(const graph::Constant& weights) {
  if (weights.count() > kMostWeights) return false;
  if (graph::is_plain(weights.encoding)) return weights.type() == TENON_FLOAT32;
  return bit_width(weights.type()) == 8 && weights.encoding.quantization->block_size == 0;
}

std::vector<int32_t> read_positions(graph::ConstantStore& store, const graph::Constant& weights,
                                    int axis) {
  return store.finding(weights, axis, [&](const std::byte* bytes) {
    switch (weights.type()) {
      case TENON_INT8: return of_codes(weights, axis, reinterpret_cast<const int8_t*>(bytes));
      case TENON_UINT8: return of_codes(weights, axis, reinterpret_cast<const uint8_t*>(bytes));
      default: return of_floats(weights, axis, reinterpret_cast<const float*>(bytes));
    }
  });
}

}  // namespace tenon::passes
