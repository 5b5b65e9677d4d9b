#include "plugins/cpu_common/stages/table.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "plugins/cpu_common/outlet.hpp"

namespace tenon::cpu {
namespace {

constexpr int kCodes = 256;
using Table = std::array<uint8_t, kCodes>;

// Runs the chain on every code, so the table gives the very bytes that the chain would.
template <class Code>
Table tabulate(const KernelSet& kernels, const Map& input, const Chain& chain, const Map& result,
               Code lowest_result) {
  std::array<Code, kCodes + kSlack> codes{};
  std::array<Code, kCodes> results{};
  std::iota(codes.begin(), codes.begin() + kCodes,
            static_cast<Code>(lowest_stored(chain.origin(), input.format)));
  Stage unused;
  const Outlet outlet(kernels, unused, chain, result);
  std::vector<Pointer> places(2 + chain.operands().size(), reinterpret_cast<Pointer>(codes.data()));
  places.front() = reinterpret_cast<Pointer>(results.data());
  kernels.stream({&places.back(), nullptr, 0, 1, 1, kCodes, input.format.storage, input.format.zero,
                  outlet.sink(places.data(), 1)});

  Table table;
  for (int i = 0; i < kCodes; ++i)
    table[static_cast<uint8_t>(codes[i])] = static_cast<uint8_t>(results[i] - lowest_result);
  for (int i = kCodes; i-- > 0;) table[i] ^= i % 128 < 16 ? 0 : table[i - 16];
  return table;
}

}  // namespace

bool suits_table(const KernelSet& kernels, const Map& input, const Chain& chain) {
  const auto has_link = [&](const auto& test) {
    return std::ranges::any_of(chain.links(), test, &Link::step);
  };
  return is_eight_bit(chain.origin()) && is_eight_bit(chain.result()) &&
         input.format == working_format(chain.origin(), kernels) && input.elements() > kCodes &&
         (input.dense() || input.channels >= 4 * kernels.lanes) &&
         std::ranges::all_of(chain.operands(),
                             [&](const Operand& operand) { return operand.map == input; }) &&
         has_link([](const Step& step) {
           return step.kind == StepKind::kLookup || step.kind == StepKind::kUnary;
         }) &&
         !has_link([](const Step& step) {
           return step.kind == StepKind::kPrelu || step.source == Source::kChannels;
         });
}

void add_table(Lowering& lowering, const Map& input, const Chain& chain) {
  const Map result = lowering.output(chain.result());
  const KernelSet& kernels = lowering.machine.kernels;

  const auto lowest = static_cast<int16_t>(lowest_stored(chain.result(), result.format));
  const Table table = kernels.codes == Storage::kInt16
                          ? tabulate<int16_t>(kernels, input, chain, result, lowest)
                          : tabulate<uint8_t>(kernels, input, chain, result, 0);
  Stage stage;
  stage.read(input);
  stage.outputs = {result};
  stage.cycles = 3.5 * static_cast<double>(result.elements()) / kernels.lanes;
  stage.run = [&kernels, table, lowest, extent = Extent(input),
               dense = input.dense() && result.dense()](const Job& job) {
    const View& from = job.inputs[0];
    const View& to = job.outputs[0];
    for (int64_t y = job.rows.begin, end = 0; y < job.rows.end; y = end) {
      end = from.run_end(y, to.run_end(y, job.rows.end));
      const int64_t pixels = (end - y) * extent.width;
      const int64_t run = dense ? pixels : 1;
      for (int64_t x = 0; x < pixels; x += run)
        kernels.map_codes(
            {from.pixel(y, x), to.pixel(y, x), run * extent.channels, table.data(), lowest});
    }
  };
  lowering.add("table", std::move(stage));
}

}  // namespace tenon::cpu
