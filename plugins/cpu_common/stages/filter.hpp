// The weights and bias of a convolution or product, and how they come to be packed: once per model
// if they are constant, else by a stage in each run.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

// Weights as one row of `depth` values for each output channel.
struct Filter {
  Tensor weights;
  Tensor bias;  // may be absent
  int64_t outputs = 0;
  int64_t depth = 0;
  bool depth_major = false;  // stored [depth][output], not [output][depth]

  bool splits_bias = false;  // see Scaling

  // Set while packing.
  const std::byte* weight_data = nullptr;
  const std::byte* bias_data = nullptr;
  int64_t origin = 0;  // the first element of the batch's weights

  // For weights [O, ...].
  static Filter of_rows(const Tensor& weights, const Tensor& bias) {
    return {weights, bias, weights.dim(0), weights.count() / weights.dim(0)};
  }

  // Refuses types that the kernels cannot multiply exactly. The weights' axis `output_axis` counts
  // outputs, and each sum has `depth` terms.
  static void check(const Node& node, int output_axis, int64_t depth);

  // Whether a node's inputs are 16-bit codes, and their sums could overflow 32 bits.
  bool has_wide_sums(const Node& node) const;
  // Sets splits_bias if, with this bias, a node's sums could pass `limit`.
  void weigh_bias(const Lowering& lowering, const Node& node, int64_t limit);

  bool is_constant() const { return weights.constant() != 0 && (!bias || bias.constant() != 0); }
  int64_t batches() const { return weights.count() / (outputs * depth); }
  // Real values, or centred ones.
  void read(int64_t output, float* row) const;
  void read(int64_t output, int16_t* row) const;
  float real_bias(int64_t output) const;
  int64_t integer_bias(int64_t output) const;
  // What to subtract from centred weights so that they fit int8.
  int32_t byte_offset(int64_t output) const;
  bool has_byte_offsets() const;

  // The multipliers of a quantised node's sums, for each of `channels` (folded) output channels.
  std::vector<float> scales(const Node& node, int64_t channels) const;
};

struct Packing {
  std::vector<int64_t> key;  // names everything but the filter that the result depends on
  size_t bytes = 0;          // for one batch
  size_t workspace_bytes = 0;
  // Writes every byte that a kernel will use.
  std::function<void(const Filter&, Pointer workspace, Pointer packed)> pack;
};

// A map whose row b is batch b's packed weights, aligned for vectors.
Map pack_filter(Lowering& lowering, const Filter& filter, Packing packing);

// A cached fact about constant weights.
int64_t measure_filter(const Lowering& lowering, const Filter& filter, int64_t tag,
                       const std::function<int64_t(const Filter&)>& measure);

}  // namespace tenon::cpu
