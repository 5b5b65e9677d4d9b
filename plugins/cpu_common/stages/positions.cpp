// Pooling that records the position of each maximum, and unpooling.
#include <algorithm>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/geometry.hpp"

namespace tenon::cpu {
namespace {

struct ArgMaxPoolStage {
  const KernelSet* kernels;
  Geometry geometry;
  Piece piece;
  Map input;
  std::vector<std::byte> lowest;  // stands for a window that lies wholly in the padding
  Scratch<Pointer> lines;
  Scratch<Pointer> taps;

  void operator()(const Job& job) const {
    const AxisPlan& plan = piece.columns;
    geometry.for_lines(piece, job.rows, [&](int64_t y, int64_t x, const auto& line_start) {
      for (int64_t line = 0; line < piece.lines(); ++line)
        job[lines][line] = line_start(line, job.inputs[0]);
      for (int64_t j = 0; j < plan.count; ++j) {
        Pointer* tap = job[taps];
        for (const Pointer line : std::span(job[lines], piece.lines())) {
          for (int64_t t = 0; t < plan.taps; ++t) {
            const int64_t column = plan.input(j, t);
            const bool inside = line != nullptr && geometry.columns.is_inside(column);
            *tap++ = inside ? line + column * input.pixel_stride : nullptr;
          }
        }
        if (std::all_of(job[taps], tap, std::logical_not{}))
          *job[taps] = const_cast<Pointer>(lowest.data());
        kernels->arg_max_pool(job[taps], static_cast<int32_t>(tap - job[taps]),
                              input.format.storage, static_cast<int32_t>(input.channels),
                              job.outputs[0].pixel(y, x + j),
                              reinterpret_cast<int32_t*>(job.outputs[1].pixel(y, x + j)));
      }
    });
  }
};

// Clears the rows. Then each output pixel looks at the windows that cover it, in the order in which
// they would write.
struct UnpoolStage {
  const KernelSet* kernels;
  Geometry geometry;
  std::vector<Piece> pieces;
  Map result;
  std::vector<std::byte> zeros;

  void operator()(const Job& job) const {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      kernels->copy(zeros.data(), job.outputs[0].row(y), result.pixel_bytes(), {},
                    {result.width, 0, static_cast<int64_t>(result.pixel_stride)});
      for (const Piece& piece : pieces) {
        geometry.for_lines(piece, {y, y + 1}, [&](int64_t, int64_t x, const auto& line_start) {
          for (int64_t line = 0; line < piece.lines(); ++line) {
            const Pointer values = line_start(line, job.inputs[0]);
            if (values != nullptr)
              place_line(job, piece, line, values, line_start(line, job.inputs[1]),
                         job.outputs[0].pixel(y, x));
          }
        });
      }
    }
  }

  void place_line(const Job& job, const Piece& piece, int64_t line, Pointer values,
                  Pointer positions, Pointer output) const {
    const AxisPlan& plan = piece.columns;
    for (int64_t t = 0; t < plan.taps; ++t) {
      const auto position = static_cast<int32_t>(geometry.kernel_tap(piece, line, 0, t));
      for (int64_t j = 0; j < plan.count; ++j) {
        const int64_t column = plan.input(j, t);
        if (!geometry.columns.is_inside(column)) continue;
        kernels->unpool(
            values + column * job.inputs[0].pixel_stride,
            reinterpret_cast<const int32_t*>(positions + column * job.inputs[1].pixel_stride),
            position, result.format.bytes, static_cast<int32_t>(result.channels),
            output + (plan.out_first + j * plan.out_step) * result.pixel_stride);
      }
    }
  }
};

Geometry geometry_of(const Node& node) {
  return {node.input(0), node.output(), node.attributes<TenonWindow>(),
          node.op() == TENON_OP_UNPOOL};
}

}  // namespace

void check_positions(const Node& node) {
  check_numbers(node);
  Geometry::check(node.input(0), node.attributes<TenonWindow>());
}

void lower_arg_max_pool(Lowering& lowering, const Node& node) {
  const Geometry geometry = geometry_of(node);
  const Map input = geometry.input_map(lowering.input(node.input(0)));
  Stage stage;
  stage.read(input, geometry.needs());
  for (int i = 0; i < 2; ++i)
    stage.outputs.push_back(geometry.output_map(lowering.output(node.output(i))));
  stage.cycles =
      1.5 * static_cast<double>(node.output().count() * geometry.taps()) / lowering.kernels().lanes;
  stage.run = ArgMaxPoolStage{
      &lowering.kernels(),
      geometry,
      geometry.pieces(geometry.columns.phases()).front(),
      input,
      filled(input.format, input.channels, lowest_stored(node.input(0), input.format)),
      stage.reserve<Pointer>(geometry.taps()),
      stage.reserve<Pointer>(geometry.taps())};
  lowering.add("arg-max-pool", std::move(stage));
}

void lower_unpool(Lowering& lowering, const Node& node) {
  const Geometry geometry = geometry_of(node);
  Stage stage;
  for (int i = 0; i < 2; ++i)
    stage.read(geometry.input_map(lowering.input(node.input(i))), geometry.needs());
  const Map result =
      stage.outputs.emplace_back(geometry.output_map(lowering.output(node.output())));
  stage.cycles = 3.0 * static_cast<double>(result.elements()) / lowering.kernels().lanes;
  stage.run =
      UnpoolStage{&lowering.kernels(), geometry, geometry.pieces(geometry.columns.phases()), result,
                  filled(result.format, result.channels, static_cast<float>(result.format.zero))};
  lowering.add("unpool", std::move(stage));
}

}  // namespace tenon::cpu
