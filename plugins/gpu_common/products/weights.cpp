#include "plugins/gpu_common/products/weights.hpp"

#include <algorithm>
#include <array>

#include "plugins/gpu_common/context.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kPanelWidth = 16;

// Each element goes to place(group, column, k), and the rest is zeros.
template <class Place>
View pack(Lowering& lowering, const Node& node, const Matrices& m, Packing packing, Dims dims,
          const Place& place) {
  const Tensor weights = node.input(1);
  const bool exact = is_exact(node);
  std::vector<int64_t> key = key_of(weights);
  key.insert(key.end(), {static_cast<int64_t>(exact), static_cast<int64_t>(m.by_columns)});
  // Halves hold centred codes exactly.
  const Storage storage = exact ? Storage::kHalf : lowering.working_storage(node.input(0));
  return lowering.weights(packing, key, dims, storage, [&] {
    const plugin::Borrowed bytes = lowering.graph.borrow(weights);
    const std::vector<float> values =
        exact ? held_values(weights, bytes.get()) : real_values(weights, bytes.get());
    std::vector<float> packed(product(dims));
    const int64_t depth_stride = m.by_columns ? 1 : m.width;
    const int64_t column_stride = m.by_columns ? m.depth : 1;
    for (int64_t group = 0; group < m.groups; ++group) {
      const float* from = values.data() + group * m.depth * m.width;
      // A panel at a time, which keeps both sides in cache.
      for (int64_t first = 0; first < m.width; first += kPanelWidth) {
        for (int64_t k = 0; k < m.depth; ++k) {
          for (int64_t column = first; column < std::min(m.width, first + kPanelWidth); ++column) {
            packed[place(group, column, k)] = from[k * depth_stride + column * column_stride];
          }
        }
      }
    }
    return packed;
  });
}

View bias_of(Lowering& lowering, const Node& node) {
  const int64_t columns = node.output().dim(-1);
  if (node.input(2)) return lowering.input(node.input(2), {columns});
  return lowering.weights(Packing::kZeros, {}, {columns}, Storage::kFloat,
                          [&] { return std::vector<float>(columns); });
}

View multipliers_of(Lowering& lowering, const Node& node) {
  std::vector<float> multipliers(node.output().dim(-1));
  for (int64_t i = 0; i < std::ssize(multipliers); ++i) {
    multipliers[i] = numerics::product_multiplier(
        node.input(0).codes().scale, node.input(1).codes(i).scale, node.output().codes().scale);
  }
  return lowering.table({std::ssize(multipliers)}, multipliers);
}

}  // namespace

View unpacked_weights(Lowering& lowering, const Node& node) {
  const Tensor weights = node.input(1);
  const TenonQuantization* q = weights.quantization();
  if (is_exact(node) || q == nullptr) return lowering.input(weights);
  Dims scale_dims(weights.rank(), 1);
  if (q->count > 1) scale_dims[q->axis] = q->count;
  const View scales = lowering.table(scale_dims, std::span(q->scales, q->count));
  View reals = lowering.temporary(dims_of(weights));
  Epilogue::add_copy(lowering, lowering.input(weights), reals, scales);
  return reals;
}

View pack_panels(Lowering& lowering, const Node& node, const Matrices& matrices) {
  const Dims dims{matrices.groups, divide_up(matrices.width, kPanelWidth),
                  round_up(matrices.depth, 4), kPanelWidth};
  return pack(lowering, node, matrices, Packing::kPanels, dims,
              [&](int64_t group, int64_t column, int64_t k) {
                return ((group * dims[1] + column / kPanelWidth) * dims[2] + k) * kPanelWidth +
                       column % kPanelWidth;
              });
}

View pack_fragments(Lowering& lowering, const Node& node, const Matrices& matrices) {
  const Dims dims{1, divide_up(matrices.width, kPanelWidth), divide_up(matrices.depth, 32), 512};
  // Within a panel's step of 32. A thread's eight depths serve two instructions, and the two
  // halves of its quad of columns two more.
  std::array<std::array<int, kPanelWidth>, 32> places{};
  for (int k = 0; k < 32; ++k) {
    for (int column = 0; column < kPanelWidth; ++column) {
      const int held = (*lowering.context.matrix_order)[k / 2 % 2 * 8 + k / 8 * 2 + k % 2]
                                                       [column / 4 * 2 + column % 2];
      places[k][column] = column / 2 % 2 * 256 + held / 4 * 8 + k / 4 % 2 * 4 + held % 4;
    }
  }
  return pack(lowering, node, matrices, Packing::kFragments, dims,
              [&](int64_t, int64_t column, int64_t k) {
                return (column / kPanelWidth * dims[2] + k / 32) * 512 +
                       places[k % 32][column % kPanelWidth];
              });
}

View filters_by_tap(Lowering& lowering, const Node& node) {
  const Tensor weights = node.input(1);
  const int64_t width = weights.dim(0);
  const int64_t depth = weights.count() / width;
  if (weights.constant() == 0) {
    return lowering.reshaped(unpacked_weights(lowering, node), {width, depth})
        .permuted(std::array{1, 0});
  }
  return pack(lowering, node, {1, depth, width}, Packing::kFilters, {depth, width},
              [&](int64_t, int64_t column, int64_t k) { return k * width + column; });
}

Completion::Completion(Lowering& lowering, const Node& node)
    : exact(is_exact(node)),
      bias(bias_of(lowering, node)),
      epilogue(exact ? Epilogue::of_exact_sums(lowering, node, bias, multipliers_of(lowering, node))
                     : Epilogue::of(lowering, node)) {}

void Completion::define_sums(Launch& launch) const {
  launch.define("EXACT", static_cast<int>(exact));
  launch.include("sums");
}

}  // namespace tenon::gpu
