#include "frontends/conformance/families.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "frontends/conformance/drawings/drawings.hpp"

namespace tenon::conformance {
namespace {

using Types = std::vector<Activations>;
using Variants = std::vector<Drawing>;

template <class T>
std::vector<T> operator+(std::vector<T> a, const std::vector<T>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// One for each kind from `first` to `last`.
template <class Kind>
Variants each(Values (*drawing)(Sketch&, Kind), Kind first, Kind last) {
  Variants variants;
  for (int kind = first; kind <= last; ++kind) {
    variants.emplace_back([=](Sketch& sketch) { return drawing(sketch, static_cast<Kind>(kind)); });
  }
  return variants;
}

template <class Kind>
Variants one(Values (*drawing)(Sketch&, Kind), Kind kind) {
  return each(drawing, kind, kind);
}

Values wide_depthwise_conv(Sketch& sketch) {
  const int64_t size = sketch.pick({3, 5, 7});
  return drawings::sliding_depthwise_conv(sketch, size, sketch.pick({1, 2}), 1);
}

// In each list of types the common ones come first, so that a small effort goes to them.
std::vector<Family> make_families() {
  using namespace drawings;
  using enum Rule;
  const Types f32{TENON_FLOAT32};
  const Types common{TENON_FLOAT32, TENON_INT8, TENON_UINT8};
  const Types floats{TENON_FLOAT32, TENON_FLOAT16, TENON_FLOAT64, TENON_BFLOAT16};
  const Types reals = common + floats + Types{TENON_INT16};
  const Types mostly_common = common + common + reals;
  const Types bools{TENON_BOOL};
  const Types integers{TENON_INT32,         TENON_INT64,          {TENON_UINT8, false},
                       {TENON_INT8, false}, {TENON_INT16, false}, {TENON_UINT16, false},
                       TENON_UINT32,        TENON_UINT64};
  const Types numbers = reals + Types{TENON_UINT16} + integers;
  const Types all = numbers + bools;

  const Variants real_binaries = each(binary, TENON_BINARY_ADD, TENON_BINARY_ATAN2) +
                                 each(binary, TENON_BINARY_EQUAL, TENON_BINARY_LESS_EQUAL);
  const Variants integer_unaries = each(integer_unary, TENON_UNARY_IDENTITY, TENON_UNARY_SIGN) +
                                   one(integer_unary, TENON_UNARY_SQUARE) +
                                   one(integer_unary, TENON_UNARY_NOT);
  const Variants integer_binaries = each(integer_binary, TENON_BINARY_ADD, TENON_BINARY_TRUNC_MOD) +
                                    each(integer_binary, TENON_BINARY_AND, TENON_BINARY_LESS_EQUAL);
  const Variants logic = each(integer_binary, TENON_BINARY_AND, TENON_BINARY_XOR) +
                         each(integer_binary, TENON_BINARY_EQUAL, TENON_BINARY_LESS_EQUAL);
  const Variants cumulations =
      one(cumulation, TENON_REDUCE_SUM) + one(cumulation, TENON_REDUCE_PRODUCT);
  return {
      {"conv.pointwise", {pointwise_conv}, mostly_common, 28},
      {"conv.window", {any_conv}, mostly_common, 42},
      {"conv.3x3", {three_by_three_conv}, common, 9},
      {"conv.narrow", {narrow_conv}, common, 9},
      {"conv.grouped", {grouped_conv}, mostly_common, 14},
      {"conv.depthwise", {depthwise_conv, depthwise_conv, wide_depthwise_conv}, mostly_common, 42},
      {"conv.wide_sums", {wide_sum_conv}, {TENON_INT16}, 2},
      {"conv.integers", {integer_conv}, {TENON_INT8, TENON_UINT8}, 4},
      {"conv_transpose", {transposed_conv}, mostly_common, 28},
      {"matmul.batches", {batched_matmul}, mostly_common, 42},
      {"matmul.attention", {attention}, f32, 4},
      {"matmul.integers", {integer_matmul}, {TENON_INT8, TENON_UINT8}, 4},
      {"matmul.blocks", {four_bit_matmul}, f32, 4},
      {"pool", {pooling}, mostly_common, 28},
      {"arg_max_pool", {pooled_positions}, reals, 8, kExact},
      {"unpool", {unpooling}, reals, 8, kExact},
      {"resize", {resizing}, mostly_common, 28},
      {"unary.reals", each(unary, TENON_UNARY_IDENTITY, TENON_UNARY_ATANH), reals, 280, kNearEach},
      {"unary.integers", integer_unaries, integers, 48},
      {"unary.bools", one(integer_unary, TENON_UNARY_NOT), bools, 2},
      {"binary.reals", real_binaries, reals, 136, kNearEach},
      {"binary.arithmetic", each(binary, TENON_BINARY_ADD, TENON_BINARY_MUL), common, 45,
       kNearEach},
      {"binary.integers", integer_binaries, integers, 168},
      {"binary.bools", logic, bools, 7},
      {"binary.by_zero", {division_by_zero}, integers, 2, kFails},
      {"select", {plain_selection}, all, 18, kExact},
      {"convert.codes", {requantization}, common + Types{TENON_INT16}, 24, kNearEach},
      {"convert.channels", {per_channel_conversion}, common, 6, kNearEach},
      {"convert.plain", {cast}, floats + integers + bools, 78, kNearEach},
      {"reduce.reals", {reduction}, common + common + Types{TENON_INT16}, 42},
      {"reduce.plain", each(plain_reduction, TENON_REDUCE_SUM, TENON_REDUCE_PRODUCT),
       floats + integers, 60},
      {"reduce.bools", each(plain_reduction, TENON_REDUCE_MAX, TENON_REDUCE_MIN), bools, 2},
      {"arg_reduce", {reduced_positions}, common + numbers, 20},
      {"softmax", {softmax}, mostly_common, 14},
      {"normalize", {normalization}, f32 + f32 + floats, 12},
      {"reshape", {reshaping}, all, 18, kExact},
      {"transpose", {transposition, interleaving}, all, 72, kExact},
      {"slice", {slice}, common + all, 21, kExact},
      {"concat", {concatenation}, common + all, 21, kExact},
      {"pad", {padding}, common + common + all, 24, kExact},
      {"broadcast", {broadcast}, all, 18, kExact},
      {"gather.indices", {gather}, all, 18, kExact},
      {"gather.out_of_range", {gather_out_of_range}, common, 3, kFails},
      {"gather_nd", {gather_nd}, all, 18, kExact},
      {"scatter_nd", {scatter_nd}, all, 18},
      {"cumulate", cumulations, floats + integers, 24},
      {"top_k", {top_k}, numbers, 17, kExact},
      {"non_max_suppression", {suppression}, f32, 6},
      {"lstm", one(recurrent_layer, true), f32, 6},
      {"gru", one(recurrent_layer, false), f32, 6},
      {"fourier", {fourier_transform}, f32 + floats, 10},
      {"chain.elementwise", {elementwise_chain}, mostly_common, 14},
      {"chain.integers", {integer_chain}, f32, 4},
      {"chain.select", {selection}, f32, 4},
      {"chain.network", {network}, common, 9},
  };
}

const std::vector<Family>& families() {
  static const std::vector<Family> kFamilies = make_families();
  return kFamilies;
}

std::string_view first_word(std::string_view name) { return name.substr(0, name.find('.')); }

void check_known(const std::string& name) {
  std::string known;
  for (const Family& family : families()) {
    if (first_word(family.name) == first_word(name)) return;
    known.append(" ").append(family.name);
  }
  throw Error("no cases are about '" + name + "'; the families are" + known);
}

}  // namespace

std::string Case::name() const { return std::string(family->name) + ":" + std::to_string(seed); }

Case Case::named(std::string_view name) {
  const size_t colon = name.find(':');
  const auto family = std::ranges::find(families(), name.substr(0, colon), &Family::name);
  const std::string_view digits = name.substr(colon + 1);
  uint64_t seed = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), seed);
  if (family == families().end() || fault != std::errc{} || end != digits.data() + digits.size()) {
    throw Error("there is no case '" + std::string(name) + "'; one is 'conv.depthwise:17'");
  }
  return {&*family, seed};
}

Drawn Case::draw(bool coarse) const {
  const size_t variants = family->variants.size();
  Activations activations = family->types[seed / variants % family->types.size()];
  activations.coarse = coarse;
  return conformance::draw(family->variants[seed % variants], seed, activations);
}

std::vector<Case> list_cases(double effort, const std::vector<std::string>& only) {
  std::ranges::for_each(only, check_known);
  std::vector<Case> cases;
  for (const Family& family : families()) {
    if (!only.empty() && std::ranges::count(only, first_word(family.name), first_word) == 0)
      continue;
    const auto count = static_cast<uint64_t>(std::ceil(effort * family.count));
    for (uint64_t seed = 0; seed < count; ++seed) cases.push_back({&family, seed});
  }
  return cases;
}

bool is_wanted(const Case& one, const Plan& plan, const std::vector<std::string>& only) {
  return only.empty() || std::ranges::any_of(only, [&](const std::string& name) {
           return name == one.family->name || name == first_word(one.family->name) ||
                  std::ranges::count(plan.nodes, name, &PlannedNode::op) != 0;
         });
}

}  // namespace tenon::conformance
