#include "plugins/cpu_common/stages/matrix.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tenon::cpu {
namespace {

constexpr int64_t kWordBytes = 4;

struct Bfloat16 {
  uint16_t bits = 0;

  Bfloat16() = default;
  explicit Bfloat16(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? 0x7FC0 : (all + 0x7FFF + (all >> 16 & 1)) >> 16;
  }
};

bool are_finite(const std::byte* floats, size_t bytes) {
  constexpr uint32_t kExponent = 0x7F800000;
  uint32_t carries = 0;
  for (const uint32_t bits :
       std::span(reinterpret_cast<const uint32_t*>(floats), bytes / kWordBytes))
    carries |= (bits & kExponent) + (1U << 23);
  return carries >> 31 == 0;
}

// The widths, in vectors, of the panels that cover `vectors`. Even widths make the best tiles, and
// a panel of one vector the worst.
std::vector<int32_t> panel_widths(int64_t vectors, int widest) {
  const int preferred = widest / 2 * 2;
  int64_t count = divide_up(vectors, preferred);
  if (count > 1 && vectors < 2 * count) --count;
  std::vector<int32_t> widths(count, static_cast<int32_t>(vectors / count));
  std::fill_n(widths.begin(), vectors % count, widths.back() + 1);
  return widths;
}

}  // namespace

bool Matrix::suits_staging(const KernelSet& kernels, Format input, const MatrixShape& shape) {
  return kernels.typed[input.storage].staged != nullptr && shape.groups == 1 &&
         shape.outputs >= kernels.lanes && shape.segments * shape.length >= kStagedWords;
}

// The staged kernel multiplies zeros by what follows a panel, and only constant weights are sure to
// be followed by numbers.
Matrix::Matrix(const KernelSet& kernels, Format input, MatrixShape shape, const Filter& filter)
    : Matrix(kernels, input, shape, 1,
             input.storage == Storage::kFloat && filter.is_constant() &&
                     suits_staging(kernels, input, shape)
                 ? sizeof(Bfloat16)
                 : input.bytes) {}

Matrix::Matrix(const KernelSet& kernels, Format input, MatrixShape shape, int64_t layers,
               int32_t weight_bytes)
    : kernels_(&kernels),
      input_(input),
      shape_(shape),
      layers_(layers),
      weight_bytes_(weight_bytes),
      depth_(divide_up(shape.length * weight_bytes, kWordBytes)),
      bytes_(3 * header_row_bytes()) {
  const int32_t lanes = kernels.lanes;
  const auto outputs = static_cast<int32_t>(shape.outputs);
  const int32_t narrow = outputs < lanes ? outputs : 0;
  const auto widths =
      panel_widths(divide_up(outputs, lanes), kernels.typed[input.storage].widest_panel);
  for (int32_t group = 0; group < shape.groups; ++group) {
    const int32_t last = group * outputs + std::max(outputs - lanes, 0);
    for (int32_t first = group * outputs; const int32_t vectors : widths) {
      const size_t bytes = layers * words() * vectors * lanes * kWordBytes;
      panels_.push_back({{first, std::min(first + (vectors - 1) * lanes, last), vectors, narrow},
                         static_cast<size_t>(group * shape.length * input.bytes),
                         bytes_,
                         bytes});
      bytes_ += panel_stride(vectors);
      first += vectors * lanes;
    }
  }
  if (suits_staging()) bytes_ += kStagedWords * widths.front() * lanes * kWordBytes;
}

// Panels that are read side by side should not share their sets in the first cache.
size_t Matrix::panel_stride(int32_t vectors) const {
  constexpr size_t kWayBytes = 4096;
  const size_t bytes = layers_ * words() * vectors * kernels_->lanes * kWordBytes;
  return bytes > kWayBytes && bytes % kWayBytes == 0 ? bytes + 5 * kLineBytes : bytes;
}

std::span<const PanelPlace> Matrix::panels(const Job& job) const {
  if (job.parts == 1) return panels_;
  const auto edge = [&](int part) {
    return panels_.begin() + std::ssize(panels_) * part / job.parts;
  };
  return {edge(job.part), edge(job.part + 1)};
}

