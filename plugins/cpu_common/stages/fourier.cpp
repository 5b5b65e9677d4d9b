// The discrete Fourier transform, for lengths that are powers of two.
#include <bit>
#include <complex>
#include <numbers>

#include "plugins/cpu_common/operators.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// Each row is a signal. They are transposed so that each has a lane.
struct FourierStage {
  const KernelSet* kernels;
  int64_t count;
  float scale;
  std::vector<std::complex<float>> roots;
  std::vector<int32_t> bit_reversed;
  Scratch<float> points;
  Scratch<float> ordered;

  void operator()(const Job& job) const {
    const int64_t lanes = kernels->lanes;
    const View& input = job.inputs[0];
    const View& output = job.outputs[0];
    for (int64_t y = job.rows.begin; y < job.rows.end;) {
      const int64_t end = output.run_end(y, input.run_end(y, std::min(y + lanes, job.rows.end)));
      kernels->copy(input.row(y), reinterpret_cast<Pointer>(job[points]), kFloatBytes,
                    {2 * count, kFloatBytes, lanes * kFloatBytes},
                    {end - y, static_cast<int64_t>(input.row_stride), kFloatBytes});
      kernels->fourier(job[points], reinterpret_cast<const float*>(roots.data()),
                       static_cast<int32_t>(count));
      for (int64_t k = 0; k < count; ++k) {
        const float* point = job[points] + 2 * lanes * bit_reversed[k];
        std::transform(point, point + 2 * lanes, job[ordered] + 2 * lanes * k,
                       [factor = scale](float x) { return x * factor; });
      }
      kernels->copy(reinterpret_cast<Pointer>(job[ordered]), output.row(y), kFloatBytes,
                    {end - y, kFloatBytes, static_cast<int64_t>(output.row_stride)},
                    {2 * count, lanes * kFloatBytes, kFloatBytes});
      y = end;
    }
  }
};

}  // namespace

void check_fourier(const Node& node) {
  require(is_real(node.input(0)), "the kernel takes float32");
  require(std::has_single_bit(static_cast<uint64_t>(node.input(0).dim(-2))),
          "the length is not a power of two");
}

void lower_fourier(Lowering& lowering, const Node& node) {
  const bool inverse = node.attributes<TenonFourier>().inverse != 0;
  const int64_t count = node.input(0).dim(-2);
  const Extent signals{node.input(0).count() / (2 * count), count, 2};
  const int64_t lanes = lowering.kernels().lanes;
  Stage stage;
  stage.read(lowering.dense_input(node.input(0)).regrouped(signals));
  stage.outputs = {lowering.output(node.output(), Stores::kDense).regrouped(signals)};
  FourierStage run{&lowering.kernels(),
                   count,
                   inverse ? 1 / static_cast<float>(count) : 1,
                   {},
                   {0},
                   stage.reserve<float>(2 * count * lanes),
                   stage.reserve<float>(2 * count * lanes)};
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(count);
  for (int64_t k = 0; k < count / 2; ++k)
    run.roots.emplace_back(std::polar(1.0, turn * static_cast<double>(k)));
  for (int64_t k = 1; k < count; ++k)
    run.bit_reversed.push_back(
        static_cast<int32_t>(run.bit_reversed[k / 2] / 2 + k % 2 * (count / 2)));
  stage.row_block = lanes;
  stage.image_rows = signals.rows;
  stage.cycles =
      static_cast<double>(divide_up(signals.rows, lanes) * count *
                          (2 * std::countr_zero(static_cast<uint64_t>(count)) + 3 * lanes));
  stage.run = std::move(run);
  lowering.add("fourier", std::move(stage));
}

}  // namespace tenon::cpu
