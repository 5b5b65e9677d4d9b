// Padding in every mode.
#include <algorithm>
#include <array>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/copy.hpp"

namespace tenon::cpu {
namespace {

// Output pixels from `x` on read consecutive source pixels or, if `source` is -1, the constant.
struct PixelRun {
  int64_t x;
  int64_t source;
  int64_t count;
};

// For each position along the output's axes [first, last), the position in the input, or -1.
std::vector<int64_t> sources(const Node& node, int first, int last) {
  const auto& pad = node.attributes<TenonPad>();
  std::vector<int64_t> outer{0};
  for (int axis = first; axis < last; ++axis) {
    const int64_t size = node.input(0).dim(axis);
    std::vector<int64_t> inner;
    inner.reserve(outer.size() * node.output().dim(axis));
    for (const int64_t base : outer) {
      for (int64_t i = 0; i < node.output().dim(axis); ++i) {
        const int64_t source = numerics::pad_source(pad.mode, i - pad.begin[axis], size);
        inner.push_back(base < 0 || source < 0 ? -1 : base * size + source);
      }
    }
    outer = std::move(inner);
  }
  return outer;
}

std::vector<PixelRun> runs_of(const std::vector<int64_t>& sources) {
  std::vector<PixelRun> runs;
  for (int64_t x = 0; const int64_t source : sources) {
    const auto continues = [source](const PixelRun& run) {
      return source == (run.source < 0 ? -1 : run.source + run.count);
    };
    if (runs.empty() || !continues(runs.back())) runs.push_back({x, source, 0});
    ++runs.back().count;
    ++x;
  }
  return runs;
}

// One pixel of the pad value.
Map constant_pixel(Lowering& lowering, const Node& node, const Map& like) {
  if (!node.input(1)) {
    return lowering.table({1, 1, like.channels}, like.format,
                          filled(like.format, like.channels, static_cast<float>(like.format.zero)));
  }
  return add_broadcast(lowering, lowering.input(node.input(1)), std::array<int64_t, 1>{1},
                       std::array{like.channels});
}

void add_fill(Lowering& lowering, const Node& node, const Map& map) {
  if (map.channels == 0) return;
  Stage stage;
  stage.read_whole(constant_pixel(lowering, node, map));
  stage.outputs = {map};
  stage.cycles = static_cast<double>(map.bytes()) / 32 + 2.0 * static_cast<double>(map.pixels());
  stage.run = [&kernels = lowering.kernels(), map](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      kernels.copy(job.inputs[0].base, job.outputs[0].row(y), map.pixel_bytes(), {},
                   {map.width, 0, static_cast<int64_t>(map.pixel_stride)});
    }
  };
  lowering.add("fill", std::move(stage));
}

// Pads the axes before `channel_axis`.
void add_pad(Lowering& lowering, const Node& node, const Map& from, const Map& to,
             int channel_axis) {
  const int rows = row_rank(node.output().rank());
  const auto source_rows = std::make_shared<const std::vector<int64_t>>(sources(node, 0, rows));
  Stage stage;
  stage.read(from, [source_rows](RowRange range) {
    RowRange needed;
    for (int64_t y = range.begin; y < range.end; ++y) {
      const int64_t source = (*source_rows)[y];
      if (source >= 0) needed = needed.hull({source, source + 1});
    }
    return needed;
  });
  stage.read_whole(constant_pixel(lowering, node, to));
  stage.outputs = {to};
  stage.cycles = static_cast<double>(to.bytes()) / 16;
  stage.run = [&kernels = lowering.kernels(), from, to, source_rows,
               runs = runs_of(sources(node, rows, channel_axis))](const Job& job) {
    const auto from_stride = static_cast<int64_t>(from.pixel_stride);
    const auto to_stride = static_cast<int64_t>(to.pixel_stride);
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      const int64_t source_row = (*source_rows)[y];
      for (const PixelRun& run : runs) {
        const Pointer target = job.outputs[0].pixel(y, run.x);
        if (source_row < 0 || run.source < 0) {
          kernels.copy(job.inputs[1].base, target, to.pixel_bytes(), {}, {run.count, 0, to_stride});
          continue;
        }
        const Pointer source = job.inputs[0].pixel(source_row, run.source);
        if (from.dense() && to.dense()) {
          kernels.copy(source, target, run.count * to.pixel_bytes(), {}, {});
        } else {
          kernels.copy(source, target, to.pixel_bytes(), {}, {run.count, from_stride, to_stride});
        }
      }
    }
  };
  lowering.add("pad", std::move(stage));
}

}  // namespace

void check_pad(const Node& node) {
  const Tensor x = node.input(0);
  require(bit_width(x.type()) >= 8 && x.rank() > 0, "4-bit elements and scalars have no kernel");
  require(x.quantization() == nullptr || is_codes(x), "the quantised type has no kernel");
}

void lower_pad(Lowering& lowering, const Node& node) {
  const auto& pad = node.attributes<TenonPad>();
  const Tensor x = node.input(0);
  const int last = x.rank() - 1;
  if (pad.mode != TENON_PAD_CONSTANT && x.dim(last) != node.output().dim(last)) {
    const auto by_element = [](const Map& map) {
      return map.regrouped({map.rows, map.width * map.channels, 1});
    };
    const Map from = lowering.dense_input(x);
    const Map to = lowering.output(node.output(), Stores::kDense);
    return add_pad(lowering, node, by_element(from), by_element(to), x.rank());
  }
  const Map from = lowering.input(x);
  const Map to = lowering.output(node.output());
  const Map middle = to.channel_range(pad.begin[last], from.channels);
  if (from != middle) add_pad(lowering, node, from, middle, last);
  add_fill(lowering, node, to.channel_range(0, pad.begin[last]));
  add_fill(lowering, node, to.channel_range(pad.begin[last] + from.channels, pad.end[last]));
}

}  // namespace tenon::cpu
