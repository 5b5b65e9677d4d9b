#include "plugins/cpu_common/stages/filter.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "plugins/cpu_common/operators.hpp"

namespace tenon::cpu {
namespace {

// Up to here, its multiples of 256 are exact in float32.
constexpr int64_t kLargestBias = (int64_t{1} << 32) - (1 << 25);

template <class T>
int64_t digest(const T* values, int64_t count) {
  const std::string_view bytes(reinterpret_cast<const char*>(values), count * sizeof(T));
  return static_cast<int64_t>(std::hash<std::string_view>{}(bytes));
}

// A constant's number says what its bytes are, but not how they are read.
void identify(const Tensor& tensor, std::vector<int64_t>& key) {
  if (!tensor) return key.push_back(0);
  key.insert(key.end(), {static_cast<int64_t>(tensor.constant()), tensor.type(), tensor.rank()});
  key.insert(key.end(), tensor.dims().begin(), tensor.dims().end());
  const TenonQuantization* q = tensor.quantization();
  if (q == nullptr) return key.push_back(-1);
  key.insert(key.end(), {q->axis, q->block_size, digest(q->scales, q->count),
                         digest(q->zero_points, q->count)});
}

const std::byte* cached(const Lowering& lowering, Filter filter, std::vector<int64_t> key,
                        size_t bytes, const std::function<void(Filter&, Pointer)>& fill) {
  key.insert(key.end(), {lowering.kernels().lanes, filter.depth, filter.depth_major ? 1 : 0,
                         filter.splits_bias ? 1 : 0});
  identify(filter.weights, key);
  identify(filter.bias, key);
  return lowering.graph.cached(key, bytes, [&](Pointer memory) {
    const plugin::Borrowed weights = lowering.graph.borrow(filter.weights);
    const plugin::Borrowed bias = filter.bias ? lowering.graph.borrow(filter.bias) : nullptr;
    filter.weight_data = weights.get();
    filter.bias_data = bias.get();
    fill(filter, memory);
  });
}

int64_t largest_centred(const Tensor& tensor) {
  const TenonQuantization* q = tensor.quantization();
  const auto [low, high] = q != nullptr ? std::ranges::minmax(std::span(q->zero_points, q->count))
                                        : std::ranges::minmax({0});
  return std::max(highest_code(tensor.type()) - low, high - lowest_code(tensor.type()));
}

// Of `depth` products, without the bias.
int64_t largest_sum(const Node& node, int64_t depth) {
  return largest_centred(node.input(0)) * largest_centred(node.input(1)) * depth;
}

bool is_weight_integer(const Tensor& tensor) {
  return is_integer(tensor.type()) && bit_width(tensor.type()) <= 8;
}

}  // namespace

void Filter::check(const Node& node, int output_axis, int64_t depth) {
  const Tensor x = node.input(0);
  const Tensor weights = node.input(1);
  const Tensor bias = node.input(2);
  const TenonQuantization* q = weights.quantization();
  require(weights.constant() != 0 || bit_width(weights.type()) >= 8,
          "4-bit weights are not constant");
  if (is_real(x)) {
    require(is_real(node.output()) && (!bias || is_real(bias)),
            "the output's or the bias's type has no kernel");
    return require(is_real(weights) || (q != nullptr && is_weight_integer(weights)),
                   "the weights' type has no kernel");
  }
  require(!is_float(x.type()), "the only float kernel is float32's");
  if (x.quantization() == nullptr) {
    require(
        is_eight_bit(x) && q == nullptr && node.output().type() == TENON_INT32 && !is_clamped(node),
        "the only plain integer kernel takes 8 bits to int32");
  } else {
    check_numbers(node);
    require(q != nullptr && (q->count == 1 || (q->axis == output_axis && q->block_size == 0)),
            "the weights are not quantised per tensor or per output channel");
  }
  require(is_weight_integer(weights), "the weights have more than 8 bits");
  require(!bias || bias.type() == TENON_INT32 || bias.type() == TENON_INT64,
          "the bias's type has no kernel");
  require(255 * largest_centred(weights) * depth + kBiasSplit <= INT32_MAX,
          "the sums could overflow 32 bits");
}

bool Filter::has_wide_sums(const Node& node) const {
  return node.input(0).type() == TENON_INT16 && largest_sum(node, depth) + kBiasSplit > INT32_MAX;
}

void Filter::weigh_bias(const Lowering& lowering, const Node& node, int64_t limit) {
  if (!bias || !is_codes(node.input(0))) return;
  const auto largest = [](const Filter& loaded) {
    int64_t result = 0;
    for (int64_t i = 0; i < loaded.outputs; ++i)
      result = std::max(result, std::abs(loaded.integer_bias(i)));
    return result;
  };
  splits_bias =
      bias.constant() == 0 ||
      measure_filter(lowering, {bias, bias, outputs, 1}, 'b', largest) + largest_sum(node, depth) >
          limit;
}

void Filter::read(int64_t output, float* row) const {
  if (!depth_major && weights.type() == TENON_FLOAT32) {
    std::memcpy(row, weight_data + (origin + output * depth) * sizeof(float),
                depth * sizeof(float));
    return;
  }
  read_reals(weights, weight_data, origin + output * (depth_major ? 1 : depth),
             depth_major ? outputs : 1, depth, row);
}

void Filter::read(int64_t output, int16_t* row) const {
  read_centred(weights, weight_data, origin + output * (depth_major ? 1 : depth),
               depth_major ? outputs : 1, depth, output, row);
}

float Filter::real_bias(int64_t output) const {
  float value = 0;
  if (bias) read_reals(bias, bias_data, output, 1, 1, &value);
  return value;
}

int64_t Filter::integer_bias(int64_t output) const {
  if (!bias) return 0;
  const int64_t value = read_integer(bias, bias_data, output);
  require(value >= -kLargestBias && value <= kLargestBias, "a bias needs more than 32 bits");
  return value;
}

int32_t Filter::byte_offset(int64_t output) const {
  if (bit_width(weights.type()) < 8) return 0;
  const int32_t zero = weights.quantization() != nullptr ? weights.codes(output).zero_point : 0;
  return (weights.type() == TENON_UINT8 ? 128 : 0) - zero;
}

bool Filter::has_byte_offsets() const {
  for (int64_t output = 0; output < outputs; ++output) {
    if (byte_offset(output) != 0) return true;
  }
  return false;
}

std::vector<float> Filter::scales(const Node& node, int64_t channels) const {
  if (!is_codes(node.input(0))) return {};
  const float in_scale = node.input(0).codes().scale;
  const float out_scale = node.output().codes().scale;
  std::vector<float> result(channels + kMaxLanes);
  for (int64_t c = 0; c < channels; ++c) {
    result[c] = c >= outputs
                    ? result[c - outputs]
                    : numerics::product_multiplier(in_scale, weights.codes(c).scale, out_scale);
  }
  return result;
}

Map pack_filter(Lowering& lowering, const Filter& filter, Packing packing) {
  const Extent extent{filter.batches(), 1,
                      round_up(static_cast<int64_t>(packing.bytes), TENON_ALIGNMENT)};
  const Format format{Storage::kOpaque, 1};
  const int64_t batch_elements = filter.outputs * filter.depth;
  if (filter.is_constant()) {
    const auto fill = [&](Filter& loaded, Pointer packed) {
      const auto workspace = std::make_unique_for_overwrite<std::byte[]>(packing.workspace_bytes);
      for (int64_t batch = 0; batch < extent.rows; ++batch) {
        loaded.origin = batch * batch_elements;
        packing.pack(loaded, workspace.get(), packed + batch * extent.channels);
      }
    };
    return lowering.fixed(
        extent, format, cached(lowering, filter, std::move(packing.key), extent.elements(), fill));
  }

  Stage stage;
  const Map weights = lowering.native_input(filter.weights);
  const bool by_row = weights.rows == extent.rows && (filter.weights.quantization() == nullptr ||
                                                      filter.weights.quantization()->count == 1);
  by_row ? stage.read(weights) : stage.read_whole(weights);
  if (filter.bias) stage.read_whole(lowering.native_input(filter.bias));
  const Map packed = stage.outputs.emplace_back(lowering.temporary(extent, format));
  stage.cycles = static_cast<double>(filter.weights.count()) * (is_real(filter.weights) ? 0.4 : 2);
  stage.run = [filter, by_row, batch_elements, pack = std::move(packing.pack),
               workspace = stage.reserve<std::byte>(packing.workspace_bytes)](const Job& job) {
    Filter loaded = filter;
    loaded.bias_data = filter.bias ? job.inputs[1].base : nullptr;
    for (int64_t batch = job.rows.begin; batch < job.rows.end; ++batch) {
      loaded.weight_data = job.inputs[0].row(by_row ? batch : 0);
      loaded.origin = by_row ? 0 : batch * batch_elements;
      pack(loaded, job[workspace], job.outputs[0].row(batch));
    }
  };
  lowering.add("pack", std::move(stage));
  return packed;
}

int64_t measure_filter(const Lowering& lowering, const Filter& filter, int64_t tag,
                       const std::function<int64_t(const Filter&)>& measure) {
  const auto fill = [&](const Filter& loaded, Pointer memory) {
    *reinterpret_cast<int64_t*>(memory) = measure(loaded);
  };
  return *reinterpret_cast<const int64_t*>(cached(lowering, filter, {tag}, sizeof(int64_t), fill));
}

}  // namespace tenon::cpu
