// Weights laid out in panels for the matrix kernel.
#pragma once

#include <functional>
#include <vector>

#include "plugins/cpu_common/stages/filter.hpp"

namespace tenon::cpu {

// Each of groups * outputs channels multiplies `segments` runs of `length` input elements. A
// group's inputs start `length` elements after the last group's.
struct MatrixShape {
  int64_t groups = 1;
  int64_t outputs = 1;
  int64_t segments = 1;
  int64_t length = 1;
};

// Every tile height divides it.
inline constexpr int64_t kPixelGrain = 24;

// The output channel of lane `index` of a panel's vectors.
inline int64_t panel_channel(const Panel& panel, int64_t lanes, int64_t index) {
  return std::min<int64_t>(panel.first + index / lanes * lanes, panel.last) + index % lanes;
}

// Packed, it is the bias, the high bias and the weight offset of each channel, and then the panels.
// Floats have no offsets, and is_finite() takes their place.
class Matrix {
 public:
  // `input` is the format of the pixels. Each panel holds `layers` matrices of this shape in turn.
  Matrix(const KernelSet& kernels, Format input, MatrixShape shape, int64_t layers = 1)
      : Matrix(kernels, input, shape, layers, input.bytes) {}
  // One layer for a filter, of bfloat16 if the kernels have that and it suits the filter.
  Matrix(const KernelSet& kernels, Format input, MatrixShape shape, const Filter& filter);

  const KernelSet& kernels() const { return *kernels_; }
  const TypedKernels& typed() const { return kernels_->typed[input_.storage]; }
  Format input() const { return input_; }
  // Then only the staged kernel can multiply by it.
  bool is_bfloat16() const { return weight_bytes_ != input_.bytes; }
  bool suits_staging() const {
    return input_.storage == Storage::kFloat ? is_bfloat16()
                                             : suits_staging(*kernels_, input_, shape_);
  }
  const MatrixShape& shape() const { return shape_; }
  const std::vector<PanelPlace>& panels() const { return panels_; }
  // Those of a job's part.
  std::span<const PanelPlace> panels(const Job& job) const;
  size_t bytes() const { return bytes_; }
  // From one panel of this many vectors to the next.
  size_t panel_stride(int32_t vectors) const;
  int64_t depth() const { return depth_; }
  int64_t words() const { return shape_.segments * depth_; }
  int64_t channels() const { return shape_.groups * shape_.outputs; }
  // An estimate for `pixels` pixels and one layer, in register tiles.
  double cycles(int64_t pixels) const;

  // Where each run of `run` values of a channel's weights is in its filter row, in runs, or -1 for
  // zeros: taps[lane * count + i] for the channels lane * filter.outputs + output.
  struct Arrangement {
    int64_t run = 0;
    int64_t count = 1;
    std::vector<int64_t> taps{0};

    bool is_whole_row(const Filter& filter) const;
  };
  Packing packing(const Filter& filter, Arrangement arrangement) const;
  // Lays out one layer of a panel. Word k of the panel's channel c, counted from its first, is at
  // rows + c * channel_stride + k * word_stride.
  void interleave(const Panel& panel, const std::byte* rows, int64_t channel_stride,
                  int64_t word_stride, Pointer packed) const;

  // Writes a channel's bias. For codes, `correction` makes up for the inputs' zero point.
  void pack_bias(const Filter& filter, int64_t channel, int64_t correction, Pointer packed) const;

  // Everything but the panel, its weights and the scaling.
  GemmArgs arguments(const std::byte* packed, const Pointer* inputs, size_t stride, int32_t pixels,
                     const Sink& sink) const;

  // How many of `total` pixels to take through all the panels at a time, at most `limit`.
  static int64_t balanced_chunk(int64_t total, int64_t limit);
  int64_t chunk_limit(const Machine& machine) const;
  // Whether the weights are sure to be finite, so that a zero input adds nothing.
  bool is_finite(const std::byte* packed) const {
    return input_.storage != Storage::kFloat || packed[2 * header_row_bytes()] != std::byte{};
  }
  const float* high_bias(const std::byte* packed) const {
    return reinterpret_cast<const float*>(packed + header_row_bytes());
  }

 private:
  Matrix(const KernelSet& kernels, Format input, MatrixShape shape, int64_t layers,
         int32_t weight_bytes);

  static bool suits_staging(const KernelSet& kernels, Format input, const MatrixShape& shape);
  template <class Value, class Weight>
  void pack(const Filter& filter, const Arrangement& arrangement, Pointer workspace,
            Pointer packed) const;
  size_t header_row_bytes() const {
    return round_up(channels() + kMaxLanes, kMaxLanes) * sizeof(float);
  }

  const KernelSet* kernels_;
  Format input_;
  MatrixShape shape_;
  int64_t layers_;
  int32_t weight_bytes_;
  int64_t depth_;  // words in a segment
  std::vector<PanelPlace> panels_;
  size_t bytes_;
};

}  // namespace tenon::cpu
