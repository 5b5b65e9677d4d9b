// Weights laid out in panels for the matrix kernel, and the calls that multiply pixels by them.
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

// Packed, it is a bias and a weight offset for each channel, and then the panels.
class Matrix {
 public:
  struct PanelPlace {
    Panel panel;
    size_t input_offset;
    size_t offset;  // of its weights
    size_t bytes;
  };

  // `input` is the format of the pixels. Each panel holds `layers` matrices of this shape in turn.
  Matrix(const KernelSet& kernels, Format input, MatrixShape shape, int64_t layers = 1);

  const MatrixShape& shape() const { return shape_; }
  const std::vector<PanelPlace>& panels() const { return panels_; }
  // Those of a job's part.
  std::span<const PanelPlace> panels(const Job& job) const;
  size_t bytes() const { return bytes_; }
  int64_t words() const { return shape_.segments * depth_; }
  int64_t channels() const { return shape_.groups * shape_.outputs; }
  // An estimate for `pixels` pixels and one layer.
  double cycles(int64_t pixels) const;

  // Where each run of `run` values of a channel's weights is in its filter row, in runs, or -1 for
  // zeros: taps[lane * count + i] for the channels lane * filter.outputs + output.
  struct Arrangement {
    int64_t run = 0;
    int64_t count = 1;
    std::vector<int64_t> taps{0};
    bool wide_codes = false;  // the inputs take all 16 bits

    bool is_whole_row(const Filter& filter) const;
  };
  Packing packing(const Filter& filter, Arrangement arrangement) const;
  // Lays out one layer of a panel. Word k of the panel's channel c, counted from its first, is at
  // rows + c * channel_stride + k * word_stride.
  void interleave(const Panel& panel, const std::byte* rows, int64_t channel_stride,
                  int64_t word_stride, Pointer packed) const;

  // Everything but the panel and its weights.
  GemmArgs arguments(const std::byte* packed, const Pointer* inputs, size_t stride, int32_t pixels,
                     const float* scales, const Sink& sink) const;
  // `input_sums` has room for one per pixel, or is null if no weight has an offset.
  void multiply(const Job& job, GemmArgs args, int32_t* input_sums) const;

  // How many of `total` pixels to take through all the panels at a time, at most `limit`.
  static int64_t balanced_chunk(int64_t total, int64_t limit);
  int64_t chunk_limit(const Machine& machine) const;

 private:
  template <class Value, class Weight>
  void pack(const Filter& filter, const Arrangement& arrangement, Pointer workspace,
            Pointer packed) const;
  size_t header_bytes() const;

  const KernelSet* kernels_;
  Format input_;
  MatrixShape shape_;
  int64_t depth_;  // words in a segment
  std::vector<PanelPlace> panels_;
  size_t bytes_;
};

// What a stage keeps in order to multiply by one filter.
struct MatrixUse {
  int weights = 0;  // among the stage's inputs
  std::vector<float> scales;
  std::optional<Scratch<int32_t>> input_sums;

  MatrixUse(Stage& stage, const Node& node, const Filter& filter, const Matrix& matrix,
            Format input, int weights, int64_t chunk);

  void multiply(const Job& job, const Matrix& matrix, int64_t batch, const Pointer* inputs,
                size_t stride, int32_t pixels, const Sink& sink) const {
    matrix.multiply(job,
                    matrix.arguments(job.inputs[weights].row(batch), inputs, stride, pixels,
                                     scales.data(), sink),
                    input_sums ? job[*input_sums] : nullptr);
  }
};

}  // namespace tenon::cpu
