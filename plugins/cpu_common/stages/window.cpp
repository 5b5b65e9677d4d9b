#include "plugins/cpu_common/stages/window.hpp"

#include <algorithm>

namespace tenon::cpu {

WindowStage::WindowStage(const KernelSet& kernels, Stage& stage, const Geometry& geometry,
                         const Map& input, std::vector<float> scales)
    : lanes_(kernels.lanes),
      geometry_(geometry),
      input_(stage.inputs[stage.read(geometry.input_map(input), geometry.needs())].map),
      scales_(std::move(scales)),
      lines_(stage.reserve<Pointer>(geometry.rows.size * geometry.middle.size)) {}

void WindowStage::add_piece(Stage& stage, Piece piece, Kernel kernel) {
  const int64_t pixels =
      geometry_.images * piece.rows.count * piece.middle.count * piece.columns.count;
  stage.cycles += static_cast<double>(pixels * divide_up(input_.channels, lanes_)) *
                  (0.6 * static_cast<double>(piece.lines() * piece.columns.taps) + 2.5);
  parts_.push_back({std::move(piece), kernel});
}

void WindowStage::add_piece(Stage& stage, Piece piece, Kernel kernel, const Map& parameters,
                            bool has_high_bias) {
  add_piece(stage, std::move(piece), kernel);
  stage.weight_bytes += parameters.bytes();
  parts_.back().parameters = stage.read_whole(parameters);
  parts_.back().has_high_bias = has_high_bias;
}

void WindowStage::finish(Lowering& lowering, const std::string& kind, Stage stage,
                         Outlet outlet) && {
  outlet_.emplace(std::move(outlet));
  const std::string name = kind + "/" + std::to_string(geometry_.taps());
  stage.run = std::move(*this);
  lowering.add(name, std::move(stage));
}

void WindowStage::operator()(const Job& job) const {
  for (const Part& part : parts_) {
    const AxisPlan& plan = part.piece.columns;
    WindowArgs args{.lines = job[lines_],
                    .pixel_stride = input_.pixel_stride,
                    .line_count = static_cast<int32_t>(part.piece.lines()),
                    .width = static_cast<int32_t>(geometry_.columns.in_size),
                    .first = static_cast<int32_t>(plan.in_first),
                    .taps = static_cast<int32_t>(plan.taps),
                    .step = static_cast<int32_t>(plan.in_step),
                    .spacing = static_cast<int32_t>(plan.spacing),
                    .pixels = static_cast<int32_t>(plan.count),
                    .channels = static_cast<int32_t>(input_.channels),
                    .zero = input_.format.zero,
                    .scaling = {scales_.data()},
                    .sink = {outlet_->epilogue()}};
    if (part.parameters >= 0) {
      args.start = reinterpret_cast<const float*>(job.inputs[part.parameters].base);
      args.weights = args.start + 2 * header(input_.channels);
      if (part.has_high_bias) args.scaling.high_bias = args.start + header(input_.channels);
    }
    geometry_.for_lines(part.piece, job.rows, [&](int64_t y, int64_t x, const auto& line_start) {
      for (int32_t line = 0; line < args.line_count; ++line)
        job[lines_][line] = line_start(line, job.inputs[0]);
      outlet_->aim(job, args.sink, y, x + plan.out_first, plan.out_step);
      part.kernel(args);
    });
  }
}

}  // namespace tenon::cpu