double Matrix::cycles(int64_t pixels) const {
  int64_t vectors = 0;
  for (const PanelPlace& place : panels_) {
    const int height = typed().tile_height[place.panel.vectors];
    vectors += std::max<int64_t>(pixels, height / 2) * place.panel.vectors;
  }
  return static_cast<double>(vectors * (words() + 2)) * typed().vector_cycles;
}

void Matrix::interleave(const Panel& panel, const std::byte* rows, int64_t channel_stride,
                        int64_t word_stride, Pointer packed) const {
  const int64_t lanes = kernels_->lanes;
  const int64_t used = panel.narrow != 0 ? panel.narrow : lanes;
  const CopyAxis along{words(), word_stride, panel.vectors * lanes * kWordBytes};
  if (panel.narrow != 0) std::memset(packed, 0, along.size * along.to);
  for (int64_t j = 0; j < panel.vectors; ++j) {
    const std::byte* from =
        rows + std::min<int64_t>(j * lanes, panel.last - panel.first) * channel_stride;
    const Pointer to = packed + j * lanes * kWordBytes;
    if (channel_stride == kWordBytes) {
      kernels_->copy(from, to, used * kWordBytes, {}, along);
    } else {
      kernels_->copy(from, to, kWordBytes, along, {used, channel_stride, kWordBytes});
    }
  }
}

void Matrix::pack_bias(const Filter& filter, int64_t channel, int64_t correction,
                       Pointer packed) const {
  const int64_t output = channel % filter.outputs;
  if (input_.storage == Storage::kFloat) {
    reinterpret_cast<float*>(packed)[channel] = filter.real_bias(output);
    return;
  }
  const int64_t bias = filter.integer_bias(output);
  const int64_t high = filter.splits_bias ? bias - bias % kBiasSplit : 0;
  // Partial sums may wrap, since the whole one does not.
  reinterpret_cast<int32_t*>(packed)[channel] = static_cast<int32_t>(bias - high + correction);
  reinterpret_cast<float*>(packed + header_row_bytes())[channel] = static_cast<float>(high);
}

// Values are read as Value and stored as Weight.
template <class Value, class Weight>
void Matrix::pack(const Filter& filter, const Arrangement& arrangement, Pointer workspace,
                  Pointer packed) const {
  constexpr bool kIsFloat = std::is_same_v<Value, float>;
  const int64_t segment_size = depth_ * kWordBytes / static_cast<int64_t>(sizeof(Weight));
  const int64_t runs = shape_.length / arrangement.run;
  auto* row = reinterpret_cast<Value*>(workspace);
  auto* rows =
      reinterpret_cast<Weight*>(workspace + round_up(filter.depth * sizeof(Value), kWordBytes));

  auto* offsets = reinterpret_cast<int32_t*>(packed + 2 * header_row_bytes());
  std::memset(packed, 0, 3 * header_row_bytes());

  const auto pack_channel = [&](int64_t channel, Weight* to) {
    const int64_t output = channel % filter.outputs;
    const int64_t* taps = arrangement.taps.data() + channel / filter.outputs * arrangement.count;
    const int32_t offset = offsets[channel] =
        sizeof(Weight) == 1 ? filter.byte_offset(output) - kernels_->byte_weight_zero : 0;
    filter.read(output, row);
    int64_t sum = 0;

    for (int64_t segment = 0; segment < shape_.segments; ++segment) {
      for (int64_t run = 0; run < runs; ++run, ++taps, to += arrangement.run) {
        if (*taps < 0) {
          std::fill_n(to, arrangement.run, static_cast<Weight>(-offset));
          continue;
        }
        const std::span<const Value> values(row + *taps * arrangement.run, arrangement.run);
        if constexpr (kIsFloat) {
          std::ranges::transform(values, to, [](float value) { return Weight(value); });
        } else {
          int32_t run_sum = 0;

          for (size_t i = 0; i < values.size(); ++i) {
            to[i] = static_cast<Weight>(values[i] - offset);
            run_sum += values[i];
          }
          sum += run_sum;
        }
      }
      to = std::fill_n(to, segment_size - shape_.length, Weight{});
    }
    pack_bias(filter, channel, -input_.zero * sum, packed);
  };

  bool finite = std::is_same_v<Weight, float> && filter.is_constant();
  for (const PanelPlace& place : panels_) {
    const Panel& panel = place.panel;
    const int32_t end = panel.last + (panel.narrow != 0 ? panel.narrow : kernels_->lanes);
    if (std::is_same_v<Weight, float> && filter.weights.type() == TENON_FLOAT32 &&
        arrangement.is_whole_row(filter)) {
      const int64_t channel_stride = (filter.depth_major ? 1 : filter.depth) * kWordBytes;
      interleave(panel,
                 filter.weight_data + filter.origin * kWordBytes + panel.first * channel_stride,
                 channel_stride, (filter.depth_major ? filter.outputs : 1) * kWordBytes,
                 packed + place.offset);
      for (int32_t c = panel.first; filter.bias && c < end; ++c) pack_bias(filter, c, 0, packed);
    } else {
      for (int32_t c = panel.first; c < end; ++c) {
        pack_channel(c, rows + (c - panel.first) * shape_.segments * segment_size);
      }
      interleave(panel, reinterpret_cast<Pointer>(rows), words() * kWordBytes, kWordBytes,
                 packed + place.offset);
    }
    finite = finite && are_finite(packed + place.offset, place.bytes);
  }
  if (finite) packed[2 * header_row_bytes()] = std::byte{1};
}

