#include "plugins/cpu_common/stages/geometry.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tenon::cpu {
namespace {

constexpr int32_t kMaxReach = 1 << 16;

bool is_single(const Axis& axis) {
  return axis.in_size == 1 && axis.out_size == 1 && axis.size == 1;
}

// Where the first of the outputs output + j * stride reads tap k of a transposed convolution, if
// it has that tap.
std::optional<int64_t> transposed_input(const Axis& axis, int64_t output, int64_t k) {
  const int64_t position = output + axis.pad - k * axis.dilation;
  if (position % axis.stride != 0) return std::nullopt;
  return position / axis.stride;
}

AxisPlan transposed_phase(const Axis& axis, int64_t phase) {
  AxisPlan plan{.count = divide_up(axis.out_size - phase, axis.stride),
                .out_first = phase,
                .out_step = axis.stride,
                .spacing = axis.dilation / std::gcd(axis.dilation, axis.stride),
                .kernel = {}};
  for (int64_t k = axis.size; k-- > 0;) {
    const std::optional<int64_t> input = transposed_input(axis, phase, k);
    if (!input) continue;
    if (plan.kernel.empty()) plan.in_first = *input;
    plan.kernel.push_back(static_cast<int32_t>(k));
  }
  plan.taps = std::ssize(plan.kernel);
  return plan;
}

}  // namespace

std::vector<AxisPlan> Axis::phases() const {
  std::vector<AxisPlan> plans;
  if (transposed) {
    for (int64_t phase = 0; phase < std::min(stride, out_size); ++phase) {
      plans.push_back(transposed_phase(*this, phase));
    }
    return plans;
  }
  AxisPlan& plan = plans.emplace_back(AxisPlan{
      .count = out_size, .in_first = -pad, .in_step = stride, .taps = size, .spacing = dilation});
  plan.kernel.resize(size);
  std::iota(plan.kernel.begin(), plan.kernel.end(), 0);
  return plans;
}

AxisPlan Axis::folded(int64_t fold) const {
  const auto for_taps = [&](const auto& body) {
    for (int64_t lane = 0; lane < fold; ++lane) {
      for (int64_t k = 0; k < size; ++k) {
        const auto input =
            transposed ? transposed_input(*this, lane, k) : lane * stride + k * dilation - pad;
        if (input) body(lane, k, *input);
      }
    }
  };
  RowRange inputs;
  for_taps([&](int64_t, int64_t, int64_t input) { inputs = inputs.hull({input, input + 1}); });
  AxisPlan plan{
      out_size / fold, fold, 0, fold, inputs.begin, transposed ? fold / stride : fold * stride,
      inputs.size()};
  plan.kernel.assign(fold * plan.taps, -1);
  for_taps([&](int64_t lane, int64_t k, int64_t input) {
    plan.kernel[lane * plan.taps + input - inputs.begin] = static_cast<int32_t>(k);
  });
  return plan;
}

Geometry::Geometry(const Tensor& input, const Tensor& output, const TenonWindow& window,
                   bool transposed)
    : images(input.dim(0)) {
  const auto axis = [&](int i) {
    return Axis{input.dim(1 + i),   output.dim(1 + i),   window.size[i], window.stride[i],
                window.dilation[i], window.pad_begin[i], transposed};
  };
  const int rank = input.rank() - 2;
  columns = axis(rank - 1);
  if (rank >= 2) rows = axis(0);
  if (rank == 3) middle = axis(1);
}

void Geometry::check(const Tensor& input, const TenonWindow& window) {
  int64_t taps = 1;
  for (int i = 0; i < input.rank() - 2; ++i) {
    const int64_t reach = int64_t{window.size[i] - 1} * window.dilation[i];
    require(std::max<int64_t>({window.stride[i], reach, std::abs(int64_t{window.pad_begin[i]})}) <=
                kMaxReach,
            "a window, stride or pad spans more than 65536 pixels");
    taps *= window.size[i];
  }
  require(taps <= kMaxReach, "the window has more than 65536 taps");
}

void Geometry::lay_column_flat() {
  if (is_single(columns) && is_single(middle)) std::swap(rows, columns);
}

void Geometry::stand_row_up() {
  if (is_single(rows) && is_single(middle)) std::swap(rows, columns);
}

Needs Geometry::needs() const {
  return [axis = rows](RowRange range) {
    const int64_t reach = (axis.size - 1) * axis.dilation;
    // The first input row of output row y or, if `past`, the one after its last.
    const auto bound = [&](int64_t y, bool past) {
      const int64_t within = y % axis.out_size;
      const int64_t input =
          axis.transposed ? divide_down(within + axis.pad - (past ? 0 : reach + 1), axis.stride) + 1
                          : within * axis.stride - axis.pad + (past ? reach + 1 : 0);
      return y / axis.out_size * axis.in_size + std::clamp<int64_t>(input, 0, axis.in_size);
    };
    return RowRange{bound(range.begin, false), bound(range.end - 1, true)};
  };
}

std::vector<Piece> Geometry::pieces(const std::vector<AxisPlan>& column_plans) const {
  std::vector<Piece> result;
  for (const AxisPlan& row_plan : rows.phases()) {
    for (const AxisPlan& middle_plan : middle.phases()) {
      for (const AxisPlan& column_plan : column_plans)
        result.push_back({row_plan, middle_plan, column_plan});
    }
  }
  return result;
}

int64_t Geometry::kernel_tap(const Piece& piece, int64_t line, int64_t lane, int64_t tap) const {
  const int64_t column = piece.columns.kernel[lane * piece.columns.taps + tap];
  if (column < 0) return -1;
  const int64_t row = piece.rows.kernel[line / piece.middle.taps];
  return (row * middle.size + piece.middle.kernel[line % piece.middle.taps]) * columns.size +
         column;
}

std::vector<int64_t> Geometry::kernel_taps(const Piece& piece) const {
  std::vector<int64_t> taps;
  for (int64_t lane = 0; lane < piece.columns.fold; ++lane) {
    for (int64_t line = 0; line < piece.lines(); ++line) {
      for (int64_t tap = 0; tap < piece.columns.taps; ++tap) {
        taps.push_back(kernel_tap(piece, line, lane, tap));
      }
    }
  }
  return taps;
}

}  // namespace tenon::cpu
