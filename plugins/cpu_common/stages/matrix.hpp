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

// Packed, it is the bias, the high bias and the weight offset of each channel, and then the panels.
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

  Format input() const { return input_; }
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
  // `input_sums` has room for one per pixel, or is null if no weight has an offset.
  void multiply(const Job& job, GemmArgs& args, int32_t* input_sums) const;

  // How many of `total` pixels to take through all the panels at a time, at most `limit`.
  static int64_t balanced_chunk(int64_t total, int64_t limit);
  int64_t chunk_limit(const Machine& machine) const;
  const float* high_bias(const std::byte* packed) const {
    return reinterpret_cast<const float*>(packed + header_row_bytes());
  }

 private:
  template <class Value, class Weight>
  void pack(const Filter& filter, const Arrangement& arrangement, Pointer workspace,
            Pointer packed) const;
  size_t header_row_bytes() const {
    return round_up(channels() + kMaxLanes, kMaxLanes) * sizeof(float);
  }

  const KernelSet* kernels_;
  Format input_;
  MatrixShape shape_;
  int64_t depth_;  // words in a segment
  std::vector<PanelPlace> panels_;
  size_t bytes_;
};

// A filter, packed for a matrix, as one of a stage's inputs.
class Multiplier {
 public:
  // The stage already reads the packed weights, as its input `weights`, and multiplies up to
  // `chunk` pixels at a time.
  Multiplier(Stage& stage, const Node& node, const Filter& filter, const Matrix& matrix,
             int weights, int64_t chunk);

  const Matrix& matrix() const { return matrix_; }
  const std::byte* packed(const Job& job, int64_t batch = 0) const {
    return job.inputs[weights_].row(batch);
  }
  Scaling scaling(const std::byte* packed) const {
    return {scales_.data(), splits_bias_ ? matrix_.high_bias(packed) : nullptr};
  }

  void multiply(const Job& job, int64_t batch, const Pointer* inputs, size_t stride, int32_t pixels,
                const Sink& sink) const {
    GemmArgs args = matrix_.arguments(packed(job, batch), inputs, stride, pixels, sink);
    args.scaling = scaling(args.bias);
    matrix_.multiply(job, args, input_sums_ ? job[*input_sums_] : nullptr);
  }

 private:
  Matrix matrix_;
  int weights_;
  std::vector<float> scales_;
  bool splits_bias_;
  std::optional<Scratch<int32_t>> input_sums_;
};

}  // namespace tenon::cpu
