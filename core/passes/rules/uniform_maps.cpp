#include <algorithm>

#include "core/graph/operators/schema.hpp"
#include "core/passes/rules/match.hpp"
#include "core/passes/rules/rules.hpp"
#include "core/passes/weights.hpp"

namespace tenon::passes {
namespace {

// With a run-time bias a backend may pack the weights in every run, for about as much as using each
// of them this many times.
constexpr int64_t kPackingCost = 64;

// The one pixel that x repeats, as [1, channels], or absent.
Value repeated_pixel(Rewriter& r, Value x) {
  const Node* convert = r.producer(x, TENON_OP_CONVERT);
  const Node* spread = r.producer(convert != nullptr ? input(*convert) : x);
  if (spread == nullptr || (spread->op != TENON_OP_BROADCAST && spread->op != TENON_OP_RESIZE)) {
    return {};
  }
  const Value source = input(*spread);
  const int64_t channels = r.dim(x, -1);
  if (r.count(source) != channels || r.dim(source, -1) != channels) return {};
  if (spread->op == TENON_OP_RESIZE) {
    // Interpolating between equal codes gives that code, unless float32 cannot hold their steps.
    if (bit_width(r.type(source)) == 16 || !preserves_constants(r, *spread)) return {};
  }
  const Value pixel = r.reshape(source, {1, channels});
  return convert != nullptr ? graph::store(r.state(), pixel, r.encoding(x), convert->clamp) : pixel;
}

// The exact sums of centred products, plus the bias, from products of the codes as they are.
Value integer_sums(Rewriter& r, Value pixel, Value matrix, Value bias) {
  const auto zero_points = [&](Value x) {
    const std::vector<int32_t>& points = r.encoding(x).quantization->zero_points;
    return r.constant(points, {std::ssize(points)});
  };
  const auto product = [&](Value row, Value rows) {
    return r.matmul(r.reinterpret(row, r.type(row)), r.reinterpret(rows, r.type(rows)), {}, true,
                    {TENON_INT32});
  };
  const auto less_weights_zero = [&](Value row) {
    const Value ones = graph::filled(r.state(), 1, {r.type(matrix), r.shape(row)});
    const Value offsets = r.binary(TENON_BINARY_MUL, product(row, ones), zero_points(matrix));
    return r.binary(TENON_BINARY_SUB, product(row, matrix), offsets);
  };
  const Value of_zeros = less_weights_zero(graph::filled(r.state(), 0, r.tensor(pixel)));
  const Value fixed = bias ? r.binary(TENON_BINARY_SUB, of_zeros, bias) : of_zeros;
  return r.binary(TENON_BINARY_SUB, less_weights_zero(pixel), fixed);
}

// Whether a run-time int32 bias can hold what the layer sums.
bool has_small_sums(Rewriter& r, const Node& layer) {
  constexpr int64_t kLargestBias = 1 << 30;
  constexpr int64_t kLargestDepth = kLargestBias / (256 * 256);
  const Value bias = input(layer, 2);
  const auto is_small = [](int64_t sum) { return std::abs(sum) < kLargestBias; };
  return graph::is_activation_codes(r.encoding(input(layer))) &&
         bit_width(r.type(input(layer))) == 8 && bit_width(r.type(input(layer, 1))) == 8 &&
         r.dim(input(layer), -1) <= kLargestDepth &&
         (!bias ||
          (r.type(bias) == TENON_INT32 && std::ranges::all_of(r.read_integers(bias), is_small)));
}

}  // namespace

Value fold_uniform_map(Rewriter& r, const Node& node) {
  const Node* concat = r.sole_producer(input(node), TENON_OP_CONCAT);
  if (concat == nullptr || !is_pointwise(r, node) || !is_pickable(r, input(node, 1)) ||
      concat->as<TenonAxis>().axis != r.rank(input(node)) - 1) {
    return {};
  }
  Values maps = inputs(*concat);
  Value pixel;
  int64_t first = 0;
  auto part = maps.begin();
  for (; part != maps.end(); ++part) {
    pixel = repeated_pixel(r, *part);
    if (pixel) break;
    first += r.dim(*part, -1);
  }
  if (!pixel || !(gives_float32(r, node) || has_small_sums(r, node))) return {};
  const int64_t channels = r.dim(input(node), -1);
  if (r.count(*part) < kPackingCost * (channels - r.count(pixel))) return {};
  maps.erase(part);

  std::vector<int32_t> pixel_channels;
  std::vector<int32_t> map_channels;
  for (int32_t i = 0; i < channels; ++i) {
    (i >= first && i < first + r.count(pixel) ? pixel_channels : map_channels).push_back(i);
  }
  const Value matrix = picked(r, pointwise_matrix(r, node), 1, pixel_channels);
  const Value bias = gives_float32(r, node) ? r.matmul(pixel, matrix, input(node, 2), true)
                                            : integer_sums(r, pixel, matrix, input(node, 2));
  const Value weights = picked(r, input(node, 1), input_channel_axis(r, node), map_channels);
  return r.remake(node, node, {r.concat(maps, -1), weights, r.reshape(bias, {r.count(bias)})},
                  r.tensor(output(node)));
}

}  // namespace tenon::passes