bool Matrix::Arrangement::is_whole_row(const Filter& filter) const {
  if (run * count != filter.depth || std::ssize(taps) != count) return false;
  return std::ranges::is_sorted(taps) && taps.front() == 0;
}

Packing Matrix::packing(const Filter& filter, Arrangement arrangement) const {
  Packing result{
      {'m', input_.bytes, weight_bytes_, input_.zero, shape_.groups, shape_.outputs,
       shape_.segments, shape_.length, panels_.front().panel.vectors, std::ssize(arrangement.taps)},
      bytes_};
  result.key.insert(result.key.end(), arrangement.taps.begin(), arrangement.taps.end());
  result.workspace_bytes =
      (filter.depth + words() * panels_.front().panel.vectors * kernels_->lanes) * kWordBytes;
  const auto method = is_bfloat16()                       ? &Matrix::pack<float, Bfloat16>
                      : input_.storage == Storage::kFloat ? &Matrix::pack<float, float>
                      : input_.storage == Storage::kInt16 ? &Matrix::pack<int16_t, int16_t>
                                                          : &Matrix::pack<int16_t, int8_t>;
  result.pack = [self = *this, method, arrangement = std::move(arrangement)](
                    const Filter& loaded, Pointer workspace, Pointer packed) {
    (self.*method)(loaded, arrangement, workspace, packed);
  };
  return result;
}

GemmArgs Matrix::arguments(const std::byte* packed, const Pointer* inputs, size_t stride,
                           int32_t pixels, const Sink& sink) const {
  return {.inputs = inputs,
          .stride = stride,
          .segments = static_cast<int32_t>(shape_.segments),
          .depth = static_cast<int32_t>(depth_),
          .pixels = pixels,
          .bias = packed,

          .weight_offsets = reinterpret_cast<const int32_t*>(packed + 2 * header_row_bytes()),
          .sink = sink};
}

int64_t Matrix::balanced_chunk(int64_t total, int64_t limit) {
  if (total <= limit) return limit;
  return std::min(round_up(divide_up(total, divide_up(total, limit)), kPixelGrain), limit);
}

// Each panel is a call, and streams its weights once, for each chunk. So a chunk is as large as the
// second cache allows.
int64_t Matrix::chunk_limit(const Machine& machine) const {
  constexpr int64_t kMaxTableEntries = 1 << 14;
  const int64_t fitting =
      static_cast<int64_t>(machine.l2_bytes) / 2 / (std::max<int64_t>(words(), 1) * kWordBytes);
  const int64_t most = std::clamp<int64_t>(kMaxTableEntries / std::max<int64_t>(shape_.segments, 1),
                                           1, 10 * kPixelGrain);
  return round_up(std::min(std::max(fitting, 4 * kPixelGrain), most), kPixelGrain);
}

}  // namespace tenon::cpu
