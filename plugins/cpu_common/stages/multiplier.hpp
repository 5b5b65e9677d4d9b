// Multiplies tables of pixels by a packed matrix, with whichever kernel suits them.
#pragma once

#include <optional>
#include <vector>

#include "plugins/cpu_common/stages/matrix.hpp"

namespace tenon::cpu {

// A filter, packed for a matrix, as one of a stage's inputs.
class PackedFilter {
 public:
  // Makes the stage read `packed`: the rows that `batches` gives, or else all of them.
  PackedFilter(Stage& stage, const Node& node, const Filter& filter, Matrix matrix,
               const Map& packed, Needs batches = nullptr);

  const Matrix& matrix() const { return matrix_; }
  const std::byte* packed(const Job& job, int64_t batch = 0) const {
    return job.inputs[input_].row(batch);
  }
  Scaling scaling(const std::byte* packed) const {
    return {scales_.data(), splits_bias_ ? matrix_.high_bias(packed) : nullptr};
  }
  // Everything but the panel and its weights.
  GemmArgs arguments(const Job& job, int64_t batch, const Pointer* inputs, size_t stride,
                     int32_t pixels, const Sink& sink) const {
    GemmArgs args = matrix_.arguments(packed(job, batch), inputs, stride, pixels, sink);
    args.scaling = scaling(args.bias);
    return args;
  }
  bool needs_input_sums() const { return needs_input_sums_; }

 private:
  Matrix matrix_;
  int input_;
  std::vector<float> scales_;
  bool splits_bias_;
  bool needs_input_sums_;
};

class Multiplier {
 public:
  // For up to `chunk` pixels at a time. `rectified` is Lowering::is_rectified() of the input.
  Multiplier(Stage& stage, PackedFilter weights, int64_t chunk, bool rectified);

  // An estimate.
  static double cycles(const Matrix& matrix, int64_t pixels, bool rectified);

  const Matrix& matrix() const { return weights_.matrix(); }

  void multiply(const Job& job, int64_t batch, const Pointer* inputs, size_t stride, int32_t pixels,
                const Sink& sink) const;

 private:
  struct Skipping {
    int64_t most_marks;  // for a pixel, on average; with more, tiles are faster
    Scratch<uint64_t> marks;
    Scratch<std::byte> partial_sums;
  };

  bool skip_zeros(const Job& job, std::span<const PanelPlace> places, GemmArgs& args) const;

  PackedFilter weights_;
  std::optional<Scratch<int32_t>> input_sums_;
  std::optional<Skipping> skipping_;
  std::optional<Scratch<std::byte>> staged_rows_;
};

}  // namespace tenon::cpu
