#include "plugins/cpu_common/stages/copy.hpp"

#include <algorithm>
#include <array>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"

namespace tenon::cpu {
namespace {

constexpr size_t kMaxAxes = TENON_MAX_RANK + 1;
using Strides = std::array<int64_t, kMaxAxes>;

// Output axis i walks the source's axis `axis[i]` from `begin[i]` in steps of `step[i]`.
struct Walk {
  Strides axis{0, 1, 2, 3, 4, 5, 6, 7, 8};
  Strides begin{};
  Strides step{1, 1, 1, 1, 1, 1, 1, 1, 1};
};

Strides strides_of(const Map& map, std::span<const int64_t> dims) {
  Strides strides{};
  auto stride = static_cast<int64_t>(map.pixel_stride);
  for (size_t axis = dims.size(); axis-- > 0;) {
    const bool is_channels = axis + 1 == dims.size();
    strides[axis] = is_channels ? map.format.bytes : stride;
    if (!is_channels) stride *= dims[axis];
  }
  return strides;
}

void copy_nest(const KernelSet& kernels, const std::byte* from, Pointer to, size_t bytes,
               std::span<const CopyAxis> axes) {
  if (axes.size() <= 2) {
    return kernels.copy(from, to, bytes, axes.size() == 2 ? axes.front() : CopyAxis{},
                        axes.empty() ? CopyAxis{} : axes.back());
  }
  for (int64_t i = 0; i < axes[0].size; ++i) {
    copy_nest(kernels, from + i * axes[0].from, to + i * axes[0].to, bytes, axes.subspan(1));
  }
}

void add_walk(Lowering& lowering, const char* kind, const Map& from,
              std::span<const int64_t> from_dims, const Map& to, std::span<const int64_t> dims,
              const Walk& walk) {
  const Strides from_strides = strides_of(from, from_dims);
  const Strides to_strides = strides_of(to, dims);
  const int rows = row_rank(dims.size());
  // The first two axes always stand for the images and their rows.
  std::array<CopyAxis, kMaxAxes + 2> axes;
  size_t count = 2 - rows;
  int64_t offset = 0;
  bool same_rows = true;
  for (int i = 0; i < static_cast<int>(dims.size()); ++i) {
    const int64_t stride = from_strides[walk.axis[i]];
    axes[count++] = {dims[i], dims[i] > 1 ? stride * walk.step[i] : 0, to_strides[i]};
    offset += stride * walk.begin[i];
    if (i < rows)
      same_rows = same_rows && walk.axis[i] == i && walk.step[i] == 1 && dims[i] == from_dims[i];
  }

  Stage stage;
  same_rows ? stage.read(from) : stage.read_whole(from);
  stage.outputs = {to};
  const bool by_element = axes[count - 1].from != from.format.bytes;
  stage.cycles =
      by_element ? 0.4 * static_cast<double>(to.elements())
                 : static_cast<double>(to.bytes()) / 16 + 2.0 * static_cast<double>(to.pixels());
  stage.run = [&kernels = lowering.kernels(), axes, count, offset, same_rows,
               bytes = to.format.bytes](const Job& job) {
    const View& source = job.inputs[0];
    const int64_t image_rows = axes[1].size;
    for (int64_t y = job.rows.begin; y < job.rows.end;) {
      int64_t end = job.outputs[0].run_end(y, job.rows.end);
      end = same_rows ? source.run_end(y, end) : std::min(end, round_up(y + 1, image_rows));
      const std::byte* start =
          same_rows ? source.row(y)
                    : source.base + y / image_rows * axes[0].from + y % image_rows * axes[1].from;
      auto nest = axes;
      nest[1].size = end - y;
      if (same_rows) nest[1].from = static_cast<int64_t>(source.row_stride);
      copy_strided(kernels, start + offset, job.outputs[0].row(y), bytes, {&nest[1], count - 1});
      y = end;
    }
  };
  lowering.add(kind, std::move(stage));
}

void lower_walk(Lowering& lowering, const char* kind, const Node& node, const Walk& walk) {
  const Map from = lowering.input(node.input(0));
  add_walk(lowering, kind, from, node.input(0).dims(), lowering.output(node.output()),
           node.output().dims(), walk);
}

Walk broadcast_walk(std::span<const int64_t> from_dims, std::span<const int64_t> dims) {
  Walk walk;
  for (size_t i = 0; i < dims.size(); ++i) walk.step[i] = from_dims[i] == dims[i] ? 1 : 0;
  return walk;
}

}  // namespace

void copy_strided(const KernelSet& kernels, const std::byte* from, Pointer to, size_t bytes,
                  std::span<CopyAxis> axes) {
  size_t count = 0;
  for (const CopyAxis axis : axes) {
    if (axis.size == 1) continue;
    const bool continues = count > 0 && axes[count - 1].from == axis.from * axis.size &&
                           axes[count - 1].to == axis.to * axis.size;
    if (continues) {
      axes[count - 1] = {axes[count - 1].size * axis.size, axis.from, axis.to};
    } else {
      axes[count++] = axis;
    }
  }
  const auto block = static_cast<int64_t>(bytes);
  if (count > 0 && axes[count - 1].from == block && axes[count - 1].to == block) {
    bytes *= axes[--count].size;
  }
  // The kernel transposes when it is given the axis that is adjacent in the source.
  for (size_t i = 0; i + 2 < count; ++i) {
    if (axes[i].from == static_cast<int64_t>(bytes)) std::swap(axes[i], axes[i + 1]);
  }
  copy_nest(kernels, from, to, bytes, axes.first(count));
}

void add_copy(Lowering& lowering, const Map& from, const Map& to) {
  const std::array<int64_t, 4> dims{1, to.rows, to.width, to.channels};
  add_walk(lowering, "copy", from, dims, to, dims, {});
}

Map add_broadcast(Lowering& lowering, const Map& from, std::span<const int64_t> from_dims,
                  std::span<const int64_t> dims) {
  const Map to = lowering.temporary(Extent::of(dims), from.format);
  add_walk(lowering, "broadcast", from, from_dims, to, dims, broadcast_walk(from_dims, dims));
  return to;
}

void lower_reshape(Lowering& lowering, const Node& node) {
  const Extent extent = Extent::of(node.output().dims());
  Map map = lowering.input(node.input(0));
  if (map.channels != extent.channels) map = lowering.dense(map);
  map = map.regrouped(extent);
  // The same codes may stand for other values.
  map.format.zero += codes_of(node.output()).zero_point - codes_of(node.input(0)).zero_point;
  if (map.format == working_format(node.output(), lowering.kernels()))
    return lowering.alias(node.output(), map);
  add_conversion(lowering, node.output(), map, lowering.output(node.output()));
}

void lower_transpose(Lowering& lowering, const Node& node) {
  Walk walk;
  std::copy_n(node.attributes<TenonTranspose>().order, node.output().rank(), walk.axis.begin());
  lower_walk(lowering, "transpose", node, walk);
}

void lower_slice(Lowering& lowering, const Node& node) {
  const auto& slice = node.attributes<TenonSlice>();
  const Tensor x = node.input(0);
  const Tensor y = node.output();
  const int last = y.rank() - 1;
  const bool is_forward =
      std::all_of(slice.step, slice.step + y.rank(), [](int64_t step) { return step == 1; });
  if (last >= 0 && is_forward && x.extent(0, last) == y.extent(0, last)) {
    return lowering.alias(y, lowering.input(x).channel_range(slice.begin[last], y.dim(last)));
  }
  Walk walk;
  std::copy_n(slice.begin, y.rank(), walk.begin.begin());
  std::copy_n(slice.step, y.rank(), walk.step.begin());
  lower_walk(lowering, "slice", node, walk);
}

void lower_broadcast(Lowering& lowering, const Node& node) {
  lower_walk(lowering, "broadcast", node,
             broadcast_walk(node.input(0).dims(), node.output().dims()));
}

// Everything from the axis on is taken as the channels, and each input fills a range of them.
void lower_concat(Lowering& lowering, const Node& node) {
  const Tensor y = node.output();
  const int axis = node.attributes<TenonAxis>().axis;
  const bool along_channels = axis == y.rank() - 1;
  std::vector<Map> inputs;
  inputs.reserve(node.input_count());
  for (int i = 0; i < node.input_count(); ++i) {
    inputs.push_back(along_channels ? lowering.input(node.input(i))
                                    : lowering.dense_input(node.input(i)));
  }
  const int rows = std::min(axis, row_rank(y.rank()));
  Extent extent{y.extent(0, rows), y.extent(rows, axis), y.extent(axis, y.rank())};
  const Map whole =
      lowering.output(y, along_channels ? Stores::kStrided : Stores::kDense).regrouped(extent);
  for (int64_t first = 0; const Map& input : inputs) {
    extent.channels = input.elements() / extent.pixels();
    const Map target = whole.channel_range(first, extent.channels);
    if (input != target) add_copy(lowering, input.regrouped(extent), target);
    first += extent.channels;
  }
}

}  // namespace tenon::cpu
