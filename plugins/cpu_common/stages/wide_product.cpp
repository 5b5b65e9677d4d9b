// Products of 16-bit codes whose sums could overflow 32 bits. The high and the low bytes of the
// input are multiplied apart, as 8-bit codes, and the two sums are joined in 64 bits.
#include <array>

#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"

namespace tenon::cpu {
namespace {

using Halves = std::array<Map, 2>;  // high, low

constexpr int32_t high_byte(int32_t code) { return (code >> 8) + 128; }
constexpr int32_t low_byte(int32_t code) { return code & 255; }

template <class Code>
void split_rows(const Job& job, int64_t length) {
  for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
    const auto* codes = reinterpret_cast<const int16_t*>(job.inputs[0].row(y));
    std::transform(codes, codes + length, reinterpret_cast<Code*>(job.outputs[0].row(y)),
                   high_byte);
    std::transform(codes, codes + length, reinterpret_cast<Code*>(job.outputs[1].row(y)), low_byte);
  }
}

Halves add_split(Lowering& lowering, const Map& input) {
  const Storage storage = lowering.kernels().codes;
  const int32_t bytes = storage == Storage::kInt16 ? 2 : 1;
  const Halves halves{lowering.temporary(input, {storage, bytes, high_byte(input.format.zero)}),
                      lowering.temporary(input, {storage, bytes, low_byte(input.format.zero)})};
  Stage stage;
  stage.read(lowering.dense(input));
  stage.outputs = {halves[0], halves[1]};
  stage.cycles = static_cast<double>(input.elements());
  stage.run = [split = bytes == 2 ? split_rows<int16_t> : split_rows<uint8_t>,
               length = input.width * input.channels](const Job& job) { split(job, length); };
  lowering.add("split", std::move(stage));
  return halves;
}

// The result in units of its scale, unrounded.
Map add_join(Lowering& lowering, const Node& node, const Filter& filter, const Halves& sums) {
  Stage stage;
  for (const Map& map : sums) stage.read(map);
  if (filter.bias) stage.read_whole(lowering.native_input(filter.bias));
  const Map result = stage.outputs.emplace_back(lowering.temporary(sums[0], {}));
  stage.cycles = 2.0 * static_cast<double>(result.elements());
  stage.run = [result, bias = filter.bias, scales = filter.scales(node, result.channels),
               room = stage.reserve<int64_t>(result.channels)](const Job& job) {
    int64_t* biases = job[room];
    for (int64_t c = 0; c < result.channels; ++c)
      biases[c] = bias ? read_integer(bias, job.inputs[2].base, c) : 0;
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      const auto* high = reinterpret_cast<const int32_t*>(job.inputs[0].row(y));
      const auto* low = reinterpret_cast<const int32_t*>(job.inputs[1].row(y));
      auto* values = reinterpret_cast<float*>(job.outputs[0].row(y));
      for (int64_t x = 0, i = 0; x < result.width; ++x) {
        for (int64_t c = 0; c < result.channels; ++c, ++i) {
          const uint64_t sum = static_cast<uint64_t>(int64_t{high[i]} * 256 + low[i]) + biases[c];
          values[i] = static_cast<float>(static_cast<int64_t>(sum)) * scales[c];
        }
      }
    }
  };
  lowering.add("join", std::move(stage));
  return result;
}

}  // namespace

void add_wide_product(Lowering& lowering, const Node& node, const Filter& filter, const Map& input,
                      const Multiply& multiply) {
  Filter unbiased = filter;
  unbiased.bias = {};
  Halves maps = add_split(lowering, input);
  for (Map& map : maps) {
    const Map sums = lowering.temporary(Extent::of(node.output().dims()), {Storage::kInt32, 4});
    multiply({node, unbiased, std::exchange(map, sums), Chain(node), sums});
  }
  add_elementwise(lowering, add_join(lowering, node, filter, maps), Chain(node));
}

}  // namespace tenon::cpu
