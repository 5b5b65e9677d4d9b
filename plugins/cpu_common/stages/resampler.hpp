// Resizing by tables. Each output row is blended from whole input rows first, which is cheap when
// enlarging. What is left for a stage to do is to resize lines along the last spatial axis.
#pragma once

#include <memory>
#include <vector>

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

// One axis. Sources and weights are [tap][position], as the stream kernel takes them.
struct Resampling {
  int64_t in_size = 1;
  int64_t size = 1;
  int32_t taps = 1;
  std::vector<int32_t> sources{0};
  std::vector<float> weights;

  Resampling() = default;
  Resampling(const plugin::Graph& graph, const Node& node, int axis);
};

class Resampler {
 public:
  struct Elements {
    Pointer data;
    Format format;
  };

  // Makes the stage read the node's input.
  Resampler(Lowering& lowering, Stage& stage, const Node& node, const Map& input);

  const KernelSet& kernels() const { return *kernels_; }
  const Map& input() const { return input_; }
  const Resampling& rows() const { return *rows_; }
  const Resampling& columns() const { return columns_; }

  // Calls finish(line, y, x) for each line of the job, whose results start at pixel x of row y.
  template <class Finish>
  void for_lines(const Job& job, const Finish& finish) const {
    const int64_t line_length = columns_.in_size * input_.channels;
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      const int64_t image = y / rows_->size * rows_->in_size;
      const Elements row = blend(job, *rows_, y % rows_->size, input_.format,
                                 middle_.in_size * line_length, job[blended_row_],
                                 [&](int64_t source) { return job.inputs[0].row(image + source); });
      for (int64_t m = 0; m < middle_.size; ++m) {
        const Elements line = blend(
            job, middle_, m, row.format, line_length, job[blended_line_],
            [&](int64_t source) { return row.data + source * line_length * row.format.bytes; });
        finish(line, y, m * columns_.size);
      }
    }
  }

 private:
  // One position of an axis whose items are `length` elements at locate(source).
  template <class Locate>
  Elements blend(const Job& job, const Resampling& axis, int64_t position, Format format,
                 int64_t length, Pointer room, const Locate& locate) const {
    if (axis.weights.empty()) return {locate(axis.sources[position]), format};
    for (int32_t tap = 0; tap < axis.taps; ++tap) {
      job[inputs_][tap] = locate(axis.sources[tap * axis.size + position]);
      job[weights_][tap] = axis.weights[tap * axis.size + position];
    }
    kernels_->stream({job[inputs_],
                      job[weights_],
                      1,
                      axis.taps,
                      1,
                      static_cast<int32_t>(length),
                      format.storage,
                      format.zero,
                      {.table = &room}});
    return {room, {}};
  }

  const KernelSet* kernels_;
  std::shared_ptr<const Resampling> rows_;
  Map input_;
  Resampling middle_;
  Resampling columns_;
  Scratch<Pointer> inputs_;
  Scratch<float> weights_;
  Scratch<std::byte> blended_row_;
  Scratch<std::byte> blended_line_;
};

// Computes the resizing and the search over its channels that follows, and returns true; or adds
// nothing, if that is no faster than each alone.
bool add_resized_search(Lowering& lowering, const Node& resize);

}  // namespace tenon::cpu
