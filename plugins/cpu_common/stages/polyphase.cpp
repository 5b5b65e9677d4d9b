#include "plugins/cpu_common/stages/polyphase.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

Axis halved(const Axis& axis) {
  const int64_t size = divide_up(axis.size, 2);
  return {.in_size = axis.out_size + size - 1, .out_size = axis.out_size, .size = size};
}

}  // namespace

std::optional<Polyphase> Polyphase::of(const Geometry& strided, int64_t channels, int64_t lanes) {
  const auto halves = [](const Axis& axis) {
    return axis.stride == 2 && axis.dilation == 1 && !axis.transposed;
  };
  if (!halves(strided.rows) || !halves(strided.columns)) return std::nullopt;
  return Polyphase(strided, channels, lanes);
}

Polyphase::Polyphase(const Geometry& strided, int64_t channels, int64_t lanes)
    : strided_(strided),
      geometry_(strided),
      channels_(channels),
      block_channels_(std::max(4 * channels, lanes)) {
  geometry_.rows = halved(strided.rows);
  geometry_.columns = halved(strided.columns);
}

double Polyphase::cycles() const {
  return static_cast<double>(blocks().pixels() * (6 + channels_));
}

std::vector<int64_t> Polyphase::weight_order() const {
  std::vector<int64_t> order(geometry_.taps() * block_channels_, -1);
  for (int64_t y = 0, place = 0; y < strided_.rows.size; ++y) {
    for (int64_t x = 0; x < strided_.columns.size; ++x) {
      const int64_t block = y / 2 * geometry_.columns.size + x / 2;
      for (int64_t c = 0; c < channels_; ++c)
        order[block * block_channels_ + (y % 2 * 2 + x % 2) * channels_ + c] = place++;
    }
  }
  return order;
}

void Polyphase::copy_row(const KernelSet& kernels, const Job& job, int64_t y) const {
  const View& input = job.inputs[0];
  const View& output = job.outputs[0];
  const Axis& columns = strided_.columns;
  const int64_t pixel_bytes = channels_ * kFloatBytes;
  const int64_t image = y / geometry_.rows.in_size;
  std::memset(output.row(y), 0, output.row_stride);
  for (int64_t phase = 0; phase < 4; ++phase) {
    const int64_t row = 2 * (y % geometry_.rows.in_size) + phase / 2 - strided_.rows.pad;
    const int64_t shift = phase % 2 - columns.pad;
    const int64_t first = std::max<int64_t>(divide_down(1 - shift, 2), 0);
    const int64_t end =
        std::min(divide_down(columns.in_size + 1 - shift, 2), geometry_.columns.in_size);
    if (!strided_.rows.is_inside(row) || first >= end) continue;
    kernels.copy(input.pixel(image * strided_.rows.in_size + row, 2 * first + shift),
                 output.pixel(y, first) + phase * pixel_bytes, pixel_bytes, {},
                 {end - first, static_cast<int64_t>(2 * input.pixel_stride),
                  static_cast<int64_t>(output.pixel_stride)});
  }
}

Map Polyphase::add_blocks(Lowering& lowering, const Map& input) const {
  Geometry pairs = strided_;
  pairs.rows.size = 2;
  pairs.rows.out_size = geometry_.rows.in_size;
  Stage stage;
  stage.read(input, pairs.needs());
  const Map result = stage.outputs.emplace_back(lowering.temporary(blocks(), {}));
  stage.cycles = cycles();
  stage.run = [&kernels = lowering.kernels(), self = *this](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) self.copy_row(kernels, job, y);
  };
  lowering.add("blocks", std::move(stage));
  return result;
}

}  // namespace tenon::cpu
